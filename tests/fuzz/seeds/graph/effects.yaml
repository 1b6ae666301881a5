version: 2
kernel: {name: effects, waves: [2, 1]}
arguments:
  x: {type: i64, multiple: 4}
  y: {type: i64, multiple: 4}
  picks: {type: i64, multiple: 4}
  counts: {type: i64, multiple: 4}
  n: {min: 0, max: 4096}
  scale: {type: f32}
coordinates:
  i: {kind: loop, size: 4096}
  ticket: {kind: scalar, depth: 0}
expressions:
  first: max(load(picks, 0, 4), 0) % 3
tiles:
  x: {type: f16, size: [32, 16], origin: [first, i * 16], pointer: x, extent: [n, n], ld_bytes: n * 2, indices: picks, stored_rows: 64}
  y: {type: f32, size: [32, 16], origin: [workgroup_x * 32, 0], pointer: y + i64(n) * 4, extent: [n, 16], ld_bytes: i64(n) * 4}
  counts: {type: i32, size: [1, 1], pointer: counts, extent: [1, 1], ld_bytes: 4}
values:
  x: {type: f16, size: [32, 16]}
  total: {type: f32, size: [32, 16]}
  row: {type: i32, size: [32, 16], uniform_along: [false, true]}
  one: {type: i32, size: [1, 1]}
  before: {type: i32, size: [1, 1]}
  shared: {type: i32, size: [1, 1]}
buffers:
  ticket: {type: i32, size: [1, 1]}
program:
  - Position: {result: row, axis: 0}
  - Assign: {result: total, operands: [row], formula: f32($0_i32 & 7) * scale}
  - ForLoop: {counter: i, count: "max(n >> 4, 1)"}
    body:
      - LoadTiled: {result: x, tile: x}
      - Assign: {result: total, operands: [total, x], formula: "select($1 < 0.5, exp2($1), fma($0, $1, -1.0))"}
  - Fence
  - Assign: {result: one, formula: 1}
  - AtomicAdd: {result: before, operands: [one], tile: counts}
  - StoreLDS: {operands: [before], buffer: ticket}
  - LoadLDS: {result: shared, buffer: ticket}
  - ReadScalar: {operands: [shared], dim: ticket}
  - Conditional: {condition: (ticket < 3) & (0 < n)}
    body:
      - StoreTiled: {operands: [total], tile: y}
    else:
      - AtomicAdd: {operands: [total], tile: y}
