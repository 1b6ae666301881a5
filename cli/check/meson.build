checker = files('image.c', 'inputs.c', 'product.c', 'range.c', 'reference.c', 'trial.c')
