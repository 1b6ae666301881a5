fake_cuda = shared_library('cuda', 'arithmetic.c', 'collectives.c', 'driver.c', 'memory.c', 'parse.c',
  'run.c', soversion: 1, dependencies: core_dep, gnu_symbol_visibility: 'hidden',
  link_args: '-Wl,--exclude-libs,ALL', build_by_default: false)
fake_cuda_env = {'LD_LIBRARY_PATH': meson.current_build_dir()}
