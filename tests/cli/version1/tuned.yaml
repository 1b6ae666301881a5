# `heddle tune` rewrites this file, and keeps only its rows.
---
HeddleVersion: 1
HeddleTiming: modelled
ArchitectureName: gfx950
CUCount: 256
ProblemType: {OperationType: GEMM, TransposeA: true, TransposeB: false, DataType: 7, DataTypeA: 7, DataTypeB: 7, DestDataType: 7, HighPrecisionAccumulate: true}
LibraryType: Equality
IndexOrder: [2, 3, 0, 1]
Solutions:
- {HeddleKernel: heddle_48x48x64_w3x1_mfma16_stages4_split1_stream0_band0}
ExactLogic:  # [[M, N, batch, K], [solution, modelled GFLOP/s]]
- [[96, 80, 1, 256], [0, 1261.4]]
---
HeddleVersion: 1
HeddleTiming: modelled
ArchitectureName: gfx950
CUCount: 256
ProblemType: {OperationType: GEMM, TransposeA: false, TransposeB: false, DataType: 4, DataTypeA: 4, DataTypeB: 4, DestDataType: 4, HighPrecisionAccumulate: true, UseBias: 1, BiasDataTypeList: [4], ActivationType: relu}
LibraryType: Equality
IndexOrder: [2, 3, 0, 1]
Solutions:
- {HeddleKernel: heddle_32x32x64_w2x2_mfma16_stages6_split2_stream0_band4}
ExactLogic:  # [[M, N, batch, K], [solution, modelled GFLOP/s]]
- [[64, 32, 1, 512], [0, 288.6]]
