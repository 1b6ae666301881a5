checker = files('coverage.c', 'expected.c', 'image.c', 'inputs.c', 'patterns.c', 'product.c',
  'range.c', 'reference.c', 'rows.c', 'trial.c')
