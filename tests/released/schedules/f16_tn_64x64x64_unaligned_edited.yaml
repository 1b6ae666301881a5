format: heddle
version: 1
kernel:
  arch: gfx950
  a_type: f16
  b_type: f16
  compute_type: f32
  transA: T
  transB: N
  scaleA: none
  scaleB: none
  tile: [64, 64, 64]
  waves: [2, 2]
  mfma: 16
  stages: 4
# An example, on whose loop `heddle schedule check` judges the file.
problem: {m: 512, n: 512, k: 2048, lda: 2049, ldb: 2049, alignment: 2, d_type: f32}
numCodePaths: 1
numMfma: 8
mfmaReorder: [0, 1, 2, 3, 4, 5, 6, 7]
optSchedule:
  # pointer advances
  GRIncA: [[6]]
  # pointer advances
  GRIncB: [[6]]
  # LDS writes: ds_write_b128
  LWA: [[6, 6]]
  # LDS writes: ds_write_b128
  LWB: [[6, 6]]
  # LDS reads: ds_read_b128
  LRA0: [[3]]
  # LDS reads: ds_read_b128
  LRB0: [[-1]]
  # LDS reads: ds_read_b128
  LRA1: [[5, 5, 6]]
  # LDS reads: ds_read_b128
  LRB1: [[4, 5, 6]]
  # global reads: buffer_load_dwordx4
  GRA: [[6, 6]]
  # global reads: buffer_load_dwordx4
  GRB: [[6, 7]]
  # waits and barriers
  SYNC: [[0, 1, 3, 4, 4, 6, 6, 6, 6, 6]]
syncCode:
  - wait: {dscnt: 6} # dumped at 0
  - wait: {dscnt: 5} # dumped at 1
  - wait: {dscnt: 2} # dumped at 3
  - wait: {dscnt: 0} # dumped at 4
  - barrier # dumped at 4
  - wait: {vlcnt: 3} # dumped at 6
  - wait: {vlcnt: 3} # dumped at 6
  - wait: {vlcnt: 3} # dumped at 6
  - wait: {vlcnt: 3} # dumped at 6
  - wait: {dscnt: 8} # dumped at 6
# Slots whose streams do not issue in the order above. A line is void once its slot
# holds an entry that it does not name.
slotOrder:
  4: [SYNC*2, LRA1, LRB1]
  6: [SYNC, LWA, GRIncA, GRA, LRA1, LRB1, SYNC, LWA, GRA, SYNC, LWB, GRIncB, GRB, SYNC, LWB, GRB, LRA1, LRB1, SYNC]
