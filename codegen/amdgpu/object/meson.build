if get_option('llvm')
  sources += files('assemble.c', 'link.c', 'mc.c', 'repeats.c')
else
  sources += files('assemble_absent.c')
endif
