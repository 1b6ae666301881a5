format: heddle
version: 1
kernel:
  arch: gfx950
  a_type: f32
  b_type: f32
  compute_type: xf32
  transA: T
  transB: N
  scaleA: none
  scaleB: none
  tile: [64, 64, 32]
  waves: [2, 2]
  mfma: 32
  stages: 4
# An example, on whose loop `heddle schedule check` judges the file.
problem: {m: 512, n: 512, k: 2048, lda: 2048, ldb: 2048, alignment: 16, d_type: f32}
numCodePaths: 1
numMfma: 6
mfmaReorder: [0, 1, 2, 3, 4, 5]
optSchedule:
  # pointer advances
  GRIncA: [[4]]
  # pointer advances
  GRIncB: [[4]]
  # packs
  PackA0: [[0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2,
     2, 2, 2, 2, 2, 2]]
  # packs
  PackB0: [[2, 2, 2, 2, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4,
     4, 4, 4, 4, 4, 4]]
  # packs
  PackA1: [[4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4,
     4, 4, 4, 4, 4, 4]]
  # packs
  PackB1: [[4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4,
     4, 4, 4, 4, 4, 4]]
  # LDS reads: ds_read_b128
  LRA1: [[3, 4, 4, 4]]
  # LDS reads: ds_read_b128
  LRB1: [[4, 4, 4, 4]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRA: [[4, 4, 4, 4]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRB: [[4, 4, 4, 4]]
  # waits and barriers
  SYNC: [[0, 2, 3, 4]]
syncCode:
  - wait: {dscnt: 0} # dumped at 0
  - wait: {vlcnt: 8} # dumped at 2
  - barrier # dumped at 3
  - wait: {dscnt: 4} # dumped at 4
# Slots whose streams do not issue in the order above. A line is void once its slot
# holds an entry that it does not name.
slotOrder:
  0: [SYNC, PackA0*6]
  2: [SYNC, PackA0*12, PackB0*4]
  3: [SYNC, LRA1]
  4: [LRA1, LRB1*2, GRIncA, GRA, PackB0, GRA, PackB0*19, LRA1*2, GRA*2, LRB1*2, SYNC, PackA1*24, PackB1*4, GRIncB, GRB, PackB1, GRB, PackB1*19, GRB*2]
