format: heddle
version: 1
kernel:
  arch: gfx950
  a_type: f16
  b_type: f16
  compute_type: f32
  transA: N
  transB: T
  scaleA: none
  scaleB: none
  tile: [64, 160, 32]
  waves: [2, 2]
  mfma: 16
  stages: 4
# An example, on whose loop `heddle schedule check` judges the file.
problem: {m: 512, n: 512, k: 2048, lda: 513, ldb: 513, alignment: 16, d_type: f32}
numCodePaths: 1
numMfma: 10
mfmaReorder: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
optSchedule:
  # pointer advances
  GRIncA: [[-1]]
  # pointer advances
  GRIncB: [[3]]
  # LDS writes: ds_write_b128
  LWA: [[8]]
  # LDS writes: ds_write_b128
  LWB: [[7, 8, 8]]
  # LDS reads: ds_read_b64_tr_b16
  LRA0: [[2, 3]]
  # LDS reads: ds_read_b64_tr_b16
  LRB0: [[3, 3]]
  # LDS reads: ds_read_b64_tr_b16
  LRA1: [[8, 8]]
  # LDS reads: ds_read_b64_tr_b16
  LRB1: [[8, 8, 8, 8, 8, 8, 8, 8]]
  # global reads: buffer_load_dwordx4
  GRA: [[8]]
  # global reads: buffer_load_dwordx4
  GRB: [[8, 9, 7]]
  # waits and barriers
  SYNC: [[0, 1, 2, 3, 6, 7, 8]]
syncCode:
  - wait: {dscnt: 5} # dumped at 0
  - wait: {dscnt: 2} # dumped at 1
  - wait: {dscnt: 1} # dumped at 2
  - wait: {dscnt: 0} # dumped at 3
  - barrier # dumped at 6
  - wait: {vlcnt: 0} # dumped at 7
  - wait: {dscnt: 6} # dumped at 8
# Slots whose streams do not issue in the order above. A line is void once its slot
# holds an entry that it does not name.
slotOrder:
  3: [LRA0, LRB0*2, GRIncA, GRIncB, SYNC]
  7: [SYNC, LWB]
  8: [LRA1*2, LWA, GRA, LRB1*2, LWB, GRB, LRB1*2, LWB, GRB, LRB1*2, GRB, LRB1*2, SYNC]
