sources += files('control.c', 'control_order.c', 'graph.c', 'target.c')
sources += files('control_dot.c', 'control_text.c', 'quoting.c')
