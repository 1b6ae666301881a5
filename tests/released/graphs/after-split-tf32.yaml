version: 1
nodes:
  Kernel1: Kernel
  Assign2: Assign
  ForLoop3: ForLoop
  LoadTiled4: LoadTiled
  LoadTiled5: LoadTiled
  StoreTiled7: StoreTiled
  Assign8: Assign
  Assign9: Assign
  Assign10: Assign
  Assign11: Assign
  Multiply12: Multiply
  Multiply13: Multiply
  Multiply14: Multiply
edges:
  - [Body, Kernel1, Assign2]
  - [Sequence, Assign2, ForLoop3]
  - [Body, ForLoop3, LoadTiled4]
  - [Sequence, LoadTiled4, LoadTiled5]
  - [Sequence, ForLoop3, StoreTiled7]
  - [Sequence, LoadTiled5, Assign8]
  - [Sequence, Assign8, Assign9]
  - [Sequence, Assign9, Assign10]
  - [Sequence, Assign10, Assign11]
  - [Sequence, Assign11, Multiply12]
  - [Sequence, Multiply12, Multiply13]
  - [Sequence, Multiply13, Multiply14]
operations:
  Kernel1: "heddle_f32_f32_f32_tn_32x32x64, 4 waves"
  Assign2: "sum1<32x32 f32> = 0"
  ForLoop3: "k_step below (k + 63) >> 6"
  LoadTiled4: "a2<32x64 f32> = memory a"
  LoadTiled5: "b3<32x64 f32> = memory b"
  StoreTiled7: "memory d<32x32 f32> = sum1<32x32 f32>"
  Assign8: "a_high4<32x64 bf16> = a2, of a2<32x64 f32>"
  Assign9: "a_low5<32x64 bf16> = a2 - a_high4, of a2<32x64 f32>, a_high4<32x64 bf16>"
  Assign10: "b_high6<32x64 bf16> = b3, of b3<32x64 f32>"
  Assign11: "b_low7<32x64 bf16> = b3 - b_high6, of b3<32x64 f32>, b_high6<32x64 bf16>"
  Multiply12: "sum1<32x32 f32> += a_high4<32x64 bf16> * b_high6<32x64 bf16>"
  Multiply13: "sum1<32x32 f32> += a_low5<32x64 bf16> * b_high6<32x64 bf16>"
  Multiply14: "sum1<32x32 f32> += a_high4<32x64 bf16> * b_low7<32x64 bf16>"
coordinates:
  - "Split: origin7 = workgroup_x * 32"
  - "Split: origin8 = k_step * 64"
  - "Split: origin9 = workgroup_y * 32"
  - "Split: origin10 = k_step * 64"
  - "Split: origin11 = workgroup_x * 32"
  - "Split: origin12 = workgroup_y * 32"
