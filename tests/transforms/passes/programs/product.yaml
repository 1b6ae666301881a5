# d = a * b, for one tile.
version: 2
kernel: {target: gfx950, waves: [2, 2]}
arguments:
  a: {type: i64, multiple: 16}
  b: {type: i64, multiple: 16}
  d: {type: i64, multiple: 16}
  n: {min: 64, max: 4096, multiple: 64}
  k: {min: 64, max: 4096, multiple: 64}
coordinates:
  step: {kind: loop, size: 4096}
tiles:
  a: {type: bf16, size: [32, 64], origin: [0, step * 64], pointer: a, extent: [n, k], inner: 1, ld_bytes: k * 2, follows_k: true}
  b: {type: bf16, size: [32, 64], origin: [0, step * 64], pointer: b, extent: [n, k], inner: 1, ld_bytes: k * 2, follows_k: true}
  d: {type: f32, size: [32, 32], pointer: d, extent: [n, n], ld_bytes: n * 4}
values:
  sum: {type: f32, size: [32, 32]}
  a: {type: bf16, size: [32, 64]}
  b: {type: bf16, size: [32, 64]}
program:
  - Assign: {result: sum, formula: 0.0}
  - ForLoop: {counter: step, count: (k + 63) / 64, over_k: true}
    body:
      - LoadTiled: {result: a, tile: a}
      - LoadTiled: {result: b, tile: b}
      - Multiply: {result: sum, operands: [a, b]}
  - StoreTiled: {operands: [sum], tile: d}
