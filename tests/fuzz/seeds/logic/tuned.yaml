# `heddle tune` rewrites this file, and keeps only its rows.
---
HeddleVersion: 2
HeddleTiming: modelled
ArchitectureName: gfx950
CUCount: 256
ProblemType: {OperationType: GEMM, TransposeA: true, TransposeB: false, DataType: 7, DataTypeA: 7, DataTypeB: 7, DestDataType: 7, HighPrecisionAccumulate: true}
LibraryType: Equality
IndexOrder: [2, 3, 0, 1]
Solutions:
- {HeddleKernel: heddle_16x16x32_w1x1_mfma16_stages2_split1_stream0_band0, WorkspaceBytes: 0, TunedFor: lda=136 beta=0.5 workspace=1073741824}
ExactLogic:  # [[M, N, batch, K], [solution, modelled GFLOP/s]]
- [[128, 128, 1, 128], [0, 162.4]]
---
HeddleVersion: 2
HeddleTiming: modelled
ArchitectureName: gfx950
CUCount: 256
ProblemType: {OperationType: GEMM, TransposeA: false, TransposeB: true, DataType: 0, DataTypeA: 0, DataTypeB: 0, DestDataType: 0, HighPrecisionAccumulate: false}
LibraryType: Equality
IndexOrder: [2, 3, 0, 1]
Solutions:
- {HeddleKernel: heddle_16x16x32_w1x1_mfma16_stages2_split1_stream0_band0, WorkspaceBytes: 0, TunedFor: flags=CEqualsD workspace=1073741824}
ExactLogic:  # [[M, N, batch, K], [solution, modelled GFLOP/s]]
- [[16, 8, 1, 24], [0, 2.7]]
---
HeddleVersion: 2
HeddleTiming: modelled
ArchitectureName: gfx950
CUCount: 256
ProblemType: {OperationType: GEMM, TransposeA: true, TransposeB: false, DataType: 4, DataTypeA: 4, DataTypeB: 4, DestDataType: 4, HighPrecisionAccumulate: true}
LibraryType: Equality
IndexOrder: [2, 3, 0, 1]
Solutions:
- {HeddleKernel: heddle_16x16x32_w1x1_mfma16_stages2_split1_stream0_band0, WorkspaceBytes: 0, TunedFor: workspace=1073741824}
ExactLogic:  # [[M, N, batch, K], [solution, modelled GFLOP/s]]
- [[48, 64, 1, 32], [0, 98.2]]
