format: heddle
version: 1
kernel:
  arch: gfx950
  a_type: f16
  b_type: f16
  compute_type: f32
  transA: N
  transB: N
  scaleA: none
  scaleB: none
  tile: [128, 64, 32]
  waves: [2, 2]
  mfma: 32
  stages: 3
# An example, on whose loop `heddle schedule check` judges the file.
problem: {m: 512, n: 512, k: 2048, lda: 512, ldb: 2048, alignment: 16, d_type: f32}
numCodePaths: 1
numMfma: 4
mfmaReorder: [0, 1, 2, 3]
optSchedule:
  # pointer advances
  GRIncA: [[1]]
  # pointer advances
  GRIncB: [[2]]
  # LDS reads: ds_read_b64_tr_b16
  LRA0: [[-1, 1]]
  # LDS reads: ds_read_b128
  LRB0: [[0]]
  # LDS reads: ds_read_b64_tr_b16
  LRA1: [[1, 1, 2, 2, 2, 2]]
  # LDS reads: ds_read_b128
  LRB1: [[2]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRA: [[-1, 2, 2, 2]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRB: [[2, 2]]
  # waits and barriers
  SYNC: [[1, 1, 1, 2]]
syncCode:
  - wait: {dscnt: 0} # dumped at 1
  - wait: {vlcnt: 3} # dumped at 1
  - barrier # dumped at 1
  - wait: {dscnt: 2} # dumped at 2
# Slots whose streams do not issue in the order above. A line is void once its slot
# holds an entry that it does not name.
slotOrder:
  1: [LRA0, LRB0, SYNC*3, LRA1*2, GRIncA]
  2: [GRA*2, LRA1*2, LRB1, GRA, LRA1, GRA, LRA1, GRIncB, GRB*2, SYNC]
