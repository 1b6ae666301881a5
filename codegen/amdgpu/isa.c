#include "codegen/amdgpu/isa.h"

const OpcodeInfo opcodes[OPCODE_COUNT] = {{"", UNIT_CONTROL, 0},
#define X(mnemonic, unit, flags) {#mnemonic, UNIT_##unit, flags},
                                          GFX950_OPS(X)
#undef X
};
