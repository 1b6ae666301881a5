format: heddle
version: 1
kernel:
  arch: gfx950
  a_type: f6
  b_type: f6
  compute_type: f32
  transA: T
  transB: N
  scaleA: block
  scaleB: block
  tile: [128, 128, 128]
  waves: [2, 2]
  mfma: 16
  stages: 3
# An example, on whose loop `heddle schedule check` judges the file.
problem: {m: 4096, n: 4096, k: 4096, lda: 4096, ldb: 4096, alignment: 16, d_type: bf16}
numCodePaths: 1
numMfma: 16
mfmaReorder: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]
optSchedule:
  # pointer advances
  GRIncA: [[14]]
  # pointer advances
  GRIncB: [[5]]
  # pointer advances
  GRIncScaleA: [[14]]
  # pointer advances
  GRIncScaleB: [[14]]
  # LDS reads: ds_read_b32
  LRA0: [[5, 5, 5, 5, 5, 5, 5, 5]]
  # LDS reads: ds_read_b32
  LRB0: [[5, 5, 5, 5]]
  # LDS reads: ds_read_u8
  LRScaleA0: [[4, 5]]
  # LDS reads: ds_read_u8
  LRScaleB0: [[5]]
  # LDS reads: ds_read_b32
  LRA1: [[14, 14, 14, 14, 14, 14, 14, 14]]
  # LDS reads: ds_read_b32
  LRB1: [[14, 14, 14, 14, 14, 14, 14, 14, 14, 14, 14, 14]]
  # LDS reads: ds_read_u8
  LRScaleA1: [[11, 14]]
  # LDS reads: ds_read_u8
  LRScaleB1: [[14, 14, 14]]
  # global reads: pairs of m0 and buffer_load_dwordx3
  GRA: [[14, 14, 14, 14, 14, 14, 14, 14]]
  # global reads: pairs of m0 and buffer_load_dwordx3
  GRB: [[5, 5, 6, 6, 7, 8, 8, 8]]
  # global reads: pairs of m0 and buffer_load_dword
  GRScaleA: [[14, 14]]
  # global reads: pairs of m0 and buffer_load_dword
  GRScaleB: [[14, 14]]
  # waits and barriers
  SYNC: [[1, 3, 5, 6, 7, 8, 14]]
syncCode:
  - wait: {dscnt: 5} # dumped at 1
  - wait: {dscnt: 0} # dumped at 3
  - wait: {dscnt: 5} # dumped at 5
  - wait: {dscnt: 0} # dumped at 6
  - wait: {vlcnt: 8} # dumped at 7
  - barrier # dumped at 8
  - wait: {dscnt: 10} # dumped at 14
# Slots whose streams do not issue in the order above. A line is void once its slot
# holds an entry that it does not name.
slotOrder:
  5: [LRScaleB0, LRA0*4, LRB0*4, LRScaleA0, GRIncB, GRB, LRA0, GRB, LRA0*3, SYNC]
  6: [GRB, SYNC, GRB]
  8: [SYNC, GRB*3]
  14: [GRIncScaleA, GRScaleA*2, GRIncScaleB, GRScaleB, LRScaleA1, GRScaleB, LRScaleB1, LRA1*8, LRB1*4, GRIncA, GRA*3, LRScaleB1, GRA, LRB1*4, GRA, LRScaleB1, GRA, LRB1*4, GRA*2, SYNC]
