/* What the parts of instruction selection share. */
#pragma once

#include "codegen/amdgpu/program.h"

/* A result is known for as long as the scope that computed it is open. */
typedef struct {
    Operand low, high; /* `high` only of a 64-bit integer */
    uint32_t scope;
} Known;

/* AS_RUN is of a load: with the entries that follow it. */
typedef enum { AS_COMPUTED, AS_VGPR, AS_SGPR, AS_TWO_VGPRS, AS_RUN, FORM_COUNT } Form;

/* Where instructions go. */
typedef struct {
    uint32_t block, scope;
    uint32_t body_scope; /* stays open to the end of the body, whatever the pressure */
} InsertionPoint;

typedef struct {
    ExprId base, limit;
    Known known;
} Descriptor;

/* Register d holds (counter + d) % stages * bytes. */
typedef struct {
    Operand registers;
    int64_t bytes;
} StageRing;

enum { ARGUMENT_GROUP_DWORDS = 8, MAX_ARGUMENT_GROUPS = 128 };

typedef struct {
    Program *program;
    Graph *graph;
    ExprPool *pool;
    Arena *arena;
    InsertionPoint at;
    NodeId node;
    bool effect;

    /* In an innermost loop: what its counter varies, and where the rest is computed instead. */
    unsigned loop_varies;
    InsertionPoint before_loop;
    int held_descriptors;
    ExprId counter;
    uint32_t loop_block; /* its first */
    StageRing ring;

    Vec(bool) open_scopes;
    uint32_t kept_instructions; /* that made the values kept in a body_scope */
    Vec(struct KnownForms { Known form[FORM_COUNT]; }) known; /* by expression */
    Vec(Descriptor) descriptors;
    Known argument_groups[MAX_ARGUMENT_GROUPS];
    Operand argument_pointer, preloaded, thread, m0;
    Operand *dims; /* the registers of workgroup ids, loop counters and scalars, by dimension */

    FragmentIndex index;
    Operand *fragments;
    uint8_t *fragment_files;

    /* In an Assign. What holds for all its elements lives in the outer of the two scopes. */
    const Operation *assign;
    int element;
    uint32_t assign_scope, element_scope;
} InstructionSelector;

static const Operand NO_OPERAND = {0};

/* emit.c: registers and single instructions, with their operands made legal. */
Operand new_registers(InstructionSelector *isel, RegisterFile file, int count);
Operand or_new_vgprs(InstructionSelector *isel, Operand result, ScalarType type);
Operand fixed_registers(InstructionSelector *isel, RegisterFile file, int number, int count);
Operand constant(uint32_t bits);
bool is_literal(Operand operand);
Operand part_of(Operand operand, int first, int count);
bool is_vector(const InstructionSelector *isel, Operand operand);
RegisterFile file_of(const InstructionSelector *isel, Operand operand);
uint32_t open_scope(InstructionSelector *isel);
void close_scope(InstructionSelector *isel, uint32_t scope);
bool still_known(const InstructionSelector *isel, const Known *known);
/* The pointer lasts until the next instruction. */
Instruction *emit(InstructionSelector *isel, Opcode opcode, Operand result, Operand a, Operand b,
                  Operand c);
/* These return their result. Where that is none, it is one new register. */
Operand emit_scalar(InstructionSelector *isel, Opcode opcode, Operand result, Operand a, Operand b);
Operand emit_vector(InstructionSelector *isel, Opcode opcode, Operand result, Operand a, Operand b,
                    Operand c);
void emit_move(InstructionSelector *isel, Operand to, Operand from);
Operand in_vgprs(InstructionSelector *isel, Operand operand, int count);

/* select_expr.c. A condition is a mask of lanes. */
Operand evaluate(InstructionSelector *isel, ExprId expr, Form form);
void evaluate_into(InstructionSelector *isel, ExprId expr, Operand result);
/* One node, whose operands are looked up. `result` is a wish: the value may come back elsewhere. */
Known compute(InstructionSelector *isel, ExprId expr, Operand result);
/* Says where a value of the element at hand is. */
void declare_known(InstructionSelector *isel, ExprId expr, Operand value);
Known look_up(InstructionSelector *isel, ExprId expr, Form form);
/* As computed; none gives none. */
Operand value_of(InstructionSelector *isel, ExprId expr);

/* select_integer.c and select_float.c. The compute functions write one node, into `result` if they
 * can and it is not none, and return where it is. */
Operand emit_integer(InstructionSelector *isel, ExprOp op, Operand result, Operand a, Operand b);
Operand emit_shift_right(InstructionSelector *isel, Operand result, Operand a, Operand shift);
Known halves(Operand pair);
Operand as_pair(InstructionSelector *isel, Known value);
/* Sets SCC if the condition holds for any lane. */
void evaluate_to_scc(InstructionSelector *isel, ExprId condition);
Operand compute_integer(InstructionSelector *isel, ExprId expr, const Expr *node, Operand result);
Known compute_wide(InstructionSelector *isel, const Expr *node, Operand result);
Operand compute_select(InstructionSelector *isel, const Expr *node, Operand result);
/* What the instruction reads for that source: under an absolute value, if it can take one itself.
 */
ExprId modified_source(const ExprPool *pool, const Expr *node, int source);
Operand compute_float(InstructionSelector *isel, const Expr *node, Operand result);
Operand compute_conversion(InstructionSelector *isel, const Expr *node, Operand result);

/* select_assign.c */
void choose_register_files(InstructionSelector *isel, const Bodies *bodies);
/* The registers that hold a slice, and where in the first it starts. */
Operand slice_registers(InstructionSelector *isel, Slice slice, int *first_bit);
Operand read_operand_element(InstructionSelector *isel, int number, Operand result);
void start_element(InstructionSelector *isel, int element);
void select_assign(InstructionSelector *isel, const Operation *assign);

/* select_packed.c: a formula for several elements at once, two to an f32 instruction. */
enum { PACKED_GROUP = 4, MAX_PACKED_NODES = 96 };
typedef struct {
    ExprId
        nodes[MAX_PACKED_NODES]; /* those that differ between elements, each after its operands */
    int count;
} PackedFormula;
/* False if it would gain nothing. */
bool plan_packed_formula(InstructionSelector *isel, ExprId expr, PackedFormula *formula);
/* For PACKED_GROUP elements from `first` on. `results` has wishes, and gets where the values are.
 */
void evaluate_packed(InstructionSelector *isel, const PackedFormula *formula, int first,
                     Operand results[PACKED_GROUP]);

/* select_widening.c. The first is false, and does nothing, for any other Assign. */
bool select_widening(InstructionSelector *isel, const Operation *assign);
/* An element of i4, f4 or E8M0, as a formula sees it. */
Operand widen_code(InstructionSelector *isel, HeddleType type, Operand held, int bit);
/* To one E8M0, or to pairs of f4. */
void narrow_codes(InstructionSelector *isel, HeddleType type, Operand result, const Operand *parts,
                  int count);

/* select_memory.c */
Operand select_index_load(InstructionSelector *isel, const Expr *load);
Operand load_index_run(InstructionSelector *isel, const Expr *load);
void select_shuffle(InstructionSelector *isel, const Operation *shuffle);
void select_access(InstructionSelector *isel, OpKind kind, const Operation *operation);
