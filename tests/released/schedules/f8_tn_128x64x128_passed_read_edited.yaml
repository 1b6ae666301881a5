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
  tile: [128, 64, 128]
  waves: [2, 2]
  mfma: 16
  stages: 3
# An example, on whose loop `heddle schedule check` judges the file.
problem: {m: 512, n: 512, k: 2048, lda: 2048, ldb: 2048, alignment: 16, d_type: f32}
numCodePaths: 1
numMfma: 8
mfmaReorder: [0, 1, 6, 5, 7, 2, 4, 3]
optSchedule:
  # pointer advances
  GRIncA: [[4]]
  # pointer advances
  GRIncB: [[1]]
  # LDS reads: ds_read_b128
  LRA0: [[-1, 1, -1, 2]]
  # LDS reads: ds_read_b128
  LRB0: [[0, -1]]
  # LDS reads: ds_read_b128
  LRA1: [[7, 7, 7, 7]]
  # LDS reads: ds_read_b128
  LRB1: [[6, 7]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRA: [[4, 4, 7, 7, 4, 4, 7, 7]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRB: [[4, 4, 3, 3]]
  # waits and barriers
  SYNC: [[-1, 0, 2, 2, 2, 5]]
syncCode:
  - wait: {dscnt: 0} # dumped at -1
  - wait: {dscnt: 0} # dumped at 1
  - wait: {dscnt: 0} # dumped at 3
  - wait: {vlcnt: 0} # dumped at 3
  - barrier # dumped at 3
  - wait: {dscnt: 0} # dumped at 6
# Slots whose streams do not issue in the order above. A line is void once its slot
# holds an entry that it does not name.
slotOrder:
  1: [LRA0*2, LRB0*2, GRIncB, GRB, LRA0, GRB*3, SYNC]
  3: [SYNC*3, LRA1]
  4: [GRA*2, LRA1, GRA]
  5: [GRA*2, LRA1, GRA, LRA1]
  6: [GRA, LRB1*2, GRA, SYNC]
