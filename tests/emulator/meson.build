# Kernels in C, compiled by clang: code that neither the compiler nor the emulator had a hand in.
clang_kernels = custom_target(output: 'kernels.co',
  input: files('kernels/arithmetic.c', 'kernels/conversions.c', 'kernels/exchange.c',
    'kernels/matrix.c'),
  depend_files: files('kernels/conversions.h', 'kernels/device.h', 'kernels/expressions.h',
    'kernels/matrices.h'),
  command: [llvm_bin / 'clang', '--target=amdgcn-amd-amdhsa', '-mcpu=gfx950', '-nogpulib', '-O2',
    '-ffreestanding', '-ffp-contract=off', '-fno-strict-aliasing',
    '-Wall', '-Werror', '-I', meson.project_source_root(),
    '-mllvm', '-amdgpu-kernarg-preload-count=4', '@INPUT@', '-o', '@OUTPUT@'])
test_needs += clang_kernels
test_libraries += declare_dependency(
  compile_args: '-DCLANG_KERNELS="@0@"'.format(clang_kernels.full_path()))

harness = files('harness.c', 'mutants.c', 'orders.c')
suites += {'emulator': harness + files('clang_test.c', 'findings_test.c', 'float_test.c',
  'hazard_test.c', 'instruction_test.c', 'launch_test.c', 'own_test.c')}
slow_suites += {'emulator-outside': harness + files('outside.c', 'outside_test.c',
  'quantised_test.c', '../bench/bench.c', '../bench/peers.c')}
slow_suites += {'emulator-long': files('harness.c', 'long_test.c')}
threaded += 'emulator'
subdir('timing')
