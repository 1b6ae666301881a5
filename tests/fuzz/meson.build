fuzzers = ['graph', 'log', 'logic', 'object', 'override', 'schedule']

# As tests they run briefly, from a fixed seed and with no corpus carried over.
foreach name : fuzzers
  fuzzer = executable('fuzz-' + name, name + '_fuzzer.c', dependencies: cli_dep,
    link_args: '-fsanitize=fuzzer', build_by_default: false)
  test('fuzz-' + name, find_program('run.sh'), suite: 'slow', timeout: 600,
    args: [fuzzer, meson.current_source_dir() / 'seeds' / name, '', '-seed=1', '-runs=5000'])
endforeach
