version: 1
nodes:
  Kernel1: Kernel
  ForLoop3: ForLoop
  Wait16: Wait
  Barrier17: Barrier
  Wait18: Wait
  Barrier19: Barrier
  Multiply20: Multiply
  Multiply21: Multiply
  Assign22: Assign
  Assign23: Assign
  StoreTiled24: StoreTiled
  LoadLDS25: LoadLDS
  LoadLDS26: LoadLDS
  LoadLDS27: LoadLDS
  LoadLDS28: LoadLDS
  CopyToLDS29: CopyToLDS
  CopyToLDS30: CopyToLDS
  CopyToLDS31: CopyToLDS
  CopyToLDS32: CopyToLDS
  Wait33: Wait
  Barrier34: Barrier
  LoadLDS35: LoadLDS
  LoadLDS36: LoadLDS
edges:
  - [Body, Kernel1, CopyToLDS29]
  - [Body, Kernel1, CopyToLDS30]
  - [Body, Kernel1, Assign22]
  - [Sequence, Wait33, Barrier34]
  - [Sequence, Barrier34, LoadLDS35]
  - [Sequence, Barrier34, LoadLDS36]
  - [Sequence, Assign22, ForLoop3]
  - [Sequence, LoadLDS35, ForLoop3]
  - [Sequence, LoadLDS36, ForLoop3]
  - [Body, ForLoop3, LoadLDS26]
  - [Body, ForLoop3, LoadLDS28]
  - [Body, ForLoop3, Multiply20]
  - [Body, ForLoop3, Wait16]
  - [Sequence, Wait16, Barrier17]
  - [Sequence, Barrier17, CopyToLDS31]
  - [Sequence, Barrier17, CopyToLDS32]
  - [Sequence, LoadLDS26, Multiply21]
  - [Sequence, LoadLDS28, Multiply21]
  - [Sequence, Multiply20, Multiply21]
  - [Sequence, Wait18, Barrier19]
  - [Sequence, Multiply20, LoadLDS25]
  - [Sequence, Barrier19, LoadLDS25]
  - [Sequence, Multiply20, LoadLDS27]
  - [Sequence, Barrier19, LoadLDS27]
  - [Carried, LoadLDS25, Multiply20, 1]
  - [Carried, LoadLDS27, Multiply20, 1]
  - [Carried, LoadLDS26, Wait16, 1]
  - [Carried, LoadLDS28, Wait16, 1]
  - [Carried, LoadLDS25, Wait16, 2]
  - [Carried, LoadLDS27, Wait16, 2]
  - [Sequence, ForLoop3, Assign23]
  - [Sequence, Assign23, StoreTiled24]
  - [Sequence, CopyToLDS31, Wait18]
  - [Sequence, CopyToLDS32, Wait18]
  - [Sequence, CopyToLDS29, Wait33]
  - [Sequence, CopyToLDS30, Wait33]
operations:
  Kernel1: "heddle_bf16_bf16_bf16_tn_32x32x64, 4 waves"
  ForLoop3: "k_step below (k + 63) >> 6"
  Wait16: "for LDS reads, step -1"
  Wait18: "for LDS writes, step +1"
  Multiply20: "sum1[0:4] += a2[0:8] * b3[0:8]"
  Multiply21: "sum1[0:4] += a2[8:16] * b3[8:16]"
  Assign22: "sum1[0:4] = 0"
  Assign23: "d4[0:4] = sum1, of sum1[0:4]"
  StoreTiled24: "memory d = d4[0:4], 8 bytes, base d + (((workgroup_x * 32) * 2) + (d.pitch * (workgroup_y * 32))), offset (((lane >> 4) + ((wave & 1) * 4)) * 8) + (d.pitch * ((lane & 15) + ((wave >> 1) * 16))), limit d.pitch * max(min((n - (workgroup_y * 32)), 33), 0), if (((lane >> 4) + ((wave & 1) * 4)) * 4) < (m - (workgroup_x * 32))"
  LoadLDS25: "a2[0:8] = LDS a, 16 bytes, step +1, LDS offset ((((lane & 15) + ((wave & 1) * 16)) * 128) + (((lane >> 4) ^ ((lane & 2) + (((... + ...) >> 1) & 4))) * 16)) + (((k_step + 1) & 1) * 8192)"
  LoadLDS26: "a2[8:16] = LDS a, 16 bytes, LDS offset ((((lane & 15) + ((wave & 1) * 16)) * 128) + ((((lane & 2) + (((... + ...) >> 1) & 4)) ^ ((lane >> 4) + 4)) * 16)) + ((k_step & 1) * 8192)"
  LoadLDS27: "b3[0:8] = LDS b, 16 bytes, step +1, LDS offset ((((k_step + 1) & 1) * 8192) + ((((lane & 15) + ((wave >> 1) * 16)) * 128) + (((lane >> 4) ^ ((lane & 2) + ((... >> 1) & 4))) * 16))) + 4096"
  LoadLDS28: "b3[8:16] = LDS b, 16 bytes, LDS offset (((k_step & 1) * 8192) + ((((lane & 15) + ((wave >> 1) * 16)) * 128) + ((((lane >> 4) + 4) ^ ((lane & 2) + ((... >> 1) & 4))) * 16))) + 4096"
  CopyToLDS29: "LDS a = memory a, 16 bytes, base a + ((((((k + 63) >> 6) * 64) + -64) * 2) + (a.pitch * (workgroup_x * 32))), offset (((lane & 7) ^ ((((lane + (wave * 64)) >> 3) & 2) + (((lane + (wave * 64)) >> 4) & 4))) * 16) + (a.pitch * ((lane + (wave * 64)) >> 3)), limit a.pitch * max(min((m - (workgroup_x * 32)), 33), 0), if (((lane & 7) ^ ((((lane + (wave * 64)) >> 3) & 2) + (((lane + (wave * 64)) >> 4) & 4))) * 16) < (max(min(((k - ((... >> 6) * 64)) + 64), 64), 1) * 2), LDS offset wave * 1024"
  CopyToLDS30: "LDS b = memory b, 16 bytes, base b + ((((((k + 63) >> 6) * 64) + -64) * 2) + (b.pitch * (workgroup_y * 32))), offset (((lane & 7) ^ ((((lane + (wave * 64)) >> 3) & 2) + (((lane + (wave * 64)) >> 4) & 4))) * 16) + (b.pitch * ((lane + (wave * 64)) >> 3)), limit b.pitch * max(min((n - (workgroup_y * 32)), 33), 0), if (((lane & 7) ^ ((((lane + (wave * 64)) >> 3) & 2) + (((lane + (wave * 64)) >> 4) & 4))) * 16) < (max(min(((k - ((... >> 6) * 64)) + 64), 64), 1) * 2), LDS offset (wave * 1024) + 4096"
  CopyToLDS31: "LDS a = memory a, 16 bytes, step +1, base a + ((a.pitch * (workgroup_x * 32)) + (k_step * 128)), offset (((lane & 7) ^ ((((lane + (wave * 64)) >> 3) & 2) + (((lane + (wave * 64)) >> 4) & 4))) * 16) + (a.pitch * ((lane + (wave * 64)) >> 3)), limit select((k_step < (((k + 63) >> 6) + -1)), (a.pitch * max(min((m - (workgroup_x * 32)), 33), 0)), 0), LDS offset (wave * 1024) + (((k_step + 1) & 1) * 8192)"
  CopyToLDS32: "LDS b = memory b, 16 bytes, step +1, base b + ((b.pitch * (workgroup_y * 32)) + (k_step * 128)), offset (((lane & 7) ^ ((((lane + (wave * 64)) >> 3) & 2) + (((lane + (wave * 64)) >> 4) & 4))) * 16) + (b.pitch * ((lane + (wave * 64)) >> 3)), limit select((k_step < (((k + 63) >> 6) + -1)), (b.pitch * max(min((n - (workgroup_y * 32)), 33), 0)), 0), LDS offset ((wave * 1024) + (((k_step + 1) & 1) * 8192)) + 4096"
  Wait33: "for LDS writes"
  LoadLDS35: "a2[0:8] = LDS a, 16 bytes, LDS offset (((lane & 15) + ((wave & 1) * 16)) * 128) + (((lane >> 4) ^ ((lane & 2) + ((((lane & 15) + (... * 16)) >> 1) & 4))) * 16)"
  LoadLDS36: "b3[0:8] = LDS b, 16 bytes, LDS offset ((((lane & 15) + ((wave >> 1) * 16)) * 128) + (((lane >> 4) ^ ((lane & 2) + (((... + ...) >> 1) & 4))) * 16)) + 4096"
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
