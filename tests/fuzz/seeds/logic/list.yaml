- {MinimumRequiredVersion: 4.33.0}
- gfx950
- {Architecture: gfx950, CUCount: 256, IsAPU: 0}
- [Device 75a0]
- &type {OperationType: GEMM, TransposeA: true, TransposeB: false, DataType: 7, DataTypeA: 7,
  DestDataType: 7, ComputeDataType: 0, HighPrecisionAccumulate: true, UseBeta: true, Batched: true}
- - {SolutionIndex: 0, MacroTile0: 128, MacroTile1: 128, DepthU: 64, ProblemType: *type,
    MatrixInstruction: [16, 16, 32, 1], MIWaveGroup: [2, 2], GlobalSplitU: 2, PrefetchGlobalRead: 2,
    AssertSizeMultiple: {0: 8}, AssertStrideAEqual: {0: 1}, KernelLanguage: Assembly}
  - {SolutionIndex: 1, MacroTile0: 256, MacroTile1: 64, DepthU: 32, StreamK: 3, WorkGroupMapping: 8}
- [2, 3, 0, 1]
- - [[128, 128, 1, 128], [0, 80.0]]
  - [[512, 512, 1, 512], [1, 85.0]]
- null
- null
- DeviceEfficiency
- GridBased
