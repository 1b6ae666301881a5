format: heddle
version: 1
kernel:
  arch: gfx950
  a_type: f32
  b_type: f32
  compute_type: xf32
  transA: N
  transB: T
  scaleA: none
  scaleB: none
  tile: [64, 64, 32]
  waves: [2, 2]
  mfma: 32
  stages: 2
# An example, on whose loop `heddle schedule check` judges the file.
problem: {m: 512, n: 512, k: 2048, lda: 512, ldb: 512, alignment: 16, d_type: f32}
numCodePaths: 1
numMfma: 6
mfmaReorder: [0, 1, 2, 3, 4, 5]
optSchedule:
  # pointer advances
  GRIncA: [[3]]
  # pointer advances
  GRIncB: [[4]]
  # packs
  PackA0: [[0, 0, 0, 2, 0, 0, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2,
     2, 2, 2, 2, 2, 2]]
  # packs
  PackB0: [[2, 1, 1, 2, 3, 4, 4, 4, 4, 2, 4, 4, 4, 4, 3, 4, 4, 4,
     4, 2, 4, 4, 4, 4]]
  # packs
  PackA1: [[4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4,
     4, 4, 4, 4, 4, 4]]
  # packs
  PackB1: [[4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4,
     4, 4, 4, 4, 4, 4]]
  # LDS reads: ds_read_b32
  LRA1: [[4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4]]
  # LDS reads: ds_read_b32
  LRB1: [[4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRA: [[1, 4, 4, 4]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRB: [[4, 4, 4, 4]]
  # waits and barriers
  SYNC: [[0, 2, 4, 4, 4]]
syncCode:
  - wait: {dscnt: 0} # dumped at 0
  - barrier # dumped at 2
  - wait: {vlcnt: 2} # dumped at 4
  - barrier # dumped at 4
  - wait: {dscnt: 14} # dumped at 4
# Slots whose streams do not issue in the order above. A line is void once its slot
# holds an entry that it does not name.
slotOrder:
  0: [PackA0, SYNC, PackA0*5]
  2: [SYNC, PackA0*12, PackB0*4]
  4: [GRA*3, GRIncB, GRB, SYNC, GRB*2, SYNC, GRB, LRA1*8, LRB1*8, PackB0*20, LRA1*8, LRB1*8, SYNC, PackA1*24, PackB1*24]
