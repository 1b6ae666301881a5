sources += files('control.c', 'control_order.c', 'graph.c', 'target.c')
sources += files('control_dot.c', 'control_text.c', 'quoting.c')
sources += files('bodies.c', 'builder.c', 'coordinates.c', 'dump.c', 'expr.c', 'expr_fold.c',
  'expr_math.c', 'target_gfx950.c', 'dump_dot.c', 'outline.c', 'verify.c', 'verify_program.c')
sources += files('gemm.c', 'gemm_arguments.c', 'gemm_finish.c', 'gemm_order.c')
sources += files('gemm_repack.c', 'target_sm90a.c')
