format: heddle
version: 1
kernel:
  arch: gfx950
  a_type: f64
  b_type: f64
  compute_type: f64
  transA: N
  transB: N
  scaleA: none
  scaleB: none
  tile: [64, 64, 16]
  waves: [2, 2]
  mfma: 16
  stages: 4
# An example, on whose loop `heddle schedule check` judges the file.
problem: {m: 512, n: 512, k: 2048, lda: 512, ldb: 2048, alignment: 16, d_type: f64}
numCodePaths: 1
numMfma: 16
mfmaReorder: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]
optSchedule:
  # pointer advances
  GRIncA: [[0, 4]]
  # pointer advances
  GRIncB: [[1]]
  # LDS reads: ds_read_b64
  LRA0: [[1, 3, 4, 4, 5]]
  # LDS reads: ds_read_b128
  LRB0: [[3, 7, 7]]
  # LDS reads: ds_read_b64
  LRA1: [[12, 12, 12]]
  # LDS reads: ds_read_b128
  LRB1: [[12]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRA: [[0, 0, 8, 12]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRB: [[1, 4, 4, 8]]
  # waits and barriers
  SYNC: [[1, 2, 3, 7, 11, 12, 12, 14]]
syncCode:
  - wait: {dscnt: 1} # dumped at 1
  - wait: {dscnt: 0} # dumped at 2
  - wait: {dscnt: 1} # dumped at 3
  - wait: {dscnt: 1} # dumped at 7
  - wait: {dscnt: 0} # dumped at 11
  - wait: {vlcnt: 8} # dumped at 12
  - barrier # dumped at 12
  - wait: {dscnt: 0} # dumped at 14
# Slots whose streams do not issue in the order above. A line is void once its slot
# holds an entry that it does not name.
slotOrder:
  1: [GRIncB, GRB, LRA0, SYNC]
  3: [LRB0, LRA0, SYNC]
  4: [LRA0, GRB, LRA0, GRB, GRIncA]
  8: [GRB, GRA]
  12: [SYNC*2, LRA1, GRA, LRA1, LRB1, LRA1]
