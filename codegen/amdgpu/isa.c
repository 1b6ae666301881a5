#include "codegen/amdgpu/isa.h"

const OpcodeInfo opcodes[OPCODE_COUNT] = {{"", UNIT_CONTROL, 0},
#define X(mnemonic, unit, flags) {#mnemonic, UNIT_##unit, flags},
                                          GFX950_OPS(X)
#undef X
};

Opcode sized_opcode(Route route, bool stores, int bytes) {
    static const Opcode by_bytes[][2][17] = {
#define SIZES_OF(one, two, four, eight, twelve, sixteen) \
    {[1] = one, [2] = two, [4] = four, [8] = eight, [12] = twelve, [16] = sixteen}
        [VIA_BUFFER] = {SIZES_OF(buffer_load_ubyte, buffer_load_ushort, buffer_load_dword,
                                 buffer_load_dwordx2, buffer_load_dwordx3, buffer_load_dwordx4),
                        SIZES_OF(buffer_store_byte, buffer_store_short, buffer_store_dword,
                                 buffer_store_dwordx2, buffer_store_dwordx3, buffer_store_dwordx4)},
        [VIA_FLAT] = {SIZES_OF(global_load_ubyte, global_load_ushort, global_load_dword,
                               global_load_dwordx2, global_load_dwordx3, global_load_dwordx4),
                      SIZES_OF(global_store_byte, global_store_short, global_store_dword,
                               global_store_dwordx2, global_store_dwordx3, global_store_dwordx4)},
        [VIA_LDS] = {
            SIZES_OF(ds_read_u8, ds_read_u16, ds_read_b32, ds_read_b64, ds_read_b96, ds_read_b128),
            SIZES_OF(ds_write_b8, ds_write_b16, ds_write_b32, ds_write_b64, ds_write_b96,
                     ds_write_b128)}};
#undef SIZES_OF
    return by_bytes[route][stores][bytes];
}
