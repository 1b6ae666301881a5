sources += files('implied_edges.c', 'reduce_body.c', 'redundant_body.c', 'redundant_nop.c',
  'redundant_sequence.c', 'simplify.c', 'transitive_reduction.c')
