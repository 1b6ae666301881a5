format: heddle
version: 1
kernel:
  arch: gfx950
  a_type: f8
  b_type: f8
  compute_type: f32
  transA: T
  transB: N
  scaleA: none
  scaleB: none
  tile: [128, 128, 128]
  waves: [2, 2]
  mfma: 16
  stages: 2
# An example, on whose loop `heddle schedule check` judges the file.
problem: {m: 512, n: 512, k: 2048, lda: 2048, ldb: 2048, alignment: 16, d_type: f32}
numCodePaths: 1
numMfma: 16
mfmaReorder: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]
optSchedule:
  # pointer advances
  GRIncA: [[2]]
  # pointer advances
  GRIncB: [[8]]
  # LDS reads: ds_read_b128
  LRA0: [[1, 2, 2, 1]]
  # LDS reads: ds_read_b128
  LRB0: [[-1, 0]]
  # LDS reads: ds_read_b128
  LRA1: [[11, 11, 13, 13]]
  # LDS reads: ds_read_b128
  LRB1: [[11, 12, 13, 13, 14, 15]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRA: [[2, 6, 6, 7, 7, 7, 7, 8]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRB: [[8, 9, 9, 9, 9, 9, 10, 10]]
  # waits and barriers
  SYNC: [[0, 1, 3, 5, 6, 6, 10, 10, 14]]
syncCode:
  - wait: {dscnt: 6} # dumped at 0
  - wait: {dscnt: 6} # dumped at 1
  - wait: {dscnt: 6} # dumped at 3
  - wait: {dscnt: 3} # dumped at 5
  - wait: {dscnt: 0} # dumped at 6
  - barrier # dumped at 6
  - wait: {vlcnt: 6} # dumped at 10
  - barrier # dumped at 10
  - wait: {dscnt: 5} # dumped at 14
# Slots whose streams do not issue in the order above. A line is void once its slot
# holds an entry that it does not name.
slotOrder:
  2: [LRA0*2, GRIncA, GRA]
  6: [SYNC*2, GRA*2]
  8: [GRA, GRIncB, GRB]
  10: [SYNC, GRB*2, SYNC, GRB]
  12: [LRA1, LRB1*2, LRA1]
