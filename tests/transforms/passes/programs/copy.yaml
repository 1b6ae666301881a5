# Doubles a tile.
version: 2
kernel: {target: gfx950, waves: [2, 2]}
arguments:
  x: {type: i64, multiple: 16}
  y: {type: i64, multiple: 16}
  n: {min: 4, max: 4096, multiple: 4}
tiles:
  x: {type: f32, size: [64, 32], pointer: x, extent: [n, n], ld_bytes: n * 4}
  y: {type: f32, size: [64, 32], pointer: y, extent: [n, n], ld_bytes: n * 4}
values:
  loaded: {type: f32, size: [64, 32]}
  doubled: {type: f32, size: [64, 32]}
program:
  - LoadTiled: {result: loaded, tile: x}
  - Assign: {result: doubled, operands: [loaded], formula: $0 * 2.0}
  - StoreTiled: {operands: [doubled], tile: y}
