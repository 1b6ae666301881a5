test_libraries += declare_dependency(compile_args: '-DLLVM_BIN="@0@"'.format(llvm_bin))
suites += {'assemble': files('assemble_test.c')}
threaded += 'assemble'
suites += {'ptx': files('ptx_test.c')}
slow_suites += {'ptxas': files('ptxas_test.c', '../gemm/draw.c', '../gemm/check.c', '../gemm/expect.c')}
suites += {'amdgpu': files('amdgpu_test.c')}
threaded += 'amdgpu'
