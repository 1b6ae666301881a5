# d = a * b + c, for a row of tiles, with a tensor map for each of the four.
version: 2
kernel: {target: sm_90a, waves: [4, 1], stages: 3, argument_bytes: 832}
arguments:
  a: {type: i64, multiple: 16}
  b: {type: i64, multiple: 16}
  c: {type: i64, multiple: 16}
  d: {type: i64, multiple: 16}
  n: {min: 64, max: 4096, multiple: 64}
  k: {min: 64, max: 4096, multiple: 64}
coordinates:
  tile: {kind: loop, size: 64}
  step: {kind: loop, size: 4096, depth: 2}
tiles:
  a: {type: bf16, size: [64, 64], origin: [0, step * 64], pointer: a, extent: [n, k], inner: 1, ld_bytes: k * 2, follows_k: true,
      tma_tile: [64, 64], map_offset: 64, edge_map_offset: 192, layer: 0, reader: 0, readers: 1}
  b: {type: bf16, size: [64, 64], origin: [tile * 64, step * 64], pointer: b, extent: [n, k], inner: 1, ld_bytes: k * 2, follows_k: true,
      tma_tile: [64, 64], map_offset: 320, edge_map_offset: 448, layer: 0, reader: 0, readers: 1}
  c: {type: bf16, size: [64, 64], origin: [0, tile * 64], pointer: c, extent: [n, n], ld_bytes: n * 2, tma_tile: [64, 16], map_offset: 704, layer: 0}
  d: {type: bf16, size: [64, 64], origin: [0, tile * 64], pointer: d, extent: [n, n], ld_bytes: n * 2, tma_tile: [64, 16], map_offset: 576, layer: 0}
values:
  sum: {type: f32, size: [64, 64]}
  a: {type: bf16, size: [64, 64]}
  b: {type: bf16, size: [64, 64]}
  d: {type: bf16, size: [64, 64]}
  c: {type: bf16, size: [64, 64]}
program:
  - ForLoop: {counter: tile, count: n / 64}
    body:
      - Assign: {result: sum, formula: 0.0}
      - ForLoop: {counter: step, count: (k + 63) / 64, over_k: true}
        body:
          - LoadTiled: {result: a, tile: a}
          - LoadTiled: {result: b, tile: b}
          - Multiply: {result: sum, operands: [a, b]}
      - LoadTiled: {result: c, tile: c}
      - Assign: {result: d, operands: [sum, c], formula: $0 + $1}
      - StoreTiled: {operands: [d], tile: d}
