sources += files('config_name.c', 'forest.c', 'level.c', 'library.c', 'lines.c', 'logic.c',
  'override_file.c', 'overrides.c', 'problem_type.c', 'query.c', 'selector.c', 'solution.c',
  'table.c')
