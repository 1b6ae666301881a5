# Each is a whole program that uses only the public headers, and runs as a test.
examples = [
  'logic_and_overrides',
  'simplify_graph',
]

foreach name : examples
  test(name, executable(name, name + '.c', c_args: strict, dependencies: [heddle_dep, cc.find_library('m')],
    build_by_default: false), suite: 'unit', workdir: meson.current_source_dir())
endforeach
