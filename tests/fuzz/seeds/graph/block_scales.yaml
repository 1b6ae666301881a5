version: 2
kernel: {name: heddle_f4_f6_bf16_tn_32x16x512, target: gfx950, waves: [2, 1]}
arguments:
  m: {min: 8, max: 2147418112, multiple: 8}
  n: {min: 1, max: 2147418112}
  k: {min: 512, max: 2147418112, multiple: 512}
  a: {type: i64, multiple: 4}
  a.ld_bytes: {min: 0, max: 65073276, multiple: 4, offset: 12}
  scaleA: {type: i64, multiple: 4}
  b: {type: i64, multiple: 4}
  b.ld_bytes: {min: 0, max: 126318712, multiple: 4}
  scaleB: {type: i64, multiple: 4}
  d: {type: i64}
  d.ld_bytes: {min: 0, max: 126318712, offset: 44}
coordinates:
  k_step: {kind: loop, size: 4194176}
  origin: workgroup_x * 32
  origin#8: k_step * 16
  origin#9: workgroup_y * 16
  origin#10: k_step * 16
  origin#11: workgroup_x * 32
  origin#12: k_step * 512
  origin#13: workgroup_y * 16
  origin#14: k_step * 512
  origin#15: workgroup_x * 32
  origin#16: workgroup_y * 16
tiles:
  scaleA: {type: e8m0, size: [32, 16], origin: [origin, origin#8], pointer: scaleA, extent: [m, k >> 5], inner: 1, ld_bytes: "min((k >> 8) * 256, 1073709056)", swizzled: true, follows_k: true, starts_inside: true}
  scaleB: {type: e8m0, size: [16, 16], origin: [origin#9, origin#10], pointer: scaleB, extent: [n, k >> 5], inner: 1, ld_bytes: k >> 5, follows_k: true, starts_inside: true}
  a: {type: f4, size: [32, 512], origin: [origin#11, origin#12], pointer: a, extent: [m, k], inner: 1, ld_bytes: a.ld_bytes, follows_k: true, starts_inside: true}
  b: {type: f6, size: [16, 512], origin: [origin#13, origin#14], pointer: b, extent: [n, k], inner: 1, ld_bytes: b.ld_bytes, follows_k: true, starts_inside: true}
  d: {type: bf16, size: [32, 16], origin: [origin#15, origin#16], pointer: d, extent: [m, n], ld_bytes: d.ld_bytes}
values:
  sum: {type: f32, size: [32, 16]}
  scaleA: {type: e8m0, size: [32, 16]}
  scaleB: {type: e8m0, size: [16, 16]}
  a: {type: f4, size: [32, 512]}
  b: {type: f6, size: [16, 512]}
  d: {type: bf16, size: [32, 16]}
program:
  - Assign2: {result: sum, formula: 0.0}
  - ForLoop3: {counter: k_step, count: k >> 9, over_k: true}
    body:
      - LoadTiled4: {result: scaleA, tile: scaleA}
      - LoadTiled5: {result: scaleB, tile: scaleB}
      - LoadTiled6: {result: a, tile: a}
      - LoadTiled7: {result: b, tile: b}
      - Multiply8: {result: sum, operands: [a, b, scaleA, scaleB]}
  - Assign9: {result: d, operands: [sum], formula: $0}
  - StoreTiled10: {operands: [d], tile: d}
