checker = files('coverage.c', 'expected.c', 'image.c', 'indices.c', 'inputs.c', 'layer_trial.c',
  'patterns.c', 'product.c', 'quantised.c', 'range.c', 'reference.c', 'routing.c', 'rows.c',
  'trial.c')
