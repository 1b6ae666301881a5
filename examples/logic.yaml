# TensileLite logic in dict form: bf16, A transposed, one tile for few columns and one for many.
MinimumRequiredVersion: 5.0.0
ArchitectureName: gfx950
ProblemType: {OperationType: GEMM, TransposeA: true, TransposeB: false, DataType: 7,
  DestDataType: 7, HighPrecisionAccumulate: true}
DefaultSolution: {MatrixInstruction: [16, 16, 32, 1], MIWaveGroup: [2, 2], PrefetchGlobalRead: 2}
Solutions:
- {MacroTile0: 64, MacroTile1: 32, DepthU: 128}
- {MacroTile0: 256, MacroTile1: 256, DepthU: 64}
LibraryType: GridBased
IndexOrder: [2, 3, 0, 1]
ExactLogic:
- [[4096, 64, 1, 4096], [0, 0.0]]
- [[4096, 4096, 1, 4096], [1, 0.0]]
