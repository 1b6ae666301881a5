differential = executable('differential', 'check.c', 'differential.c', 'draw.c',
  dependencies: cli_dep, build_by_default: false)
