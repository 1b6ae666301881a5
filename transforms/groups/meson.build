sources += files('boxes.c', 'narrow_copier.c', 'lower_products.c', 'overlap_launches.c', 'specialise.c',
  'stage_factors.c', 'stage_stores.c', 'tile_products.c')
