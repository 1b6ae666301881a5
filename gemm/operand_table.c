#include "gemm/operand_table.h"

#define FIELD(member) {#member, offsetof(HeddleGemm, member)}
#define BY_TYPE(member) ASKED_BY_TYPE, FIELD(member)
#define BY_FLAG(member) ASKED_BY_FLAG, FIELD(member)
#define BY_NUMBER(member) ASKED_BY_NUMBER, FIELD(member)
#define BY_BLOCKS(member) ASKED_BY_BLOCKS, FIELD(member)
#define BY_MODE(member) ASKED_BY_MODE, FIELD(member)
#define BY_EPILOGUE(i) ASKED_BY_EPILOGUE, STEPS(ld_input[i], stride_input[i])
#define STEPS(ld_member, stride_member) .ld = FIELD(ld_member), .stride = FIELD(stride_member)

const OperandRow operand_rows[GEMM_OPERAND_COUNT] = {
#define X(id, pointer, name, role, shape, ...) \
    {offsetof(HeddleOperands, pointer),        \
     offsetof(HeddleGemm, alignments.pointer), \
     name,                                     \
     ROLE_##role,                              \
     SHAPE_##shape,                            \
     __VA_ARGS__},
    GEMM_OPERANDS(X)
#undef X
};
