released_headers = files('include/heddle/heddle.h', 'include/heddle/graph.h')
released_layout = custom_target('released-layout', input: released_headers, output: 'layout.c',
  command: [find_program('layout.py'), '@INPUT@'], capture: true)
test('released-layout', executable('layout', released_layout, dependencies: heddle_dep,
  build_by_default: false), suite: 'unit')

# The same program as it was built then, and as it would be built now.
foreach name, headers : {'binary': 'include', 'source': '../../include'}
  program = executable(name, 'gemm_program_test.c', 'graph_program_test.c',
    include_directories: include_directories(headers, '../..'), link_with: shared,
    dependencies: [dependency('criterion'), cc.find_library('m')], build_by_default: false)
  test('released-' + name, program, suite: 'unit', env: test_env,
    workdir: meson.current_source_dir())
endforeach

test('released-files', find_program('files_test.py'), args: heddle_cli, suite: 'unit',
  env: test_env, timeout: 300)
