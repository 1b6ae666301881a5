MinimumRequiredVersion: 4.33.0
ArchitectureName: fallback
ProblemType: {OperationType: GEMM, TransposeA: 1, TransposeB: 0, DataType: B, DestDataType: B,
  ComputeDataType: S, HighPrecisionAccumulate: 1, UseBeta: 1}
Solutions:
- {MacroTile0: 64, MacroTile1: 64, DepthU: 64, MatrixInstruction: [32, 32, 16, 1]}
- {MacroTile0: 32, MacroTile1: 32, DepthU: 64, AssertFree0ElementMultiple: 8}
LibraryType: DecisionTree
Library:
- region: [{type: SizeInRange, index: 0, value: {min: 100, max: 8000}}]
  features: [{type: FreeSizeA, index: 0}, {type: CUGranularity, value: {mt0: 0.01, mt1: 0.01, cus: 0.004}}]
  fallback: 1
  trees:
  - solution: 0
    tree:
    - {featureIdx: 0, threshold: 700, nextIdxLTE: 1, nextIdxGT: -1}
    - {featureIdx: 1, threshold: 0.5, nextIdxLTE: -2, nextIdxGT: -1}
