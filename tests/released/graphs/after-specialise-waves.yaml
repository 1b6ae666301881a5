version: 1
nodes:
  Kernel1: Kernel
  ForLoop2: ForLoop
  ForLoop4: ForLoop
  Assign11: Assign
  Assign12: Assign
  Assign13: Assign
  Assign14: Assign
  Assign15: Assign
  Assign16: Assign
  Assign17: Assign
  Assign18: Assign
  Assign19: Assign
  Assign20: Assign
  Assign21: Assign
  Assign22: Assign
  Assign23: Assign
  Assign24: Assign
  Assign25: Assign
  Assign26: Assign
  StoreTiled27: StoreTiled
  StoreTiled28: StoreTiled
  StoreTiled29: StoreTiled
  StoreTiled30: StoreTiled
  StoreTiled31: StoreTiled
  StoreTiled32: StoreTiled
  StoreTiled33: StoreTiled
  StoreTiled34: StoreTiled
  StoreTiled35: StoreTiled
  StoreTiled36: StoreTiled
  StoreTiled37: StoreTiled
  StoreTiled38: StoreTiled
  StoreTiled39: StoreTiled
  StoreTiled40: StoreTiled
  StoreTiled41: StoreTiled
  StoreTiled42: StoreTiled
  StoreTiled43: StoreTiled
  StoreTiled44: StoreTiled
  StoreTiled45: StoreTiled
  StoreTiled46: StoreTiled
  StoreTiled47: StoreTiled
  StoreTiled48: StoreTiled
  StoreTiled49: StoreTiled
  StoreTiled50: StoreTiled
  StoreTiled51: StoreTiled
  StoreTiled52: StoreTiled
  StoreTiled53: StoreTiled
  StoreTiled54: StoreTiled
  StoreTiled55: StoreTiled
  StoreTiled56: StoreTiled
  StoreTiled57: StoreTiled
  StoreTiled58: StoreTiled
  CopyToLDS59: CopyToLDS
  CopyToLDS60: CopyToLDS
  Multiply61: Multiply
  Multiply62: Multiply
  Multiply63: Multiply
  Multiply64: Multiply
  Wait65: Wait
  Signal66: Signal
  Signal67: Signal
  Signal68: Signal
  Signal69: Signal
  Wait70: Wait
  Signal71: Signal
  Wait72: Wait
  Signal73: Signal
  Wait74: Wait
  Signal75: Signal
  ForLoop76: ForLoop
  ForLoop77: ForLoop
  Conditional78: Conditional
  Barrier79: Barrier
  Conditional80: Conditional
edges:
  - [Body, ForLoop2, Assign11]
  - [Sequence, Assign11, Assign12]
  - [Sequence, Assign12, Assign13]
  - [Sequence, Assign13, Assign14]
  - [Sequence, Assign14, Assign15]
  - [Sequence, Assign15, Assign16]
  - [Sequence, Assign16, Assign17]
  - [Sequence, Assign17, Assign18]
  - [Sequence, Assign18, Assign19]
  - [Sequence, Assign19, Assign20]
  - [Sequence, Assign20, Assign21]
  - [Sequence, Assign21, Assign22]
  - [Sequence, Assign22, Assign23]
  - [Sequence, Assign23, Assign24]
  - [Sequence, Assign24, Assign25]
  - [Sequence, Assign25, Assign26]
  - [Sequence, Assign26, ForLoop4]
  - [Sequence, StoreTiled27, StoreTiled28]
  - [Sequence, StoreTiled28, StoreTiled29]
  - [Sequence, StoreTiled29, StoreTiled30]
  - [Sequence, StoreTiled30, StoreTiled31]
  - [Sequence, StoreTiled31, StoreTiled32]
  - [Sequence, StoreTiled32, StoreTiled33]
  - [Sequence, StoreTiled33, StoreTiled34]
  - [Sequence, StoreTiled34, StoreTiled35]
  - [Sequence, StoreTiled35, StoreTiled36]
  - [Sequence, StoreTiled36, StoreTiled37]
  - [Sequence, StoreTiled37, StoreTiled38]
  - [Sequence, StoreTiled38, StoreTiled39]
  - [Sequence, StoreTiled39, StoreTiled40]
  - [Sequence, StoreTiled40, StoreTiled41]
  - [Sequence, StoreTiled41, StoreTiled42]
  - [Sequence, StoreTiled42, StoreTiled43]
  - [Sequence, StoreTiled43, StoreTiled44]
  - [Sequence, StoreTiled44, StoreTiled45]
  - [Sequence, StoreTiled45, StoreTiled46]
  - [Sequence, StoreTiled46, StoreTiled47]
  - [Sequence, StoreTiled47, StoreTiled48]
  - [Sequence, StoreTiled48, StoreTiled49]
  - [Sequence, StoreTiled49, StoreTiled50]
  - [Sequence, StoreTiled50, StoreTiled51]
  - [Sequence, StoreTiled51, StoreTiled52]
  - [Sequence, StoreTiled52, StoreTiled53]
  - [Sequence, StoreTiled53, StoreTiled54]
  - [Sequence, StoreTiled54, StoreTiled55]
  - [Sequence, StoreTiled55, StoreTiled56]
  - [Sequence, StoreTiled56, StoreTiled57]
  - [Sequence, StoreTiled57, StoreTiled58]
  - [Sequence, CopyToLDS59, CopyToLDS60]
  - [Sequence, Multiply61, Multiply62]
  - [Sequence, Multiply62, Multiply63]
  - [Sequence, Multiply63, Multiply64]
  - [Sequence, Multiply64, Wait65]
  - [Body, ForLoop76, Wait70]
  - [Sequence, Wait70, Signal71]
  - [Sequence, Signal71, CopyToLDS59]
  - [Body, ForLoop4, Wait72]
  - [Sequence, Wait72, Multiply61]
  - [Sequence, Wait65, Signal73]
  - [Body, ForLoop77, ForLoop76]
  - [Sequence, ForLoop4, Wait74]
  - [Sequence, Wait74, Signal75]
  - [Sequence, Signal75, StoreTiled27]
  - [Body, Conditional78, Signal66]
  - [Sequence, Signal66, Signal67]
  - [Sequence, Signal67, Signal68]
  - [Sequence, Signal68, Signal69]
  - [Body, Conditional80, ForLoop2]
  - [Else, Conditional80, ForLoop77]
  - [Body, Kernel1, Conditional78]
  - [Sequence, Conditional78, Barrier79]
  - [Sequence, Barrier79, Conditional80]
operations:
  Kernel1: "heddle_bf16_bf16_partial_tn_64x64x64, 4 waves"
  ForLoop2: "split_tile below (quotient((min(total_steps, (share + (workgroup8 * share))) + -1), tile_steps.multiplier, tile_steps.shift) - quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift)) + 1"
  ForLoop4: "k_step below max((min(((k + 63) >> 6), (min(total_steps, (share + (workgroup8 * share))) - ((tile_steps * split_tile) + (tile_steps * quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift))))) - max(((workgroup8 * share) - ((tile_steps * split_tile) + (tile_steps * quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift)))), 0)), 1)"
  Assign11: "sum1[0:2] = 0"
  Assign12: "sum1[16:18] = 0"
  Assign13: "sum1[2:4] = 0"
  Assign14: "sum1[18:20] = 0"
  Assign15: "sum1[4:6] = 0"
  Assign16: "sum1[20:22] = 0"
  Assign17: "sum1[6:8] = 0"
  Assign18: "sum1[22:24] = 0"
  Assign19: "sum1[8:10] = 0"
  Assign20: "sum1[24:26] = 0"
  Assign21: "sum1[10:12] = 0"
  Assign22: "sum1[26:28] = 0"
  Assign23: "sum1[12:14] = 0"
  Assign24: "sum1[28:30] = 0"
  Assign25: "sum1[14:16] = 0"
  Assign26: "sum1[30:32] = 0"
  StoreTiled27: "memory workspace = sum1[0:1], 4 bytes, base ((workgroup8 * 16384) + (((slot_step * split_tile) * 16384) + ((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) * slot_step) * 16384))) + workspace, offset offset53, limit min((n - (tile_n11 * 64)), 64) * 256, if row48 < (((min((m - (tile_m12 * 64)), 64) + 3) >> 2) * 4)"
  StoreTiled28: "memory workspace = sum1[1:2], 4 bytes, base ((workgroup8 * 16384) + (((slot_step * split_tile) * 16384) + ((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) * slot_step) * 16384))) + workspace, offset offset53, limit min((n - (tile_n11 * 64)), 64) * 256, if row48 < (((min((m - (tile_m12 * 64)), 64) + 3) >> 2) * 4)"
  StoreTiled29: "memory workspace = sum1[16:17], 4 bytes, base ((workgroup8 * 16384) + (((slot_step * split_tile) * 16384) + ((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) * slot_step) * 16384))) + workspace, offset offset53, limit min((n - (tile_n11 * 64)), 64) * 256, if row48 < (((min((m - (tile_m12 * 64)), 64) + 3) >> 2) * 4)"
  StoreTiled30: "memory workspace = sum1[17:18], 4 bytes, base ((workgroup8 * 16384) + (((slot_step * split_tile) * 16384) + ((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) * slot_step) * 16384))) + workspace, offset offset53, limit min((n - (tile_n11 * 64)), 64) * 256, if row48 < (((min((m - (tile_m12 * 64)), 64) + 3) >> 2) * 4)"
  StoreTiled31: "memory workspace = sum1[2:3], 4 bytes, base ((workgroup8 * 16384) + (((slot_step * split_tile) * 16384) + ((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) * slot_step) * 16384))) + workspace, offset offset53, limit min((n - (tile_n11 * 64)), 64) * 256, if row48 < (((min((m - (tile_m12 * 64)), 64) + 3) >> 2) * 4)"
  StoreTiled32: "memory workspace = sum1[3:4], 4 bytes, base ((workgroup8 * 16384) + (((slot_step * split_tile) * 16384) + ((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) * slot_step) * 16384))) + workspace, offset offset53, limit min((n - (tile_n11 * 64)), 64) * 256, if row48 < (((min((m - (tile_m12 * 64)), 64) + 3) >> 2) * 4)"
  StoreTiled33: "memory workspace = sum1[18:19], 4 bytes, base ((workgroup8 * 16384) + (((slot_step * split_tile) * 16384) + ((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) * slot_step) * 16384))) + workspace, offset offset53, limit min((n - (tile_n11 * 64)), 64) * 256, if row48 < (((min((m - (tile_m12 * 64)), 64) + 3) >> 2) * 4)"
  StoreTiled34: "memory workspace = sum1[19:20], 4 bytes, base ((workgroup8 * 16384) + (((slot_step * split_tile) * 16384) + ((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) * slot_step) * 16384))) + workspace, offset offset53, limit min((n - (tile_n11 * 64)), 64) * 256, if row48 < (((min((m - (tile_m12 * 64)), 64) + 3) >> 2) * 4)"
  StoreTiled35: "memory workspace = sum1[4:5], 4 bytes, base ((workgroup8 * 16384) + (((slot_step * split_tile) * 16384) + ((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) * slot_step) * 16384))) + workspace, offset offset53, limit min((n - (tile_n11 * 64)), 64) * 256, if row48 < (((min((m - (tile_m12 * 64)), 64) + 3) >> 2) * 4)"
  StoreTiled36: "memory workspace = sum1[5:6], 4 bytes, base ((workgroup8 * 16384) + (((slot_step * split_tile) * 16384) + ((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) * slot_step) * 16384))) + workspace, offset offset53, limit min((n - (tile_n11 * 64)), 64) * 256, if row48 < (((min((m - (tile_m12 * 64)), 64) + 3) >> 2) * 4)"
  StoreTiled37: "memory workspace = sum1[20:21], 4 bytes, base ((workgroup8 * 16384) + (((slot_step * split_tile) * 16384) + ((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) * slot_step) * 16384))) + workspace, offset offset53, limit min((n - (tile_n11 * 64)), 64) * 256, if row48 < (((min((m - (tile_m12 * 64)), 64) + 3) >> 2) * 4)"
  StoreTiled38: "memory workspace = sum1[21:22], 4 bytes, base ((workgroup8 * 16384) + (((slot_step * split_tile) * 16384) + ((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) * slot_step) * 16384))) + workspace, offset offset53, limit min((n - (tile_n11 * 64)), 64) * 256, if row48 < (((min((m - (tile_m12 * 64)), 64) + 3) >> 2) * 4)"
  StoreTiled39: "memory workspace = sum1[6:7], 4 bytes, base ((workgroup8 * 16384) + (((slot_step * split_tile) * 16384) + ((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) * slot_step) * 16384))) + workspace, offset offset53, limit min((n - (tile_n11 * 64)), 64) * 256, if row48 < (((min((m - (tile_m12 * 64)), 64) + 3) >> 2) * 4)"
  StoreTiled40: "memory workspace = sum1[7:8], 4 bytes, base ((workgroup8 * 16384) + (((slot_step * split_tile) * 16384) + ((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) * slot_step) * 16384))) + workspace, offset offset53, limit min((n - (tile_n11 * 64)), 64) * 256, if row48 < (((min((m - (tile_m12 * 64)), 64) + 3) >> 2) * 4)"
  StoreTiled41: "memory workspace = sum1[22:23], 4 bytes, base ((workgroup8 * 16384) + (((slot_step * split_tile) * 16384) + ((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) * slot_step) * 16384))) + workspace, offset offset53, limit min((n - (tile_n11 * 64)), 64) * 256, if row48 < (((min((m - (tile_m12 * 64)), 64) + 3) >> 2) * 4)"
  StoreTiled42: "memory workspace = sum1[23:24], 4 bytes, base ((workgroup8 * 16384) + (((slot_step * split_tile) * 16384) + ((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) * slot_step) * 16384))) + workspace, offset offset53, limit min((n - (tile_n11 * 64)), 64) * 256, if row48 < (((min((m - (tile_m12 * 64)), 64) + 3) >> 2) * 4)"
  StoreTiled43: "memory workspace = sum1[8:9], 4 bytes, base ((workgroup8 * 16384) + (((slot_step * split_tile) * 16384) + ((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) * slot_step) * 16384))) + workspace, offset offset53, limit min((n - (tile_n11 * 64)), 64) * 256, if row48 < (((min((m - (tile_m12 * 64)), 64) + 3) >> 2) * 4)"
  StoreTiled44: "memory workspace = sum1[9:10], 4 bytes, base ((workgroup8 * 16384) + (((slot_step * split_tile) * 16384) + ((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) * slot_step) * 16384))) + workspace, offset offset53, limit min((n - (tile_n11 * 64)), 64) * 256, if row48 < (((min((m - (tile_m12 * 64)), 64) + 3) >> 2) * 4)"
  StoreTiled45: "memory workspace = sum1[24:25], 4 bytes, base ((workgroup8 * 16384) + (((slot_step * split_tile) * 16384) + ((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) * slot_step) * 16384))) + workspace, offset offset53, limit min((n - (tile_n11 * 64)), 64) * 256, if row48 < (((min((m - (tile_m12 * 64)), 64) + 3) >> 2) * 4)"
  StoreTiled46: "memory workspace = sum1[25:26], 4 bytes, base ((workgroup8 * 16384) + (((slot_step * split_tile) * 16384) + ((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) * slot_step) * 16384))) + workspace, offset offset53, limit min((n - (tile_n11 * 64)), 64) * 256, if row48 < (((min((m - (tile_m12 * 64)), 64) + 3) >> 2) * 4)"
  StoreTiled47: "memory workspace = sum1[10:11], 4 bytes, base ((workgroup8 * 16384) + (((slot_step * split_tile) * 16384) + ((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) * slot_step) * 16384))) + workspace, offset offset53, limit min((n - (tile_n11 * 64)), 64) * 256, if row48 < (((min((m - (tile_m12 * 64)), 64) + 3) >> 2) * 4)"
  StoreTiled48: "memory workspace = sum1[11:12], 4 bytes, base ((workgroup8 * 16384) + (((slot_step * split_tile) * 16384) + ((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) * slot_step) * 16384))) + workspace, offset offset53, limit min((n - (tile_n11 * 64)), 64) * 256, if row48 < (((min((m - (tile_m12 * 64)), 64) + 3) >> 2) * 4)"
  StoreTiled49: "memory workspace = sum1[26:27], 4 bytes, base ((workgroup8 * 16384) + (((slot_step * split_tile) * 16384) + ((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) * slot_step) * 16384))) + workspace, offset offset53, limit min((n - (tile_n11 * 64)), 64) * 256, if row48 < (((min((m - (tile_m12 * 64)), 64) + 3) >> 2) * 4)"
  StoreTiled50: "memory workspace = sum1[27:28], 4 bytes, base ((workgroup8 * 16384) + (((slot_step * split_tile) * 16384) + ((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) * slot_step) * 16384))) + workspace, offset offset53, limit min((n - (tile_n11 * 64)), 64) * 256, if row48 < (((min((m - (tile_m12 * 64)), 64) + 3) >> 2) * 4)"
  StoreTiled51: "memory workspace = sum1[12:13], 4 bytes, base ((workgroup8 * 16384) + (((slot_step * split_tile) * 16384) + ((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) * slot_step) * 16384))) + workspace, offset offset53, limit min((n - (tile_n11 * 64)), 64) * 256, if row48 < (((min((m - (tile_m12 * 64)), 64) + 3) >> 2) * 4)"
  StoreTiled52: "memory workspace = sum1[13:14], 4 bytes, base ((workgroup8 * 16384) + (((slot_step * split_tile) * 16384) + ((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) * slot_step) * 16384))) + workspace, offset offset53, limit min((n - (tile_n11 * 64)), 64) * 256, if row48 < (((min((m - (tile_m12 * 64)), 64) + 3) >> 2) * 4)"
  StoreTiled53: "memory workspace = sum1[28:29], 4 bytes, base ((workgroup8 * 16384) + (((slot_step * split_tile) * 16384) + ((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) * slot_step) * 16384))) + workspace, offset offset53, limit min((n - (tile_n11 * 64)), 64) * 256, if row48 < (((min((m - (tile_m12 * 64)), 64) + 3) >> 2) * 4)"
  StoreTiled54: "memory workspace = sum1[29:30], 4 bytes, base ((workgroup8 * 16384) + (((slot_step * split_tile) * 16384) + ((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) * slot_step) * 16384))) + workspace, offset offset53, limit min((n - (tile_n11 * 64)), 64) * 256, if row48 < (((min((m - (tile_m12 * 64)), 64) + 3) >> 2) * 4)"
  StoreTiled55: "memory workspace = sum1[14:15], 4 bytes, base ((workgroup8 * 16384) + (((slot_step * split_tile) * 16384) + ((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) * slot_step) * 16384))) + workspace, offset offset53, limit min((n - (tile_n11 * 64)), 64) * 256, if row48 < (((min((m - (tile_m12 * 64)), 64) + 3) >> 2) * 4)"
  StoreTiled56: "memory workspace = sum1[15:16], 4 bytes, base ((workgroup8 * 16384) + (((slot_step * split_tile) * 16384) + ((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) * slot_step) * 16384))) + workspace, offset offset53, limit min((n - (tile_n11 * 64)), 64) * 256, if row48 < (((min((m - (tile_m12 * 64)), 64) + 3) >> 2) * 4)"
  StoreTiled57: "memory workspace = sum1[30:31], 4 bytes, base ((workgroup8 * 16384) + (((slot_step * split_tile) * 16384) + ((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) * slot_step) * 16384))) + workspace, offset offset53, limit min((n - (tile_n11 * 64)), 64) * 256, if row48 < (((min((m - (tile_m12 * 64)), 64) + 3) >> 2) * 4)"
  StoreTiled58: "memory workspace = sum1[31:32], 4 bytes, base ((workgroup8 * 16384) + (((slot_step * split_tile) * 16384) + ((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) * slot_step) * 16384))) + workspace, offset offset53, limit min((n - (tile_n11 * 64)), 64) * 256, if row48 < (((min((m - (tile_m12 * 64)), 64) + 3) >> 2) * 4)"
  CopyToLDS59: "LDS a = memory a, counted in full, 8192 bytes, LDS offset lds_offset28 and (turn - select((turn < 2), 0, 2)) * 8, in lanes with 0 < (m - origin14), box at origin15, origin14, 0"
  CopyToLDS60: "LDS b = memory b, counted in full, 8192 bytes, LDS offset lds_offset37 and (turn - select((turn < 2), 0, 2)) * 8, in lanes with 0 < (n - origin16), box at origin17, origin16, 0"
  Multiply61: "sum1[0:32] += LDS a * LDS b, 16 bytes, LDS offset lds_offset64 and lds_offset72"
  Multiply62: "sum1[0:32] += LDS a * LDS b, 16 bytes, LDS offset lds_offset80 and lds_offset88"
  Multiply63: "sum1[0:32] += LDS a * LDS b, 16 bytes, LDS offset lds_offset96 and lds_offset104"
  Multiply64: "sum1[0:32] += LDS a * LDS b, 16 bytes, LDS offset lds_offset112 and lds_offset120"
  Wait65: "(multiplies), step +1"
  Signal66: "1 LDS full, 8 bytes (reset), LDS offset 0"
  Signal67: "1 LDS full, 8 bytes (reset), LDS offset 8"
  Signal68: "4 LDS empty, 8 bytes (reset), LDS offset 0"
  Signal69: "4 LDS empty, 8 bytes (reset), LDS offset 8"
  Wait70: "select((turn < 2), 1, 0) LDS empty, 8 bytes (phase), LDS offset (turn - select((turn < 2), 0, 2)) * 8"
  Signal71: "(min(max((m - (((... - ...) + (band_rows * ...)) * 64)), 0), 64) * 128) + (min(max((n - (quotient((... - ...), select(..., band_rows.multiplier, last_band_rows.multiplier), select(..., band_rows.shift, last_band_rows.shift)) * 64)), 0), 64) * 128) LDS full, 8 bytes (bytes), LDS offset (turn - select((turn < 2), 0, 2)) * 8"
  Wait72: "select((turn < 2), 0, 1) LDS full, 8 bytes (phase), LDS offset (turn - select((turn < 2), 0, 2)) * 8"
  Signal73: "LDS empty, 8 bytes (phase), LDS offset (select((0 < (turn - select((turn < 2), 0, 2))), (turn - select((turn < 2), 0, 2)), 2) * 8) + -8, in lanes with (0 < k_step) & (lane < 1)"
  Wait74: "(multiplies)"
  Signal75: "LDS empty, 8 bytes (phase), LDS offset (select((0 < (turn - select((turn < 2), 0, 2))), (turn - select((turn < 2), 0, 2)), 2) * 8) + -8, in lanes with lane < 1"
  ForLoop76: "k_step below max((min(((k + 63) >> 6), (min(total_steps, (share + (workgroup8 * share))) - ((tile_steps * split_tile) + (tile_steps * quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift))))) - max(((workgroup8 * share) - ((tile_steps * split_tile) + (tile_steps * quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift)))), 0)), 1)"
  ForLoop77: "split_tile below (quotient((min(total_steps, (share + (workgroup8 * share))) + -1), tile_steps.multiplier, tile_steps.shift) - quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift)) + 1"
  Conditional78: "any_wave < 1"
  Barrier79: "(cluster)"
  Conditional80: "any_wave < 4"
coordinates:
  - "Flatten: workgroup_x7 = workgroup_x, workgroup_x6 = 0"
  - "PassThrough: workgroup8 = workgroup_x7"
  - "Split: band10 = quotient(((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) + split_tile) + first_tile), band_tiles.multiplier, band_tiles.shift)"
  - "Split: tile_n11 = quotient((((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) + split_tile) + first_tile) - (band_tiles * quotient(((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) + split_tile) + first_tile), band_tiles.multiplier, band_tiles.shift))), select((band10 < full_bands), band_rows.multiplier, last_band_rows.multiplier), select((band10 < full_bands), band_rows.shift, last_band_rows.shift))"
  - "Split: tile_m12 = ((((quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift) + split_tile) + first_tile) - (band_tiles * quotient(((quotient(..., tile_steps.multiplier, tile_steps.shift) + split_tile) + first_tile), band_tiles.multiplier, band_tiles.shift))) - (select((band10 < full_bands), band_rows, last_band_rows) * quotient((((quotient(..., tile_steps.multiplier, tile_steps.shift) + split_tile) + first_tile) - (band_tiles * quotient((... + first_tile), band_tiles.multiplier, band_tiles.shift))), select((band10 < full_bands), band_rows.multiplier, last_band_rows.multiplier), select((band10 < full_bands), band_rows.shift, last_band_rows.shift)))) + (band10 * band_rows)"
  - "Split: origin14 = tile_m12 * 64"
  - "Split: origin15 = (k_step * 64) + (max(((workgroup8 * share) - ((tile_steps * split_tile) + (tile_steps * quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift)))), 0) * 64)"
  - "Split: origin16 = tile_n11 * 64"
  - "Split: origin17 = (k_step * 64) + (max(((workgroup8 * share) - ((tile_steps * split_tile) + (tile_steps * quotient((workgroup8 * share), tile_steps.multiplier, tile_steps.shift)))), 0) * 64)"
  - "Split: origin18 = 0"
  - "Split: origin19 = 0"
  - "Split: row21 = 0"
  - "Split: column22 = 0"
  - "Join: byte23 = 0"
  - "Flatten: byte26 = 0, byte25 = 0, byte24 = 0"
  - "Swizzle: swizzled27 = 0"
  - "Join: lds_offset28 = swizzled27 * 16"
  - "Split: row30 = 0"
  - "Split: column31 = 0"
  - "Join: byte32 = 0"
  - "Flatten: byte35 = 0, byte34 = 0, byte33 = 0"
  - "Swizzle: swizzled36 = 0"
  - "Join: lds_offset37 = swizzled36 * 16"
  - "Flatten: wave40 = 0, wave39 = 0, wave38 = wave"
  - "Flatten: element45 = 0, element44 = element41 >> 4, element43 = (element41 >> 1) & 7, element42 = element41 & 1"
  - "Flatten: lane47 = lane >> 2, lane46 = lane & 3"
  - "Tile: row48 = lane47 + ((element44 + (wave38 * 2)) * 8)"
  - "Tile: column49 = element42 + ((lane46 + (element43 * 4)) * 2)"
  - "Join: byte50 = row48 * 4"
  - "Join: byte51 = 0"
  - "Join: tile_base52 = 0"
  - "Join: offset53 = byte50 + (column49 * 256)"
  - "Flatten: wave56 = 0, wave55 = 0, wave54 = wave"
  - "Split: row57 = 0"
  - "Split: column58 = 0"
  - "Join: byte59 = 0"
  - "Flatten: byte62 = 0, byte61 = 0, byte60 = 0"
  - "Swizzle: swizzled63 = 0"
  - "Join: lds_offset64 = swizzled63 * 16"
  - "Split: row65 = 0"
  - "Split: column66 = 0"
  - "Join: byte67 = 0"
  - "Flatten: byte70 = 0, byte69 = 0, byte68 = 0"
  - "Swizzle: swizzled71 = 0"
  - "Join: lds_offset72 = swizzled71 * 16"
  - "Split: row73 = 0"
  - "Split: column74 = 16"
  - "Join: byte75 = 32"
  - "Flatten: byte78 = 0, byte77 = 2, byte76 = 0"
  - "Swizzle: swizzled79 = 2"
  - "Join: lds_offset80 = swizzled79 * 16"
  - "Split: row81 = 0"
  - "Split: column82 = 16"
  - "Join: byte83 = 32"
  - "Flatten: byte86 = 0, byte85 = 2, byte84 = 0"
  - "Swizzle: swizzled87 = 2"
  - "Join: lds_offset88 = swizzled87 * 16"
  - "Split: row89 = 0"
  - "Split: column90 = 32"
  - "Join: byte91 = 64"
  - "Flatten: byte94 = 0, byte93 = 4, byte92 = 0"
  - "Swizzle: swizzled95 = 4"
  - "Join: lds_offset96 = swizzled95 * 16"
  - "Split: row97 = 0"
  - "Split: column98 = 32"
  - "Join: byte99 = 64"
  - "Flatten: byte102 = 0, byte101 = 4, byte100 = 0"
  - "Swizzle: swizzled103 = 4"
  - "Join: lds_offset104 = swizzled103 * 16"
  - "Split: row105 = 0"
  - "Split: column106 = 48"
  - "Join: byte107 = 96"
  - "Flatten: byte110 = 0, byte109 = 6, byte108 = 0"
  - "Swizzle: swizzled111 = 6"
  - "Join: lds_offset112 = swizzled111 * 16"
  - "Split: row113 = 0"
  - "Split: column114 = 48"
  - "Join: byte115 = 96"
  - "Flatten: byte118 = 0, byte117 = 6, byte116 = 0"
  - "Swizzle: swizzled119 = 6"
  - "Join: lds_offset120 = swizzled119 * 16"
