# The largest element of each row of a tile.
version: 2
kernel: {target: gfx950, waves: [2, 1]}
arguments:
  x: {type: i64, multiple: 16}
  y: {type: i64, multiple: 16}
tiles:
  x: {type: f32, size: [64, 8], pointer: x, extent: [64, 8], ld_bytes: 256}
  y: {type: f32, size: [64, 8], pointer: y, extent: [64]}
values:
  loaded: {type: f32, size: [64, 8]}
  most: {type: f32, size: [64, 8], uniform_along: [false, true]}
program:
  - LoadTiled: {result: loaded, tile: x}
  - Reduce: {result: most, operands: [loaded], formula: $0, combine: max, axis: 1}
  - StoreTiled: {operands: [most], tile: y}
