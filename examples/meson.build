# Each is a whole program that uses only the public headers, and runs as a test.
examples = [
  'simplify_graph',
]

foreach name : examples
  test(name, executable(name, name + '.c', c_args: strict, dependencies: core_dep,
    build_by_default: false), suite: 'unit')
endforeach
