version: 1
nodes: {k: Kernel, loop: ForLoop, if: Conditional, a: LoadTiled, n: NOP, m: Multiply, "s \"t\"": StoreTiled, e: NOP}
edges:
  - [Body, k, loop]
  - [Body, loop, a]
  - [Body, loop, m]
  - [Sequence, a, n]
  - [Sequence, n, m]
  - [Sequence, a, m]
  - [Carried, m, a, 2]
  - [Sequence, loop, if]
  - [Body, if, "s \"t\""]
  - [Else, if, e]
operations:
  m: "acc += a * b"
coordinates: ["Tile x -> y, z"]
