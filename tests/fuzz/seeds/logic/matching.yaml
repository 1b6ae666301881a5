MinimumRequiredVersion: 4.33.0
ArchitectureName: fallback
ProblemType: {OperationType: GEMM, TransposeA: 1, TransposeB: 0, DataType: B, DestDataType: B,
  ComputeDataType: S, HighPrecisionAccumulate: 1, UseBeta: 1}
Solutions:
- {MacroTile0: 64, MacroTile1: 64, DepthU: 64, MatrixInstruction: [32, 32, 16, 1]}
- {MacroTile0: 32, MacroTile1: 32, DepthU: 64, AssertFree0ElementMultiple: 8}
LibraryType: Matching
Library:
  indexOrder: [2, 3, 0, 1]
  distance: Euclidean
  table: [[[64, 64, 1, 64], [0, 1.5]], [[4096, 64, 1, 640], [1, 2]]]
