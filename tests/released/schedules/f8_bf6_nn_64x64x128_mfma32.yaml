format: heddle
version: 1
kernel:
  arch: gfx950
  a_type: f8
  b_type: bf6
  compute_type: f32
  transA: N
  transB: N
  scaleA: none
  scaleB: none
  tile: [64, 64, 128]
  waves: [2, 2]
  mfma: 32
  stages: 3
# An example, on whose loop `heddle schedule check` judges the file.
problem: {m: 4096, n: 4096, k: 4096, lda: 4096, ldb: 4096, alignment: 16, d_type: bf16}
numCodePaths: 1
numMfma: 2
mfmaReorder: [0, 1]
optSchedule:
  # pointer advances
  GRIncA: [[0]]
  # pointer advances
  GRIncB: [[0]]
  # LDS reads: ds_read_b64_tr_b8
  LRA0: [[0, 0, 0, 0]]
  # LDS reads: ds_read_b32
  LRB0: [[0, 0, 0, 0]]
  # LDS reads: ds_read_b64_tr_b8
  LRA1: [[1, 1, 1, 1]]
  # LDS reads: ds_read_b32
  LRB1: [[1, 1, 1, 1]]
  # global reads: pairs of m0 and buffer_load_dwordx4
  GRA: [[0, 1, 1, 1]]
  # global reads: pairs of m0 and buffer_load_dwordx3
  GRB: [[0, 0, 0, 0]]
  # waits and barriers
  SYNC: [[-1, 0, 1, 1]]
syncCode:
  - wait: {dscnt: 0} # dumped at -1
  - wait: {dscnt: 0} # dumped at 0
  - wait: {vlcnt: 4} # dumped at 1
  - barrier # dumped at 1
# Slots whose streams do not issue in the order above. A line is void once its slot
# holds an entry that it does not name.
slotOrder:
  0: [LRA0*4, LRB0*4, GRIncB, GRB, SYNC, GRB*3, GRIncA, GRA]
  1: [SYNC*2, LRA1*4, LRB1*4, GRA*3]
