sources += files(
  'access.c',
  'cu.c',
  'estimate.c',
  'leap.c',
  'pipes.c',
  'survey.c',
  'trace.c',
  'traffic.c',
  'walk.c',
)
