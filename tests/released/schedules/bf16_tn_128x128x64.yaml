format: heddle
version: 1
kernel:
  arch: gfx950
  a_type: bf16
  b_type: bf16
  compute_type: f32
  transA: T
  transB: N
  scaleA: none
  scaleB: none
  tile: [128, 128, 64]
  waves: [2, 2]
  mfma: 16
  stages: 3
# An example, on whose loop `heddle schedule check` judges the file.
problem: {m: 512, n: 512, k: 2048, lda: 2048, ldb: 2048, alignment: 16, d_type: f32}
numCodePaths: 1
numMfma: 32
mfmaReorder: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17,
     18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31]
optSchedule:
  # pointer advances
  GRIncA: [[6, 21]]
  # pointer advances
  GRIncB: [[11]]
  # LDS reads: ds_read_b128
  LRA0: [[4, 5, 5]]
  # LDS reads: ds_read_b128
  LRB0: [[3, 9, 10, 10]]
  # LDS reads: ds_read_b128
  LRA1: [[25, 26, 27, 28, 30]]
  # LDS reads: ds_read_b128
  LRB1: [[26, 29, 29, 30]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRA: [[8, 9, 21, 25, 26, 28, 29, 30]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRB: [[12, 12, 13, 13, 14, 15, 16, 19]]
  # waits and barriers
  SYNC: [[0, 1, 2, 3, 7, 15, 19, 23, 24, 30]]
syncCode:
  - wait: {dscnt: 6} # dumped at 0
  - wait: {dscnt: 5} # dumped at 1
  - wait: {dscnt: 4} # dumped at 2
  - wait: {dscnt: 4} # dumped at 3
  - wait: {dscnt: 4} # dumped at 7
  - wait: {dscnt: 3} # dumped at 15
  - wait: {dscnt: 0} # dumped at 19
  - wait: {vlcnt: 8} # dumped at 23
  - barrier # dumped at 24
  - wait: {dscnt: 7} # dumped at 30
# Slots whose streams do not issue in the order above. A line is void once its slot
# holds an entry that it does not name.
slotOrder:
  9: [GRA, LRB0]
  26: [GRA, LRB1, LRA1]
  29: [GRA, LRB1*2]
  30: [LRB1, LRA1, GRA, SYNC]
