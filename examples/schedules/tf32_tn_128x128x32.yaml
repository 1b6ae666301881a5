# Written by regenerate.py. Waves on odd SIMDs read LDS one slot later, where they can.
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
  tile: [128, 128, 32]
  waves: [2, 2]
  mfma: 16
  stages: 3
# An example, on whose loop `heddle schedule check` judges the file.
problem: {m: 4096, n: 4096, k: 4096, lda: 4096, ldb: 4096, alignment: 16, d_type: f32}
numCodePaths: 2
numMfma: 48
mfmaReorder: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17,
     18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35,
     36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47]
optSchedule:
  # pointer advances
  GRIncA: [[18]]
  # pointer advances
  GRIncB: [[35]]
  # packs
  PackA0: [[19, 19, 20, 20, 21, 21, 22, 23, 23, 23, 23, 23, 23, 23, 23, 23, 23, 23,
     23, 23, 23, 23, 23, 23, 25, 26, 26, 26, 27, 27, 27, 27, 27, 27, 27, 27,
     27, 27, 27, 27, 27, 27, 27, 27, 27, 27, 27, 27]]
  # packs
  PackB0: [[1, 1, 2, 2, 4, 4, 5, 5, 6, 6, 7, 7, 8, 8, 9, 9, 10, 10,
     11, 11, 12, 12, 13, 13, 13, 13, 14, 14, 15, 15, 16, 16, 17, 17, 18, 18,
     18, 18, 18, 18, 18, 18, 18, 18, 18, 18, 18, 18]]
  # packs
  PackA1: [[31, 31, 32, 32, 37, 38, 38, 39, 39, 40, 40, 41, 41, 42, 42, 42, 42, 42,
     42, 42, 42, 42, 42, 42, 46, 46, 46, 46, 46, 46, 46, 46, 46, 46, 46, 46,
     46, 46, 46, 46, 46, 46, 46, 46, 46, 46, 46, 46]]
  # packs
  PackB1: [[34, 35, 35, 36, 43, 44, 44, 45, 45, 45, 45, 45, 45, 45, 45, 45, 45, 45,
     45, 45, 45, 45, 45, 45, 46, 46, 46, 46, 46, 46, 46, 46, 46, 46, 46, 46,
     46, 46, 46, 46, 46, 46, 46, 46, 46, 46, 46, 46]]
  # LDS reads: ds_read_b128
  LRA1: [[24, 26, 29, 30, 46, 46, 46, 46],
         [25, 27, 30, 30, 47, 47, 47, 47]]
  # LDS reads: ds_read_b128
  LRB1: [[27, 29, 33, 34, 36, 43, 46, 46],
         [28, 29, 33, 34, 37, 44, 46, 46]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRA: [[25, 26, 27, 28, 29, 30, 31, 33]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRB: [[36, 37, 38, 46, 46, 46, 46, 46]]
  # waits and barriers
  SYNC: [[2, 20, 21, 22, 31, 34, 35, 46]]
syncCode:
  - wait: {dscnt: 1} # dumped at 2
  - wait: {dscnt: 0} # dumped at 20
  - wait: {vlcnt: 8} # dumped at 21
  - barrier # dumped at 22
  - wait: {dscnt: 4} # dumped at 31
  - wait: {dscnt: 5} # dumped at 34
  - wait: {dscnt: 4} # dumped at 35
  - wait: {dscnt: 2} # dumped at 46
# Slots whose streams do not issue in the order above. A line is void once its slot
# holds an entry that it does not name.
slotOrder:
  2: [SYNC, PackB0*2]
  20: [SYNC, PackA0*2]
  21: [SYNC, PackA0*2]
  22: [SYNC, PackA0]
  25: [GRA, PackA0]
  26: [GRA, PackA0*3, LRA1]
  27: [GRA, PackA0*20, LRB1]
  29: [GRA, LRB1, LRA1]
  30: [GRA, LRA1]
  31: [GRA, SYNC, PackA1*2]
  34: [LRB1, SYNC, PackB1]
  35: [GRIncB, PackB1, SYNC, PackB1]
  36: [GRB, PackB1, LRB1]
  37: [GRB, PackA1]
  38: [GRB, PackA1*2]
  43: [LRB1, PackB1]
  46: [LRB1, GRB, SYNC, PackA1*4, LRB1, LRA1, GRB, PackA1, GRB, PackA1*19, LRA1, PackB1*4, LRA1, GRB, PackB1, GRB, PackB1*19, LRA1]
