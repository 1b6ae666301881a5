sources += files('bodies.c', 'builder.c', 'control.c', 'control_dot.c', 'control_order.c',
  'control_text.c', 'coordinates.c', 'dump.c', 'dump_dot.c', 'expr.c', 'expr_fold.c', 'expr_math.c',
  'graph.c', 'operation.c', 'outline.c', 'quoting.c', 'target.c', 'targets/gfx950.c', 'targets/sm90a.c', 'verify.c',
  'verify_program.c', 'widening.c')
sources += files('text/expr_read.c', 'text/expr_write.c', 'text/fields.c', 'text/names.c',
  'text/read.c', 'text/write.c')
