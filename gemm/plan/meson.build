sources += files('arguments.c', 'blocks.c', 'groups.c', 'launches.c', 'layer.c', 'panels.c',
  'reductions.c', 'repack.c', 'search.c', 'slices.c', 'summation.c', 'support.c')
foreach target : ['gfx950', 'sm90a']
  foreach name : ['candidates.c', 'cost.c', 'fit.c', 'planner.c']
    sources += files(target / name)
  endforeach
endforeach
sources += files('sm90a/tiles.c', 'sm90a/turns.c', 'gfx950/in_lanes.c', 'gfx950/rough.c', 'gfx950/token_counts.c')
