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
  tile: [32, 32, 64]
  waves: [2, 1]
  mfma: 16
  stages: 2
# An example, on whose loop `heddle schedule check` judges the file.
problem: {m: 64, n: 64, k: 256, lda: 256, ldb: 256, alignment: 16, d_type: bf16}
# Which instruction each entry is, and how many K steps ahead a copy works.
instructions:
  - {stream: MFMA, numbers: [0, 2, 1, 3]}
  - {stream: GRIncA, numbers: [0]}
  - {stream: GRIncB, numbers: [0]}
  - {stream: LRA0, numbers: [1]}
  - {stream: LRB0, numbers: [1, 3]}
  - {stream: LRA1, numbers: [0]}
  - {stream: LRB1, numbers: [0, 2]}
  - {stream: GRA, numbers: [0, 1, 2, 3],
     distances: [1, 1, 1, 1]}
  - {stream: GRB, numbers: [0, 1, 2, 3],
     distances: [1, 1, 1, 1]}
numCodePaths: 1
numMfma: 4
mfmaReorder: [0, 1, 2, 3]
optSchedule:
  # pointer advances
  GRIncA: [[1]]
  # pointer advances
  GRIncB: [[2]]
  # LDS reads: ds_read_b128
  LRA0: [[1]]
  # LDS reads: ds_read_b128
  LRB0: [[1, 1]]
  # LDS reads: ds_read_b128
  LRA1: [[2]]
  # LDS reads: ds_read_b128
  LRB1: [[2, 2]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRA: [[1, 1, 1, 1]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRB: [[2, 2, 2, 2]]
  # waits and barriers
  SYNC: [[0, 1, 1, 2, 2, 2]]
syncCode:
  - wait: {dscnt: 0} # dumped at 0
  - barrier # dumped at 1
  - wait: {dscnt: 1} # dumped at 1
  - wait: {vlcnt: 0} # dumped at 2
  - barrier # dumped at 2
  - wait: {dscnt: 1} # dumped at 2
# Slots whose streams do not issue in the order above. A line is void once its slot
# holds an entry that it does not name.
slotOrder:
  1: [LRA0, LRB0*2, SYNC, GRIncA, GRA*4, SYNC]
  2: [GRIncB, GRB*4, SYNC*2, LRA1, LRB1*2, SYNC]
