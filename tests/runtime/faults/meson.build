suites += {'hip-faults': files('hip_faults_test.c', 'small_gemm.c')}

# Linked ahead of the library's archive, this copy takes its place.
redirected = custom_target('redirected', input: core, output: 'redirected.o',
  command: [llvm_bin / 'ld.lld', '--relocatable', '--whole-archive', '@INPUT@', '-o', '@OUTPUT@',
    '--wrap=malloc', '--wrap=calloc', '--wrap=realloc', '--wrap=tsearch', '--wrap=mmap64'])
slow_suites += {'allocation-faults': [files('allocation_faults_test.c', 'small_gemm.c'), redirected]}
