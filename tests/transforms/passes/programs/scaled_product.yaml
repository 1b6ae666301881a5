# d = a * b for one tile, with a scale for each row of a and each 128 values of k.
version: 2
kernel: {waves: [1, 1], stages: 2}
arguments:
  a: {type: i64, multiple: 16}
  b: {type: i64, multiple: 16}
  scale: {type: i64, multiple: 16}
  d: {type: i64, multiple: 16}
coordinates:
  step: {kind: loop, size: 8}
tiles:
  a: {type: f8, size: [16, 256], origin: [0, step * 256], pointer: a, extent: [16, 8 * 256], inner: 1, ld_bytes: 2048, follows_k: true}
  b: {type: f8, size: [16, 256], origin: [0, step * 256], pointer: b, extent: [16, 8 * 256], inner: 1, ld_bytes: 2048, follows_k: true}
  scale: {type: f32, size: [16, 256], origin: [0, step * 256], pointer: scale, extent: [16, 8 * 256], inner: 1, ld_bytes: 64, follows_k: true,
          block: [1, 128], in_words: true}
  d: {type: f32, size: [16, 16], pointer: d, extent: [16, 16], ld_bytes: 64}
values:
  sum: {type: f32, size: [16, 16]}
  a: {type: f8, size: [16, 256]}
  b: {type: f8, size: [16, 256]}
  scale: {type: f32, size: [16, 256], block: [1, 128]}
program:
  - Assign: {result: sum, formula: 0.0}
  - ForLoop: {counter: step, count: 8, over_k: true}
    body:
      - LoadTiled: {result: a, tile: a}
      - LoadTiled: {result: b, tile: b}
      - LoadTiled: {result: scale, tile: scale}
      - Multiply: {result: sum, operands: [a, b, scale]}
  - StoreTiled: {operands: [sum], tile: d}
