sources += files('arguments.c', 'candidates.c', 'cost.c', 'fit.c', 'launches.c', 'repack.c',
  'search.c', 'slices.c', 'support.c')
sources += files('groups_cost.c', 'groups_fit.c', 'groups_launches.c', 'groups_search.c')
