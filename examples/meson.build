# Each is a whole program that uses only the public headers, and runs as a test.
examples = [
  'logic_and_overrides',
  'first_gemm',
  'mxfp4',
  'hot_loop',
  'custom_epilogue',
  'simplify_graph',
  'transpose',
  'two_products',
  'int8_weights',
  'gathered_rows',
  'row_maxima',
]

example_env = {'XDG_CACHE_HOME': meson.current_build_dir() / 'cache'} # never the user's own

foreach name : examples
  test(name, executable(name, name + '.c', c_args: strict, dependencies: [heddle_dep, cc.find_library('m')],
    build_by_default: false), suite: 'unit', env: example_env, workdir: meson.current_source_dir())
endforeach
