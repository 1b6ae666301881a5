sources += files('compile.c', 'context.c', 'estimate.c', 'graph_api.c', 'launch.c', 'module.c', 'moe.c',
  'select.c', 'selection_api.c', 'warm_up.c')
subdir('builder')
subdir('cache')
subdir('devices')
subdir('schedules')
