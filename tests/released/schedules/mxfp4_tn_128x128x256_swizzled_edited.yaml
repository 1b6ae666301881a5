format: heddle
version: 1
kernel:
  arch: gfx950
  a_type: f4
  b_type: f4
  compute_type: f32
  transA: T
  transB: N
  scaleA: swizzled
  scaleB: swizzled
  tile: [128, 128, 256]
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
  GRIncA: [[3, 30]]
  # pointer advances
  GRIncB: [[8]]
  # pointer advances
  GRIncScaleA: [[20]]
  # pointer advances
  GRIncScaleB: [[25]]
  # LDS reads: ds_read_b128
  LRA0: [[3, 3, 4, 5, 6, 7]]
  # LDS reads: ds_read_b128
  LRB0: [[3, 3, 3, 3, 3, 3]]
  # LDS reads: ds_read_b32
  LRScaleA0: [[3]]
  # LDS reads: ds_read_b32
  LRScaleB0: [[0]]
  # LDS reads: ds_read_b128
  LRA1: [[26, 27]]
  # LDS reads: ds_read_b128
  LRB1: [[29, 29]]
  # LDS reads: ds_read_b32
  LRScaleA1: [[23]]
  # LDS reads: ds_read_b32
  LRScaleB1: [[28]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRA: [[3, 3, 4, 6, 30, 30, 30, 30]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRB: [[8, 9, 10, 10, 12, 15, 17, 19]]
  # global reads: pairs of m0 and buffer_load_dword
  GRScaleA: [[19, 24]]
  # global reads: pairs of m0 and buffer_load_dword
  GRScaleB: [[25, 26]]
  # waits and barriers
  SYNC: [[1, 3, 5, 8, 13, 16, 21, 22, 30]]
syncCode:
  - wait: {dscnt: 0} # dumped at 1
  - wait: {dscnt: 6} # dumped at 3
  - wait: {dscnt: 7} # dumped at 5
  - wait: {dscnt: 6} # dumped at 8
  - wait: {dscnt: 3} # dumped at 13
  - wait: {dscnt: 0} # dumped at 16
  - wait: {vlcnt: 10} # dumped at 21
  - barrier # dumped at 22
  - wait: {dscnt: 1} # dumped at 30
# Slots whose streams do not issue in the order above. A line is void once its slot
# holds an entry that it does not name.
slotOrder:
  3: [LRA0, LRB0*3, LRA0, LRB0*2, GRIncA, GRA, LRB0, GRA, LRScaleA0, SYNC]
  4: [GRA, LRA0]
  6: [GRA, LRA0]
  28: [LRScaleB1, LRA1]
