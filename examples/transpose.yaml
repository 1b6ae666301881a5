# The kernel of transpose.c: a column-major f32 matrix to a row-major bf16 one.
version: 2
kernel: {name: transpose, target: gfx950}
arguments:
  from: {type: i64, multiple: 4}
  to: {type: i64, multiple: 2}
  rows: {min: 1, max: 1048576}
  columns: {min: 1, max: 1048576}
coordinates:
  top: workgroup_x * 64
  left: workgroup_y * 64
tiles:
  from: {type: f32, size: [64, 64], origin: [top, left], pointer: from, extent: [rows, columns], ld_bytes: rows * 4}
  to: {type: bf16, size: [64, 64], origin: [top, left], pointer: to, extent: [rows, columns], inner: 1, ld_bytes: columns * 2}
values:
  wide: {type: f32, size: [64, 64]}
  narrow: {type: bf16, size: [64, 64]}
  turned: {type: bf16, size: [64, 64]}
buffers:
  staged: {type: bf16, size: [64, 64]}
program:
  - LoadTiled: {result: wide, tile: from}
  - Assign: {result: narrow, operands: [wide], formula: $0}
  - StoreLDS: {operands: [narrow], buffer: staged}
  - LoadLDS: {result: turned, buffer: staged}
  - StoreTiled: {operands: [turned], tile: to}
