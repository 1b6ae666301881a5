sources += files('allocate.c', 'issue_graph.c', 'emit.c', 'generate.c', 'hazards.c', 'isa.c',
  'print.c', 'list_schedule.c', 'select.c', 'select_assign.c', 'select_expr.c',
  'select_float.c', 'select_integer.c', 'select_memory.c', 'select_packed.c', 'select_widening.c',
  'wait_edges.c', 'waits.c')
subdir('object')
