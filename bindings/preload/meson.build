# packaging/ builds these into a library beside libheddle, which is where that is looked for.
preload_sources = files('accounts.c', 'blas.c', 'cublas.c', 'cublaslt.c', 'driver.c', 'engine.c',
  'gpus.c', 'hipblaslt.c', 'lt.c', 'numbers.c', 'product.c', 'real_library.c', 'rocblas.c', 'serve.c',
  'slower.c', 'table.c', 'verify.c')
