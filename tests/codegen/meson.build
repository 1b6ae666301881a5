if get_option('llvm')
  test_libraries += declare_dependency(compile_args: '-DLLVM_BIN="@0@"'.format(llvm_bin))
  suites += {'assemble': files('assemble_test.c')}
  threaded += 'assemble'
endif
suites += {'schedule': files('schedule_test.c')}
