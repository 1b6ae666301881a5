version: 2
kernel: {name: kernel, target: gfx950, after: simplify}
arguments:
  x: {type: i64, multiple: 16}
  y: {type: i64, multiple: 16}
  n: {min: 4, max: 4096, multiple: 4}
coordinates:
  origin: 0
  origin#7: 0
  origin#8: 0
  origin#9: 0
  element: {kind: element, size: 8}
  element#11: {is: element & 3, edge: Flatten, from: [element], digit: 2, size: 4}
  element#12: {is: 0, edge: Flatten, from: [element], digit: 1, size: 1}
  element#13: {is: element >> 2, edge: Flatten, from: [element], size: 2}
  thread: {is: e1, edge: Tile, from: [wave, lane], size: 256}
  thread#15: {is: thread & 15, edge: Flatten, from: [thread], digit: 1, size: 16}
  thread#16: {is: thread >> 4, edge: Flatten, from: [thread], size: 16}
  along: {is: thread#15 * 4 + element#11, edge: Tile, from: [element#12, thread#15, element#11], size: 64}
  row: {is: thread#16 + element#13 * 16, edge: Tile, from: [element#13, thread#16], size: 32}
  byte: {is: along * 4, edge: Join, from: [along], size: 253}
  byte#20: {is: 0_i64, edge: Join, from: [origin], size: 1}
  tile_base: {is: 0_i64, edge: Join, from: [byte#20, origin#7], size: 1}
  offset: {is: byte + e2, edge: Join, from: [byte, row], size: 508157}
  byte#23: {is: along * 4, edge: Join, from: [along], size: 253}
  byte#24: {is: 0_i64, edge: Join, from: [origin#8], size: 1}
  tile_base#25: {is: 0_i64, edge: Join, from: [byte#24, origin#9], size: 1}
  offset#26: {is: byte#23 + e2, edge: Join, from: [byte#23, row], size: 508157}
expressions:
  e1: wave * 64 + lane
  e2: n * 4 * row
  e3: n * 4 * (e1 >> 4)
  e4: (lane & 15) * 16
  e5: e3 + e4
  e6: n * 4 * min(n, 33)
  e7: (lane & 15) * 4 < n
  e8: n * 64 + e3 + e4
tiles:
  x: {type: f32, size: [64, 32], origin: [origin, origin#7], pointer: x, extent: [n, n], ld_bytes: n * 4}
  y: {type: f32, size: [64, 32], origin: [origin#8, origin#9], pointer: y, extent: [n, n], ld_bytes: n * 4}
layouts:
  layout: {axis: [along, row], count: [4, 2], run: 4, fragment: 4, lane_bits_0: 15, lane_bits_1: 48, wave_1: wave}
values:
  loaded: {type: f32, size: [64, 32], layout: layout}
  doubled: {type: f32, size: [64, 32], layout: layout}
program:
  - LoadTiled5: {result: loaded 0..3, tile: x, bytes: 16, base: x, offset: e5, limit: e6, guard: e7, elements: 4, width: 4}
  - LoadTiled6: {result: loaded 4..7, tile: x, bytes: 16, base: x, offset: e8, limit: e6, guard: e7, element: 4, elements: 4, width: 4}
  - Assign7: {result: doubled 0..3, operands: [loaded 0..3], formula: $0 * 2.0}
  - StoreTiled8: {operands: [doubled 0..3], tile: y, bytes: 16, base: y, offset: e5, limit: e6, guard: e7, elements: 4, width: 4}
  - Assign9: {result: doubled 4..7, operands: [loaded 4..7], formula: $0 * 2.0}
  - StoreTiled10: {operands: [doubled 4..7], tile: y, bytes: 16, base: y, offset: e8, limit: e6, guard: e7, element: 4, elements: 4, width: 4}
edges:
  - [Body, Kernel1, LoadTiled5]
  - [Body, Kernel1, LoadTiled6]
  - [Sequence, LoadTiled5, Assign7]
  - [Sequence, Assign7, StoreTiled8]
  - [Sequence, LoadTiled6, Assign9]
  - [Sequence, Assign9, StoreTiled10]
  - [Sequence, StoreTiled8, StoreTiled10]
