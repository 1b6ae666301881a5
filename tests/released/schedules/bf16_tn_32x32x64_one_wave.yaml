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
  tile: [32, 32, 64]
  waves: [1, 1]
  mfma: 16
  stages: 2
# An example, on whose loop `heddle schedule check` judges the file.
problem: {m: 512, n: 512, k: 2048, lda: 2048, ldb: 2048, alignment: 16, d_type: f32}
numCodePaths: 1
numMfma: 8
mfmaReorder: [0, 1, 2, 3, 4, 5, 6, 7]
optSchedule:
  # pointer advances
  GRIncA: [[4]]
  # pointer advances
  GRIncB: [[6]]
  # LDS reads: ds_read_b128
  LRA0: [[2]]
  # LDS reads: ds_read_b128
  LRB0: [[2]]
  # LDS reads: ds_read_b128
  LRA1: [[6, 6, 6]]
  # LDS reads: ds_read_b128
  LRB1: [[6, 6, 6]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRA: [[4, 4, 4, 4, 4, 5, 6, 6]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRB: [[6, 6, 6, 6, 6, 6, 6, 6]]
  # waits and barriers
  SYNC: [[0, 1, 3, 4, 5, 6, 6]]
syncCode:
  - wait: {dscnt: 3} # dumped at 0
  - wait: {dscnt: 2} # dumped at 1
  - wait: {dscnt: 2} # dumped at 3
  - wait: {dscnt: 1} # dumped at 4
  - wait: {dscnt: 0} # dumped at 5
  - wait: {vlcnt: 0} # dumped at 6
  - wait: {dscnt: 4} # dumped at 6
# Slots whose streams do not issue in the order above. A line is void once its slot
# holds an entry that it does not name.
slotOrder:
  6: [GRA*2, GRIncB, GRB*8, SYNC, LRA1, LRB1, LRA1, LRB1, LRA1, LRB1, SYNC]
