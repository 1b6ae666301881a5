# A 16-bit loop of 2 x 2 wave tiles and two K steps. Check it with `heddle schedule check`.
kernel:
  MIWaveTileA: 2
  MIWaveTileB: 2
  DepthU: 64
  MatrixInstruction: [16, 16, 32, 1]
numCodePaths: 2
numMfma: 8
nglshift: 4
nllshift: 4
optSchedule:
  LRA0: [[-1, 0]]
  LRB0: [[-1, 0]]
  GRIncA: [[0, 0, 0, 1, 1, 1, 1, 1, 1]]
  GRIncB: [[2, 2, 2, 2, 2, 2, 2, 2, 2]]
  SYNC: [[2, 2, 5, 5, 7]]
  PackA0: [[2, 3, 3, 4]]
  GRA: [[3, 3, 4, 4], [2, 2, 3, 3]]
  GRB: [[3, 3, 4, 4], [4, 4, 4, 4]]
  LRA1: [[5, 6]]
  LRB1: [[5, 6]]
syncCode:
  - wait: {dscnt: 0}
  - barrier
  - wait: {vlcnt: 4}
  - barrier
  - wait: {dscnt: 0}
