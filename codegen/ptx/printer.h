/* What the files that print PTX share. An operand is its text. */
#pragma once

#include "graph/graph.h"
#include "support/types.h"

typedef enum {
    REGISTER_PREDICATE,
    REGISTER_16,
    REGISTER_32,
    REGISTER_64,
    REGISTER_KINDS
} RegisterKind;

/* Where an expression's value is, for as long as the scope that computed it is open. */
typedef struct {
    const char *operand;
    uint32_t scope;
} Computed;

typedef struct {
    Graph *graph;
    ExprPool *pool;
    const Bodies *bodies;
    Text text;
    uint32_t registers[REGISTER_KINDS], labels;

    Vec(Computed) computed; /* by expression */
    Vec(bool) open_scopes;
    uint32_t scope, element_scope;
    /* While an innermost loop is printed: what comes before it, and the loop's VARIES_BY bit. */
    struct {
        Text text;
        uint32_t scope;
        unsigned loop;
    } outside;
    const char *operands[MAX_OPERANDS]; /* of the Assign's element at hand */

    NodeList body, outer_body; /* the one being printed, and that around it */
    bool in_one_lane;
    bool needs_proxy_fence; /* at the next Barrier */
} Printer;

/* ---- printer.c ---- */

void ptx_emit(Printer *printer, const char *format, ...) PRINTF_LIKE(2);
#define ptx_text(printer, ...) arena_printf(&(printer)->graph->arena, __VA_ARGS__)
const char *ptx_register(Printer *printer, RegisterKind kind);
/* Prints `opcode result, operands` with a new register as the result, and returns that. */
const char *ptx_compute(Printer *printer, RegisterKind kind, const char *opcode,
                        const char *operands, ...) PRINTF_LIKE(4);
void ptx_declare_registers(const Printer *printer, Text *header);
uint32_t ptx_open_scope(Printer *printer);
/* Between these, instructions go in front of the innermost loop, if they depend on nothing in
 * `varies` that forbids it. The assembler is reluctant to move uniform work there by itself. The
 * first returns what the second takes. */
unsigned ptx_begin_hoisting(Printer *printer, unsigned varies);
void ptx_end_hoisting(Printer *printer, unsigned loop);

/* ---- expressions.c ---- */

/* A register or a constant. Nothing is computed twice where the first result still stands. */
const char *ptx_expr(Printer *printer, ExprId id);
/* What goes before an instruction that runs only if the condition holds; none always does. */
const char *ptx_guard(Printer *printer, ExprId condition);
/* "register+constant", for the inside of brackets. */
const char *ptx_lds_address(Printer *printer, ExprId offset);

/* ---- values.c: each element has a register, of 16 bits if it is that wide and else of 32 ---- */

const char *ptx_element(Printer *printer, Slice slice, int number);
static inline int ptx_register_bits(HeddleType type) {
    return type_bits(type) < 16 ? 32 : type_bits(type);
}
void ptx_declare_values(const Graph *graph, Text *header);
/* Between a 32-bit register and the elements from `first` that fill it. */
const char *ptx_pack(Printer *printer, Slice slice, int first);
void ptx_unpack(Printer *printer, Slice slice, int first, const char *word);
void ptx_assign(Printer *printer, const Operation *assign);
void ptx_shuffle(Printer *printer, const Operation *shuffle);

/* ---- widening.c ---- */

/* Of eight 16-bit factors, a wave's own instruction has two in a register that are so far apart.
 * Their nibbles lie alike in the halves of a word. */
enum { PAIRED_APART = 4 };

/* Of a LoadLDS whose lanes all read the same 16 bytes. */
void ptx_read_broadcast(Printer *printer, Slice codes, const char *address);
/* An element of i4, f4 or E8M0, as a formula sees it. */
const char *ptx_widen_code(Printer *printer, HeddleType type, const char *element);
/* False, having done nothing, for any Assign but one that widens nibbles by pairs. */
bool ptx_widen_pairs(Printer *printer, const Operation *assign);

/* ---- memory.c: loads and stores by lanes ---- */

void ptx_access_memory(Printer *printer, OpKind kind, const Operation *operation);
void ptx_access_lds(Printer *printer, const Operation *operation);
/* Of a Wait for LDS, by its Carried edges. */
void ptx_wait_for_copies(Printer *printer, NodeId wait);

/* ---- asynchronous.c ---- */

/* A predicate that holds in one lane of the wave, if the condition does; none always does. */
const char *ptx_elect(Printer *printer, ExprId condition);
/* Of a place in the LDS of the cluster's workgroup with this rank. */
const char *ptx_cluster_address(Printer *printer, ExprId offset, const char *rank);
void ptx_tma_copy(Printer *printer, OpKind kind, const Operation *copy);
/* An unbroken run of Multiplies, which are waited for together. */
void ptx_multiplies(Printer *printer, const NodeId *run, int count);
void ptx_wait(Printer *printer, NodeId node);
void ptx_signal(Printer *printer, const Sync *signal);
void ptx_barrier(Printer *printer, const Sync *barrier);
