format: heddle
version: 1
kernel:
  arch: gfx950
  a_type: f8
  b_type: f8
  compute_type: f32
  transA: T
  transB: N
  scaleA: block
  scaleB: block
  tile: [128, 64, 128]
  waves: [2, 2]
  mfma: 16
  stages: 3
# An example, on whose loop `heddle schedule check` judges the file.
problem: {m: 512, n: 512, k: 2048, lda: 2048, ldb: 2048, alignment: 16, d_type: f32}
numCodePaths: 1
numMfma: 8
mfmaReorder: [0, 1, 2, 3, 4, 5, 6, 7]
optSchedule:
  # pointer advances
  GRIncA: [[1, 6]]
  # pointer advances
  GRIncB: [[2]]
  # pointer advances
  GRIncScaleA: [[6]]
  # pointer advances
  GRIncScaleB: [[6]]
  # LDS reads: ds_read_b128
  LRA0: [[1, 1, 1, 1]]
  # LDS reads: ds_read_b128
  LRB0: [[1, 1]]
  # LDS reads: ds_read_u8
  LRScaleA0: [[1, 1]]
  # LDS reads: ds_read_u8
  LRScaleB0: [[1]]
  # LDS reads: ds_read_b128
  LRA1: [[6, 6, 6, 6]]
  # LDS reads: ds_read_b128
  LRB1: [[6, 6]]
  # LDS reads: ds_read_u8
  LRScaleA1: [[5, 6]]
  # LDS reads: ds_read_u8
  LRScaleB1: [[6]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRA: [[1, 1, 6, 6, 6, 6, 6, 6]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRB: [[2, 2, 2, 3]]
  # global reads: pairs of m0 and buffer_load_dword
  GRScaleA: [[6, 6]]
  # global reads: pairs of m0 and buffer_load_dword
  GRScaleB: [[6, 6]]
  # waits and barriers
  SYNC: [[-1, 1, 2, 3, 3, 6]]
syncCode:
  - wait: {dscnt: 0} # dumped at -1
  - wait: {dscnt: 3} # dumped at 1
  - wait: {dscnt: 0} # dumped at 2
  - wait: {vlcnt: 7} # dumped at 3
  - barrier # dumped at 3
  - wait: {dscnt: 0} # dumped at 6
# Slots whose streams do not issue in the order above. A line is void once its slot
# holds an entry that it does not name.
slotOrder:
  1: [LRScaleA0, LRScaleB0, LRA0*2, LRB0*2, GRIncA, GRA, LRScaleA0, GRA, LRA0*2, SYNC]
  2: [GRIncB, GRB, SYNC, GRB*2]
  3: [SYNC, GRB, SYNC]
  6: [GRIncScaleA, GRScaleA*2, GRIncScaleB, GRScaleB*2, GRIncA, GRA, LRScaleA1, GRA, LRScaleB1, LRA1*4, LRB1*2, GRA*4, SYNC]
