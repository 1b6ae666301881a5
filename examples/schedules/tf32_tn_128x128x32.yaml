# Written by regenerate.py. Waves on odd SIMDs read LDS one slot later, where they can.
format: heddle
version: 2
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
  mfma: 32
  stages: 2
# An example, on whose loop `heddle schedule check` judges the file.
problem: {m: 4096, n: 4096, k: 4096, lda: 4096, ldb: 4096, alignment: 16, d_type: f32}
# Which instruction each entry is, and how many K steps ahead a copy works.
instructions:
  - {stream: MFMA, numbers: [0, 1, 2, 6, 7, 8, 12, 13, 14, 18, 19, 20, 3, 4, 5, 9, 10, 11,
     15, 16, 17, 21, 22, 23]}
  - {stream: GRIncA, numbers: [0]}
  - {stream: GRIncB, numbers: [0]}
  - {stream: PackA0, numbers: [52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69,
     70, 71, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39,
     40, 41, 42, 43, 44, 45, 46, 47, 72, 73, 74, 75, 76, 77, 78, 79, 80, 81,
     82, 83, 84, 85, 86, 87, 88, 89, 90, 91, 92, 93, 94, 95]}
  - {stream: PackB0, numbers: [48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65,
     66, 67, 68, 69, 70, 71, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35,
     36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 72, 73, 74, 75, 76, 77,
     78, 79, 80, 81, 82, 83, 84, 85, 86, 87, 88, 89, 90, 91, 92, 93, 94, 95]}
  - {stream: PackA1, numbers: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17,
     18, 19, 20, 21, 22, 23, 48, 49, 50, 51]}
  - {stream: PackB1, numbers: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17,
     18, 19, 20, 21, 22, 23]}
  - {stream: LRA1, numbers: [0, 1, 4, 5, 2, 3, 6, 7]}
  - {stream: LRB1, numbers: [0, 1, 4, 5, 2, 3, 6, 7]}
  - {stream: GRA, numbers: [0, 1, 2, 3, 4, 5, 6, 7],
     distances: [2, 2, 2, 2, 2, 2, 2, 2]}
  - {stream: GRB, numbers: [0, 1, 2, 3, 4, 5, 6, 7],
     distances: [2, 2, 2, 2, 2, 2, 2, 2]}
numCodePaths: 2
numMfma: 24
mfmaReorder: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17,
     18, 19, 20, 21, 22, 23]
optSchedule:
  # pointer advances
  GRIncA: [[7]]
  # pointer advances
  GRIncB: [[13]]
  # packs
  PackA0: [[0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2,
     3, 3, 8, 8, 8, 8, 10, 10, 10, 10, 10, 11, 11, 11, 11, 11, 11, 12,
     12, 12, 12, 12, 12, 12, 12, 12, 14, 14, 14, 14, 14, 15, 15, 15, 15, 15,
     15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15]]
  # packs
  PackB0: [[3, 3, 3, 3, 4, 4, 4, 4, 4, 4, 5, 5, 5, 5, 6, 6, 6, 6,
     6, 6, 7, 7, 7, 7, 9, 9, 9, 9, 12, 13, 13, 13, 13, 13, 13, 13,
     13, 13, 13, 13, 13, 13, 13, 13, 13, 13, 13, 13, 15, 16, 16, 16, 18, 18,
     18, 18, 18, 19, 19, 19, 19, 19, 19, 19, 19, 19, 19, 19, 19, 19, 19, 19]]
  # packs
  PackA1: [[21, 21, 22, 22, 22, 22, 22, 22, 22, 22, 22, 22, 22, 22, 22, 22, 22, 22,
     22, 22, 22, 22, 22, 22, 22, 22, 22, 22]]
  # packs
  PackB1: [[22, 22, 22, 22, 22, 22, 22, 22, 22, 22, 22, 22, 22, 22, 22, 22, 22, 22,
     22, 22, 22, 22, 22, 22]]
  # LDS reads: ds_read_b128
  LRA1: [[18, 19, 20, 20, 21, 22, 22, 22],
         [19, 19, 20, 20, 21, 22, 23, 23]]
  # LDS reads: ds_read_b128
  LRB1: [[20, 20, 21, 21, 22, 22, 22, 22],
         [20, 20, 21, 21, 22, 23, 23, 23]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRA: [[8, 8, 9, 9, 9, 10, 11, 12]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRB: [[14, 14, 14, 15, 15, 15, 15, 16]]
  # waits and barriers
  SYNC: [[4, 5, 16, 17, 21, 22, 22, 22, 22]]
syncCode:
  - wait: {dscnt: 0} # dumped at 4
  - barrier # dumped at 5
  - wait: {vlcnt: 7} # dumped at 16
  - barrier # dumped at 17
  - wait: {dscnt: 6} # dumped at 21
  - wait: {dscnt: 7} # dumped at 22
  - wait: {dscnt: 7} # dumped at 22
  - wait: {dscnt: 6} # dumped at 22
  - wait: {dscnt: 3} # dumped at 22
# Slots whose streams do not issue in the order above. A line is void once its slot
# holds an entry that it does not name.
slotOrder:
  4: [SYNC, PackB0*6]
  5: [SYNC, PackB0*4]
  8: [GRA, PackA0, GRA, PackA0*3]
  9: [GRA, PackB0, GRA, PackB0*3, GRA]
  10: [GRA, PackA0*5]
  11: [GRA, PackA0*6]
  12: [PackA0*9, GRA, PackB0]
  13: [PackB0*19, GRIncB]
  14: [GRB, PackA0, GRB, PackA0*3, GRB, PackA0]
  15: [GRB*2, PackA0, GRB, PackA0*18, GRB, PackB0]
  16: [SYNC, GRB, PackB0*3]
  18: [LRA1, PackB0*5]
  20: [LRB1*2, LRA1*2]
  21: [LRB1, SYNC, PackA1*2, LRB1, LRA1]
  22: [SYNC, PackA1*2, LRA1, SYNC, PackB1*2, SYNC, PackB1*2, LRB1, PackA1*20, LRB1, PackB1*20, LRA1*2, SYNC, PackA1*4, LRB1*2]
