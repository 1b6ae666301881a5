sources += files('compute_type.c', 'config_name.c', 'details.c', 'fields.c', 'forest.c', 'level.c',
  'library.c', 'lines.c', 'logic.c',
  'override_file.c', 'overrides.c', 'problem_type.c', 'query.c', 'selector.c', 'solution.c',
  'table.c')
