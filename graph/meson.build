sources += files('control.c', 'control_order.c', 'graph.c', 'target.c')
