sources += files('assemble.c', 'link.c', 'mc.c', 'repeats.c')
