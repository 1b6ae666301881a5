subdir('check')

# What subcommands share, apart from them so that tests can link it.
cli_libraries = [core_dep, dependency('jansson')]
cli_frame = static_library('heddle-cli', checker,
  files('command.c', 'epilogue_option.c', 'kernel_options.c', 'open_context.c', 'option_values.c',
    'options.c', 'problem_options.c', 'progress.c',
    'layer.c', 'rotation.c', 'workload.c', 'session.c',
    'logs/aiter_tables.c', 'logs/bench_commands.c', 'logs/entry.c', 'logs/log.c',
    'logs/override_rows.c', 'logs/profile_entries.c', 'logs/reader.c', 'logs/tunable_op.c'),
  c_args: strict, dependencies: cli_libraries)
cli_dep = declare_dependency(link_with: cli_frame, dependencies: cli_libraries)

subcommands = files(
  'run.c',
  'moe.c',
  'compile.c',
  'logic.c',
  'select.c',
  'bench.c',
  'tune.c',
  'testbed.c',
  'tuning/file.c',
  'tuning/logic.c',
  'tuning/overrides.c',
  'exec.c',
  'exec/child.c',
  'exec/record.c',
  'exec/summary.c',
  'exec/tally.c',
  'graph.c',
  'emulate.c',
  'launch_options.c',
  'schedule.c',
  'estimate.c',
  'estimate_report.c',
  'timeline.c',
  'selftest.c',
  'selftest/gemms.c',
  'selftest/matrix_facts.c',
  'selftest/memory_facts.c',
  'selftest/number_facts.c',
  'selftest/probe.c',
  'selftest/wave_facts.c',
)

# `heddle exec` finds the preload library from its own place, so that an installation can be moved.
libraries_from_command = run_command('realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to', get_option('prefix') / get_option('bindir'),
  get_option('prefix') / get_option('libdir'), check: true).stdout().strip()

heddle_cli = executable('heddle', 'main.c', subcommands,
  c_args: strict + ['-DLIBRARIES_FROM_COMMAND="@0@"'.format(libraries_from_command)],
  link_args: '-Wl,--gc-sections', dependencies: cli_dep, install: true)
