/* What the heddle_build_* calls share. They check what a caller gives them and pass it on to
 * graph/builder.h; how the operations fit together is left to the verifier. */
#pragma once

#include "graph/builder.h"
#include "heddle/graph.h"

enum { MAX_OPERATIONS = 1024 };

typedef Vec(const char *) Names;

struct HeddleBuilder {
    Graph *graph;
    Builder program;
    HeddleStatus status;
    char message[512];
    const char *call; /* the one under way */
    jmp_buf escape;
    Vec(ExprId) numbers;   /* by handle, less 1 */
    Vec(uint32_t) weights; /* by expression */
    /* The names of the pointers that are stored through, and that indices are read through. */
    Names stored, indexing;
    /* Of the open K loop. */
    ExprId k, k_origin;
    int k_step, k_depth;
};

bool builder_enter(HeddleBuilder *builder, const char *call);
void builder_remember_failure(HeddleBuilder *builder, HeddleStatus status);

/* Opens a call as arena_run would, were the rest of it a job: a failure, now or earlier, returns
 * what follows `builder`. */
#define BUILD_OR_RETURN(builder, ...)                                 \
    do {                                                              \
        if (!builder_enter(builder, __func__))                        \
            return __VA_ARGS__;                                       \
        int escaped = _setjmp((builder)->escape);                     \
        if (escaped) {                                                \
            builder_remember_failure(builder, (HeddleStatus)escaped); \
            return __VA_ARGS__;                                       \
        }                                                             \
    } while (0)

#define misuse(builder, ...) graph_fail((builder)->graph, HEDDLE_INVALID, __VA_ARGS__)
#define unsupported(builder, ...) graph_fail((builder)->graph, HEDDLE_UNSUPPORTED, __VA_ARGS__)

/* Each of these checks a handle; `what` names it in messages. A number may mention the elements of
 * values, as operands numbered by value. An index does not, and is an integer of at least `min`. */
ValueId value_of_handle(HeddleBuilder *builder, HeddleValue value);
/* A broadcast is first spread over a new value. */
ValueId whole_value_of_handle(HeddleBuilder *builder, HeddleValue handle);
ExprId number_of_handle(HeddleBuilder *builder, HeddleExpr expr, const char *what);
ExprId index_of_handle(HeddleBuilder *builder, HeddleExpr expr, const char *what, int64_t min);
ExprId condition_of_handle(HeddleBuilder *builder, HeddleExpr expr);
ExprId pointer_of_handle(HeddleBuilder *builder, HeddleExpr expr);

/* Fails if the expression has grown too large. */
HeddleExpr number_handle(HeddleBuilder *builder, ExprId expr);
/* A pointer to int32_t that the kernel must not write. */
ExprId indices_of_handle(HeddleBuilder *builder, HeddleExpr expr);

HeddleStatus check_identifier(const char *name);
/* A type whose single elements a kernel can load, compute with and store. */
void check_value_type(HeddleBuilder *builder, HeddleType type);
static inline bool is_small_float(HeddleType type) {
    return type >= HEDDLE_F8 && type <= HEDDLE_F4;
}
void check_scale_types(HeddleBuilder *builder, HeddleType scale, HeddleType operand);
void check_scale(HeddleBuilder *builder, ValueId scales, ValueId scaled);
void check_tile_size(HeddleBuilder *builder, const int32_t size[2]);
void check_axis(HeddleBuilder *builder, int axis);
/* Whether the operation is one on quantised data, whose types this has then checked. */
bool check_quantised(Graph *graph, NodeId node);
/* Holds a program from a file, or one that a caller has changed, to what these calls ensure. */
void check_program(Graph *graph);
/* How many steps cover k. */
ExprId count_steps(ExprPool *pool, ExprId k, int step);
