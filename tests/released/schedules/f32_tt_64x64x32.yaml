format: heddle
version: 1
kernel:
  arch: gfx950
  a_type: f32
  b_type: f32
  compute_type: f32
  transA: T
  transB: T
  scaleA: none
  scaleB: none
  tile: [64, 64, 32]
  waves: [2, 2]
  mfma: 32
  stages: 4
# An example, on whose loop `heddle schedule check` judges the file.
problem: {m: 512, n: 512, k: 2048, lda: 2048, ldb: 512, alignment: 16, d_type: f32}
numCodePaths: 1
numMfma: 16
mfmaReorder: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]
optSchedule:
  # pointer advances
  GRIncA: [[3]]
  # pointer advances
  GRIncB: [[0]]
  # LDS reads: ds_read_b128
  LRA0: [[7, 7]]
  # LDS reads: ds_read_b32
  LRB0: [[3, 3, 4, 4, 4, 4, 5, 5, 6, 6]]
  # LDS reads: ds_read_b128
  LRA1: [[11, 12]]
  # LDS reads: ds_read_b32
  LRB1: [[12, 12, 12, 12, 12, 12]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRA: [[7, 11, 11, 12]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRB: [[0, 3, 3, 7]]
  # waits and barriers
  SYNC: [[0, 5, 6, 7, 11, 11, 11, 14]]
syncCode:
  - wait: {dscnt: 0} # dumped at 0
  - wait: {dscnt: 7} # dumped at 5
  - wait: {dscnt: 4} # dumped at 6
  - wait: {dscnt: 1} # dumped at 7
  - wait: {dscnt: 0} # dumped at 11
  - wait: {vlcnt: 8} # dumped at 11
  - barrier # dumped at 11
  - wait: {dscnt: 0} # dumped at 14
# Slots whose streams do not issue in the order above. A line is void once its slot
# holds an entry that it does not name.
slotOrder:
  3: [GRB*2, GRIncA, LRB0*2]
  7: [GRB, GRA, LRA0*2, SYNC]
  11: [SYNC*3, LRA1, GRA*2]
  12: [LRB1*4, LRA1, LRB1, GRA, LRB1]
