# Each folder adds `name: files` to these, and gets one executable for each entry.
suites = {}      # criterion; together under ten seconds
slow_suites = {} # criterion; `meson test --suite slow`
device_suites = {} # the same, for those that also run on a GPU without the emulator
benchmarks = {}  # programs in bench/, with their own main; `ninja tests/bench-NAME`
bench_dependencies = {} # what a benchmark needs beside Heddle
threaded = []    # suites with tests named *thread*, which also run under ThreadSanitizer
interpreted = [] # device suites that also run Hopper's kernels, on the PTX interpreter
test_libraries = [cli_dep, dependency('criterion')]
test_env = environment({'CRITERION_VERBOSITY_LEVEL': '1'}) # so that skips give their reasons
test_env.set('XDG_CACHE_HOME', meson.current_build_dir() / 'cache') # never the user's own
test_needs = [] # targets that tests run or load

# Nearly every suite runs the emulator. Without it, there are the programs that take a GPU.
if not get_option('llvm')
  subdir('gemm')
  subdir('runtime/builder')
  subdir('bindings/preload')
  subdir('bench')
  suites = {}
  slow_suites = {}
  benchmarks = {}
else
  subdir('support')
  subdir('graph')
  subdir('transforms')
  subdir('codegen')
  subdir('gemm')
  subdir('schedules')
  subdir('selection')
  subdir('emulator')
  subdir('runtime')
  subdir('cli')
  subdir('bindings/preload')
  subdir('released')
  subdir('bench')
  test('ci-summary', find_program('ci_summary_test.py'), suite: 'unit')
  if get_option('fuzzers')
    subdir('fuzz')
  endif
endif
foreach name, sources : device_suites
  slow_suites += {name: [sources, 'devices.c']}
endforeach

foreach speed, group : {'unit': suites, 'slow': slow_suites}
  foreach name, files : group
    program = executable((speed == 'unit' ? 'test-' : 'slow-') + name, files,
      name in threaded ? 'criterion_under_tsan.c' : [],
      dependencies: test_libraries, build_by_default: false)
    test(name, program, suite: [speed] + (name in threaded ? ['threads'] : []), env: test_env,
      depends: test_needs, timeout: 600, priority: speed == 'slow' ? 1 : 0,
      workdir: meson.project_source_root())
    if name in interpreted
      test(name + '-on-interpreted-ptx', program, suite: 'slow', env: fake_cuda_env,
        depends: fake_cuda, timeout: 600)
    endif
  endforeach
endforeach

foreach name, files : benchmarks
  executable('bench-' + name, files, dependencies: [cli_dep, bench_dependencies.get(name, [])],
    build_by_default: false)
endforeach
