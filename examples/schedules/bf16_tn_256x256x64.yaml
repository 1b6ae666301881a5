# Written by regenerate.py. Waves on odd SIMDs read LDS one slot later, where they can.
format: heddle
version: 2
kernel:
  arch: gfx950
  a_type: bf16
  b_type: bf16
  compute_type: f32
  transA: T
  transB: N
  scaleA: none
  scaleB: none
  tile: [256, 256, 64]
  waves: [2, 2]
  mfma: 16
  stages: 2
# An example, on whose loop `heddle schedule check` judges the file.
problem: {m: 4096, n: 4096, k: 4096, lda: 4096, ldb: 4096, alignment: 16, d_type: bf16}
# Which instruction each entry is, and how many K steps ahead a copy works.
instructions:
  - {stream: MFMA, numbers: [0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30, 32, 34,
     36, 38, 40, 42, 44, 46, 48, 50, 52, 54, 56, 58, 60, 62, 64, 66, 68, 70,
     72, 74, 76, 78, 80, 82, 84, 86, 88, 90, 92, 94, 96, 98, 100, 102, 104, 106,
     108, 110, 112, 114, 116, 118, 120, 122, 124, 126, 1, 3, 5, 7, 9, 11, 13, 15,
     17, 19, 21, 23, 25, 27, 29, 31, 33, 35, 37, 39, 41, 43, 45, 47, 49, 51,
     53, 55, 57, 59, 61, 63, 65, 67, 69, 71, 73, 75, 77, 79, 81, 83, 85, 87,
     89, 91, 93, 95, 97, 99, 101, 103, 105, 107, 109, 111, 113, 115, 117, 119, 121, 123,
     125, 127]}
  - {stream: GRIncA, numbers: [0]}
  - {stream: GRIncB, numbers: [0, 1]}
  - {stream: LRA0, numbers: [1, 3, 5, 7, 9, 11, 13, 15]}
  - {stream: LRB0, numbers: [12, 14, 1, 3, 5, 7, 9, 11, 13, 15]}
  - {stream: LRA1, numbers: [0, 2, 4, 6, 8, 10, 12, 14]}
  - {stream: LRB1, numbers: [0, 2, 4, 6, 8, 10]}
  - {stream: GRA, numbers: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15],
     distances: [2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2]}
  - {stream: GRB, numbers: [10, 11, 12, 13, 14, 15, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9],
     distances: [1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2]}
numCodePaths: 2
numMfma: 128
mfmaReorder: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17,
     18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35,
     36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53,
     54, 55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70, 71,
     72, 73, 74, 75, 76, 77, 78, 79, 80, 81, 82, 83, 84, 85, 86, 87, 88, 89,
     90, 91, 92, 93, 94, 95, 96, 97, 98, 99, 100, 101, 102, 103, 104, 105, 106, 107,
     108, 109, 110, 111, 112, 113, 114, 115, 116, 117, 118, 119, 120, 121, 122, 123, 124, 125,
     126, 127]
optSchedule:
  # pointer advances
  GRIncA: [[24]]
  # pointer advances
  GRIncB: [[5, 86]]
  # LDS reads: ds_read_b128
  LRA0: [[5, 8, 9, 10, 11, 13, 14, 16],
         [6, 9, 10, 11, 12, 14, 15, 17]]
  # LDS reads: ds_read_b128
  LRB0: [[2, 3, 7, 17, 19, 21, 22, 24, 26, 27],
         [3, 4, 8, 18, 20, 22, 23, 25, 27, 28]]
  # LDS reads: ds_read_b128
  LRA1: [[107, 108, 110, 111, 113, 115, 116, 118],
         [108, 109, 111, 112, 114, 116, 117, 119]]
  # LDS reads: ds_read_b128
  LRB1: [[107, 120, 121, 123, 124, 124],
         [108, 121, 122, 124, 125, 125]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRA: [[25, 37, 37, 43, 43, 51, 51, 58, 58, 66, 67, 74, 74, 81, 81, 89]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRB: [[9, 9, 10, 15, 16, 22, 89, 97, 97, 104, 104, 112, 112, 120, 121, 125]]
  # waits and barriers
  SYNC: [[0, 7, 35, 36, 105, 106, 126]]
syncCode:
  - wait: {dscnt: 5} # dumped at 0
  - wait: {dscnt: 4} # dumped at 7
  - wait: {dscnt: 0} # dumped at 35
  - barrier # dumped at 36
  - wait: {vlcnt: 10} # dumped at 105
  - barrier # dumped at 106
  - wait: {dscnt: 6} # dumped at 126
# Slots whose streams do not issue in the order above. A line is void once its slot
# holds an entry that it does not name.
slotOrder:
  9: [GRB, LRA0, GRB]
  10: [GRB, LRA0]
  16: [GRB, LRA0]
  22: [GRB, LRB0]
  24: [LRB0, GRIncA]
  121: [GRB, LRB1]
