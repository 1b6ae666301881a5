format: heddle
version: 1
kernel:
  arch: gfx950
  a_type: f4
  b_type: f4
  compute_type: f32
  transA: T
  transB: N
  scaleA: block
  scaleB: block
  tile: [64, 64, 256]
  waves: [2, 2]
  mfma: 16
  stages: 4
# An example, on whose loop `heddle schedule check` judges the file.
problem: {m: 512, n: 512, k: 2048, lda: 2048, ldb: 2048, alignment: 16, d_type: f32}
numCodePaths: 1
numMfma: 8
mfmaReorder: [0, 1, 2, 3, 4, 5, 6, 7]
optSchedule:
  # pointer advances
  GRIncA: [[6]]
  # pointer advances
  GRIncB: [[4]]
  # pointer advances
  GRIncScaleA: [[6]]
  # pointer advances
  GRIncScaleB: [[6]]
  # LDS reads: ds_read_b128
  LRA0: [[2]]
  # LDS reads: ds_read_b128
  LRB0: [[3]]
  # LDS reads: ds_read_u8
  LRScaleA0: [[2]]
  # LDS reads: ds_read_u8
  LRScaleB0: [[2]]
  # LDS reads: ds_read_b128
  LRA1: [[6, 6, 6]]
  # LDS reads: ds_read_b128
  LRB1: [[6, 6, 6]]
  # LDS reads: ds_read_u8
  LRScaleA1: [[6, 6, 6]]
  # LDS reads: ds_read_u8
  LRScaleB1: [[6, 6, 7]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRA: [[6, 6, 6, 6]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRB: [[4, 4, 4, 4]]
  # global reads: pairs of m0 and buffer_load_dword
  GRScaleA: [[6, 6]]
  # global reads: pairs of m0 and buffer_load_dword
  GRScaleB: [[6, 6]]
  # waits and barriers
  SYNC: [[0, 3, 4, 4, 6, 6]]
syncCode:
  - wait: {dscnt: 4} # dumped at 0
  - wait: {dscnt: 0} # dumped at 3
  - wait: {dscnt: 0} # dumped at 4
  - wait: {vlcnt: 11} # dumped at 4
  - barrier # dumped at 6
  - wait: {dscnt: 7} # dumped at 6
# Slots whose streams do not issue in the order above. A line is void once its slot
# holds an entry that it does not name.
slotOrder:
  4: [LRScaleA0, LRScaleB0, LRA0, LRB0, GRIncB, GRB, SYNC, GRB*2, SYNC, GRB]
  6: [SYNC, LRScaleA1, LRScaleB1, LRA1, LRB1, GRIncScaleA, GRScaleA, LRScaleA1, GRScaleA, LRScaleB1, LRA1, LRB1, GRIncScaleB, GRScaleB*2, GRIncA, GRA, LRScaleA1, GRA, LRScaleB1, LRA1, LRB1, GRA*2, SYNC]
