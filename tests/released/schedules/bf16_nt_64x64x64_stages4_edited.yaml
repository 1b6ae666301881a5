format: heddle
version: 1
kernel:
  arch: gfx950
  a_type: bf16
  b_type: bf16
  compute_type: f32
  transA: N
  transB: T
  scaleA: none
  scaleB: none
  tile: [64, 64, 64]
  waves: [2, 2]
  mfma: 16
  stages: 4
# An example, on whose loop `heddle schedule check` judges the file.
problem: {m: 512, n: 512, k: 2048, lda: 512, ldb: 512, alignment: 16, d_type: f32}
numCodePaths: 1
numMfma: 8
mfmaReorder: [0, 1, 2, 3, 4, 5, 6, 7]
optSchedule:
  # pointer advances
  GRIncA: [[6]]
  # pointer advances
  GRIncB: [[4, 6]]
  # LDS reads: ds_read_b64_tr_b16
  LRA0: [[3, 0]]
  # LDS reads: ds_read_b64_tr_b16
  LRB0: [[1, 4]]
  # LDS reads: ds_read_b64_tr_b16
  LRA1: [[6, 6, 6, 6, 6, 6]]
  # LDS reads: ds_read_b64_tr_b16
  LRB1: [[6, 6, 6, 6, 6, 6]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRA: [[6, 6, 6, 6]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRB: [[2, 4, 6, 7]]
  # waits and barriers
  SYNC: [[0, 1, 3, 4, 4, 5, 6]]
syncCode:
  - wait: {dscnt: 6} # dumped at 0
  - wait: {dscnt: 4} # dumped at 1
  - wait: {dscnt: 2} # dumped at 3
  - wait: {dscnt: 0} # dumped at 4
  - wait: {vlcnt: 8} # dumped at 4
  - barrier # dumped at 5
  - wait: {dscnt: 8} # dumped at 6
# Slots whose streams do not issue in the order above. A line is void once its slot
# holds an entry that it does not name.
slotOrder:
  4: [LRB0*2, GRIncB, GRB, SYNC, GRB, SYNC]
  6: [LRA1*2, LRB1*2, GRIncA, GRA*2, LRA1*2, LRB1*2, GRA, LRA1, GRA, LRA1, LRB1*2, GRIncB, GRB*2, SYNC]
