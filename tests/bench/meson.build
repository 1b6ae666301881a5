benchmarks += {'simplify': files('simplify.c', '../transforms/graph_shapes.c')}

bench_support = files('bench.c', 'peers.c')
benchmarks += {
  'fit': files('fit.c', 'bench.c'),
  'calibrate': files('calibrate.c') + bench_support,
  'speed': files('speed.c', 'speed_compile.c', 'speed_kernels.c', 'speed_measure.c',
    'speed_random.c', 'speed_sweep.c') + bench_support,
}

bench_dependencies += {'emulator': dependency('openblas', required: false, disabler: true)}
benchmarks += {'emulator': files('emulator.c', 'bench.c')}
# Instructions, unlike time, can be held to a limit, but only in the optimised build.
# Valgrind cannot read the debug information in LLVM's archives.
selection_bench = executable('bench-selection', 'selection.c', dependencies: core_dep,
  link_args: '-Wl,--strip-debug',
  build_by_default: false)
if get_option('buildtype') == 'release'
  test('selection-cost', find_program('selection_cost.py'), args: selection_bench, suite: 'slow',
    timeout: 300)
endif

# A part of interfaces.py.
executable('bench-api', 'api.c', 'bench.c', dependencies: cli_dep,
  link_args: '-Wl,--wrap=LLVMSetModuleInlineAsm2', build_by_default: false)

# Only these benchmarks need a CUDA toolkit.
cuda_toolkit = dependency('cuda', modules: ['cudart', 'cublasLt'], include_type: 'system',
  version: '>=12.8', required: false)
if cuda_toolkit.found()
  executable('bench-cublaslt', 'cublaslt/compare.c', 'cublaslt/main.c', 'cublaslt/operands.c',
    'cublaslt/overheads.c', 'cublaslt/rival.c', 'cublaslt/shapes.c', 'cublaslt/timing.c', 'bench.c',
    dependencies: [cli_dep, cuda_toolkit], build_by_default: false)
endif

# A part of quantised.py.
cuda_runtime = dependency('cuda', modules: ['cudart'], include_type: 'system', version: '>=12.8',
  required: false)
if cuda_runtime.found()
  executable('bench-bursts', 'bursts.c', 'cublaslt/operands.c', 'cublaslt/timing.c', 'bench.c',
    dependencies: [cli_dep, cuda_runtime], build_by_default: false)
endif
