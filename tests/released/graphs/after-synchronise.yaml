version: 1
nodes:
  Kernel1: Kernel
  Assign2: Assign
  ForLoop3: ForLoop
  Multiply6: Multiply
  Assign7: Assign
  StoreTiled8: StoreTiled
  Conditional9: Conditional
  CopyToLDS10: CopyToLDS
  CopyToLDS11: CopyToLDS
  LoadLDS12: LoadLDS
  CopyToLDS13: CopyToLDS
  CopyToLDS14: CopyToLDS
  LoadLDS15: LoadLDS
  Wait16: Wait
  Barrier17: Barrier
  Wait18: Wait
  Barrier19: Barrier
edges:
  - [Body, Kernel1, Assign2]
  - [Sequence, Assign2, ForLoop3]
  - [Sequence, ForLoop3, Assign7]
  - [Sequence, Assign7, StoreTiled8]
  - [Body, Conditional9, CopyToLDS10]
  - [Sequence, CopyToLDS10, CopyToLDS13]
  - [Else, Conditional9, CopyToLDS11]
  - [Sequence, CopyToLDS11, CopyToLDS14]
  - [Sequence, LoadLDS12, LoadLDS15]
  - [Sequence, LoadLDS15, Multiply6]
  - [Body, ForLoop3, Wait16]
  - [Sequence, Wait16, Barrier17]
  - [Sequence, Barrier17, Conditional9]
  - [Sequence, Conditional9, Wait18]
  - [Sequence, Wait18, Barrier19]
  - [Sequence, Barrier19, LoadLDS12]
operations:
  Kernel1: "heddle_bf16_bf16_bf16_tn_32x32x64, 4 waves"
  Assign2: "sum1<32x32 f32> = 0"
  ForLoop3: "k_step below (k + 63) >> 6"
  Multiply6: "sum1<32x32 f32> += a2<32x64 bf16> * b3<32x64 bf16>"
  Assign7: "d4<32x32 bf16> = sum1, of sum1<32x32 f32>"
  StoreTiled8: "memory d = d4<32x32 bf16>, 8 bytes, base d + tile_base97, offset offset98, limit d.pitch * max(min((n - origin12), 33), 0), if row21 < (m - origin11)"
  Conditional9: "k_step < 1"
  CopyToLDS10: "LDS a = memory a, 16 bytes, base a + tile_base47, offset offset48, limit a.pitch * max(min((m - origin7), 33), 0), if byte45 < (max(min((k - origin8), 64), 1) * 2), LDS offset lds_offset49"
  CopyToLDS11: "LDS a = memory a, 16 bytes, base a + tile_base62, offset offset63, limit a.pitch * max(min((m - origin7), 33), 0), LDS offset lds_offset64"
  LoadLDS12: "a2<32x64 bf16> = LDS a, 16 bytes, LDS offset lds_offset104"
  CopyToLDS13: "LDS b = memory b, 16 bytes, base b + tile_base77, offset offset78, limit b.pitch * max(min((n - origin9), 33), 0), if byte75 < (max(min((k - origin10), 64), 1) * 2), LDS offset lds_offset79"
  CopyToLDS14: "LDS b = memory b, 16 bytes, base b + tile_base92, offset offset93, limit b.pitch * max(min((n - origin9), 33), 0), LDS offset lds_offset94"
  LoadLDS15: "b3<32x64 bf16> = LDS b, 16 bytes, LDS offset lds_offset110"
  Wait16: "for LDS reads"
  Wait18: "for LDS writes"
coordinates:
  - "Split: origin7 = workgroup_x * 32"
  - "Split: origin8 = k_step * 64"
  - "Split: origin9 = workgroup_y * 32"
  - "Split: origin10 = k_step * 64"
  - "Split: origin11 = workgroup_x * 32"
  - "Split: origin12 = workgroup_y * 32"
  - "Flatten: wave14 = wave >> 1, wave13 = wave & 1"
  - "Flatten: lane16 = lane >> 4, lane15 = lane & 15"
  - "Flatten: element20 = 0, element19 = 0, element18 = element17"
  - "Tile: row21 = element18 + ((lane16 + (wave13 * 4)) * 4)"
  - "Tile: column22 = lane15 + (wave14 * 16)"
  - "Flatten: element26 = 0, element25 = element23 >> 3, element24 = element23 & 7"
  - "Tile: row27 = lane15 + (wave13 * 16)"
  - "Tile: k28 = element24 + ((lane16 + (element25 * 4)) * 8)"
  - "Flatten: element32 = 0, element31 = element29 >> 3, element30 = element29 & 7"
  - "Tile: row33 = lane15 + (wave14 * 16)"
  - "Tile: k34 = element30 + ((lane16 + (element31 * 4)) * 8)"
  - "Flatten: element37 = 0, element36 = 0"
  - "Tile: chunk38 = lane + (wave * 64)"
  - "Join: lds_offset39 = chunk38 * 16"
  - "Flatten: lds_offset43 = 0, lds_offset42 = lds_offset39 >> 7, lds_offset41 = (lds_offset39 >> 4) & 7, lds_offset40 = 0"
  - "Swizzle: swizzled44 = lds_offset41 ^ ((lds_offset42 & 2) + ((lds_offset42 >> 1) & 4))"
  - "Tile: byte45 = swizzled44 * 16"
  - "Join: byte46 = origin8 * 2"
  - "Join: tile_base47 = byte46 + (a.pitch * origin7)"
  - "Join: offset48 = byte45 + (a.pitch * lds_offset42)"
  - "Join: lds_offset49 = wave * 1024"
  - "Flatten: element52 = 0, element51 = 0"
  - "Tile: chunk53 = lane + (wave * 64)"
  - "Join: lds_offset54 = chunk53 * 16"
  - "Flatten: lds_offset58 = 0, lds_offset57 = lds_offset54 >> 7, lds_offset56 = (lds_offset54 >> 4) & 7, lds_offset55 = 0"
  - "Swizzle: swizzled59 = lds_offset56 ^ ((lds_offset57 & 2) + ((lds_offset57 >> 1) & 4))"
  - "Tile: byte60 = swizzled59 * 16"
  - "Join: byte61 = origin8 * 2"
  - "Join: tile_base62 = (a.pitch * origin7) + byte61"
  - "Join: offset63 = byte60 + (a.pitch * lds_offset57)"
  - "Join: lds_offset64 = wave * 1024"
  - "Flatten: element67 = 0, element66 = 0"
  - "Tile: chunk68 = lane + (wave * 64)"
  - "Join: lds_offset69 = chunk68 * 16"
  - "Flatten: lds_offset73 = 0, lds_offset72 = lds_offset69 >> 7, lds_offset71 = (lds_offset69 >> 4) & 7, lds_offset70 = 0"
  - "Swizzle: swizzled74 = lds_offset71 ^ ((lds_offset72 & 2) + ((lds_offset72 >> 1) & 4))"
  - "Tile: byte75 = swizzled74 * 16"
  - "Join: byte76 = origin10 * 2"
  - "Join: tile_base77 = byte76 + (b.pitch * origin9)"
  - "Join: offset78 = byte75 + (b.pitch * lds_offset72)"
  - "Join: lds_offset79 = wave * 1024"
  - "Flatten: element82 = 0, element81 = 0"
  - "Tile: chunk83 = lane + (wave * 64)"
  - "Join: lds_offset84 = chunk83 * 16"
  - "Flatten: lds_offset88 = 0, lds_offset87 = lds_offset84 >> 7, lds_offset86 = (lds_offset84 >> 4) & 7, lds_offset85 = 0"
  - "Swizzle: swizzled89 = lds_offset86 ^ ((lds_offset87 & 2) + ((lds_offset87 >> 1) & 4))"
  - "Tile: byte90 = swizzled89 * 16"
  - "Join: byte91 = origin10 * 2"
  - "Join: tile_base92 = (b.pitch * origin9) + byte91"
  - "Join: offset93 = byte90 + (b.pitch * lds_offset87)"
  - "Join: lds_offset94 = wave * 1024"
  - "Join: byte95 = row21 * 2"
  - "Join: byte96 = origin11 * 2"
  - "Join: tile_base97 = byte96 + (d.pitch * origin12)"
  - "Join: offset98 = byte95 + (d.pitch * column22)"
  - "Join: byte99 = k28 * 2"
  - "Flatten: byte102 = 0, byte101 = byte99 >> 4, byte100 = byte99 & 15"
  - "Swizzle: swizzled103 = byte101 ^ ((row27 & 2) + ((row27 >> 1) & 4))"
  - "Join: lds_offset104 = byte100 + ((row27 * 128) + (swizzled103 * 16))"
  - "Join: byte105 = k34 * 2"
  - "Flatten: byte108 = 0, byte107 = byte105 >> 4, byte106 = byte105 & 15"
  - "Swizzle: swizzled109 = byte107 ^ ((row33 & 2) + ((row33 >> 1) & 4))"
  - "Join: lds_offset110 = byte106 + ((row33 * 128) + (swizzled109 * 16))"
