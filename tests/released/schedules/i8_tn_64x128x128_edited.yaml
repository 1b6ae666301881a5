format: heddle
version: 1
kernel:
  arch: gfx950
  a_type: i8
  b_type: i8
  compute_type: i32
  transA: T
  transB: N
  scaleA: none
  scaleB: none
  tile: [64, 128, 128]
  waves: [2, 2]
  mfma: 16
  stages: 3
# An example, on whose loop `heddle schedule check` judges the file.
problem: {m: 512, n: 512, k: 2048, lda: 2048, ldb: 2048, alignment: 16, d_type: i32}
numCodePaths: 1
numMfma: 16
mfmaReorder: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]
optSchedule:
  # pointer advances
  GRIncA: [[14]]
  # pointer advances
  GRIncB: [[5, 14]]
  # LDS reads: ds_read_b128
  LRA0: [[3]]
  # LDS reads: ds_read_b128
  LRB0: [[4, 4, 10]]
  # LDS reads: ds_read_b128
  LRA1: [[13, 14, 14]]
  # LDS reads: ds_read_b128
  LRB1: [[14, 14, 14, 14, 14]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRA: [[12, 14, 14, 14]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRB: [[8, 9, 10, 10, 14, 14, 14, 14]]
  # waits and barriers
  SYNC: [[0, 1, 3, 5, 7, 8, 9, 11, 11, 12, 14]]
syncCode:
  - wait: {dscnt: 5} # dumped at 0
  - wait: {dscnt: 4} # dumped at 1
  - wait: {dscnt: 4} # dumped at 3
  - wait: {dscnt: 5} # dumped at 5
  - wait: {dscnt: 3} # dumped at 7
  - wait: {dscnt: 2} # dumped at 8
  - wait: {dscnt: 1} # dumped at 9
  - wait: {dscnt: 0} # dumped at 11
  - wait: {vlcnt: 6} # dumped at 11
  - barrier # dumped at 12
  - wait: {dscnt: 6} # dumped at 14
# Slots whose streams do not issue in the order above. A line is void once its slot
# holds an entry that it does not name.
slotOrder:
  10: [GRB, LRB0, GRB]
  14: [GRIncA, GRA*2, LRB1, LRA1, LRB1*2, GRA, LRB1, GRA, GRIncB, GRB*2, LRA1, GRB*2, LRB1, SYNC]
