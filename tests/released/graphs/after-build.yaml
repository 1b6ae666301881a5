version: 1
nodes:
  Kernel1: Kernel
  Assign2: Assign
  ForLoop3: ForLoop
  LoadTiled4: LoadTiled
  LoadTiled5: LoadTiled
  Multiply6: Multiply
  Assign7: Assign
  StoreTiled8: StoreTiled
edges:
  - [Body, Kernel1, Assign2]
  - [Sequence, Assign2, ForLoop3]
  - [Body, ForLoop3, LoadTiled4]
  - [Sequence, LoadTiled4, LoadTiled5]
  - [Sequence, LoadTiled5, Multiply6]
  - [Sequence, ForLoop3, Assign7]
  - [Sequence, Assign7, StoreTiled8]
operations:
  Kernel1: "heddle_bf16_bf16_bf16_tn_32x32x64, 4 waves"
  Assign2: "sum1<32x32 f32> = 0"
  ForLoop3: "k_step below (k + 63) >> 6"
  LoadTiled4: "a2<32x64 bf16> = memory a"
  LoadTiled5: "b3<32x64 bf16> = memory b"
  Multiply6: "sum1<32x32 f32> += a2<32x64 bf16> * b3<32x64 bf16>"
  Assign7: "d4<32x32 bf16> = sum1, of sum1<32x32 f32>"
  StoreTiled8: "memory d<32x32 bf16> = d4<32x32 bf16>"
coordinates:
  - "Split: origin7 = workgroup_x * 32"
  - "Split: origin8 = k_step * 64"
  - "Split: origin9 = workgroup_y * 32"
  - "Split: origin10 = k_step * 64"
  - "Split: origin11 = workgroup_x * 32"
  - "Split: origin12 = workgroup_y * 32"
