/* A kernel's frame and its control flow. */
#include "codegen/ptx/printer.h"
#include "codegen/ptx/ptx.h"

#include "support/integers.h"

#include <stdlib.h>
#include <string.h>

static void print_body(Printer *printer, NodeList body);

static void print_loop(Printer *printer, NodeId node) {
    Loop loop = operation_at(printer->graph, node)->loop;
    const char *count = ptx_expr(printer, loop.count);
    uint32_t label = printer->labels++, counter = loop.counter.index, turn = loop.ring.index;
    ptx_emit(printer, "mov.b32 %%index%u, 0", counter);
    bool hoists = !holds_loop(printer->graph, printer->bodies, node);
    if (hoists) {
        printer->outside.text = printer->text;
        printer->outside.scope = printer->scope;
        printer->outside.loop =
            expr_at(printer->pool, index_of(printer->graph, loop.counter))->varies;
        printer->text = (Text){.arena = printer->text.arena};
    }
    text_printf(&printer->text, "$loop%u:\n\t.pragma \"nounroll\";\n", label);
    print_body(printer, printer->bodies[node.index].body);
    if (hoists) {
        text_append(&printer->outside.text, printer->text.chars.at, printer->text.chars.count);
        printer->text = printer->outside.text;
        printer->outside.loop = 0;
    }
    if (turn) {
        const char *next = ptx_compute(printer, REGISTER_32, "add.s32", "%%index%u, 1", turn);
        const char *wraps = ptx_compute(printer, REGISTER_PREDICATE, "setp.eq.s32", "%s, %d", next,
                                        (int)dim_at(&printer->graph->coordinates, loop.ring)->size);
        ptx_emit(printer, "selp.b32 %%index%u, 0, %s, %s", turn, next, wraps);
        ptx_emit(printer, "@%s xor.b32 %%index%u, %%index%u, 1", wraps, loop.lap.index,
                 loop.lap.index);
    }
    ptx_emit(printer, "add.s32 %%index%u, %%index%u, 1", counter, counter);
    ptx_emit(
        printer, "@%s bra.uni $loop%u",
        ptx_compute(printer, REGISTER_PREDICATE, "setp.lt.s32", "%%index%u, %s", counter, count),
        label);
}

/* Lanes branch one by one, which a body that guards its own accesses cannot tell. */
static void print_conditional(Printer *printer, NodeId node) {
    const Operation *operation = operation_at(printer->graph, node);
    ExprId condition = operation->conditional.condition;
    bool one_lane = operation->conditional.one_lane, was_one_lane = printer->in_one_lane;
    const char *branch =
        one_lane || expr_at(printer->pool, condition)->varies & VARIES_BY_LANE ? "bra" : "bra.uni";
    const char *holds;
    if (condition.index) {
        holds = (one_lane ? ptx_elect : ptx_expr)(printer, condition);
    } else {
        holds = ptx_compute(printer, REGISTER_PREDICATE, "setp.gt.s32", "%s, 0",
                            ptx_element(printer, operation->operands[0], 0));
        holds = ptx_compute(printer, REGISTER_PREDICATE, "vote.sync.any.pred", "%s, -1", holds);
    }
    uint32_t label = printer->labels++;
    ptx_emit(printer, "@!%s %s $else%u", holds, branch, label);
    printer->in_one_lane |= one_lane;
    print_body(printer, printer->bodies[node.index].body);
    printer->in_one_lane = was_one_lane;
    ptx_emit(printer, "%s $end%u", branch, label);
    text_printf(&printer->text, "$else%u:\n", label);
    print_body(printer, printer->bodies[node.index].otherwise);
    text_printf(&printer->text, "$end%u:\n", label);
}

static void print_operation(Printer *printer, NodeId node) {
    const Operation *operation = operation_at(printer->graph, node);
    OpKind kind = kind_of(printer->graph, node);
    switch (kind) {
    case OP_FOR_LOOP: print_loop(printer, node); break;
    case OP_CONDITIONAL: print_conditional(printer, node); break;
    case OP_LOAD_TILED:
    case OP_STORE_TILED:
    case OP_ATOMIC_ADD:
    case OP_ATOMIC_MAX:
    case OP_COPY_TO_LDS: ptx_access_memory(printer, kind, operation); break;
    case OP_LOAD_LDS:
    case OP_STORE_LDS: ptx_access_lds(printer, operation); break;
    case OP_TMA_LOAD:
    case OP_TMA_STORE:
    case OP_TMA_PREFETCH: ptx_tma_copy(printer, kind, operation); break;
    case OP_ASSIGN: ptx_assign(printer, operation); break;
    case OP_SHUFFLE: ptx_shuffle(printer, operation); break;
    case OP_READ_SCALAR:
        /* The shuffle tells the assembler that lanes agree. */
        ptx_emit(printer, "shfl.sync.idx.b32 %%index%u, %s, 0, 31, -1", operation->scalar.dim.index,
                 ptx_element(printer, operation->operands[0], 0));
        break;
    case OP_WAIT: ptx_wait(printer, node); break;
    case OP_SIGNAL: ptx_signal(printer, &operation->sync); break;
    case OP_BARRIER: ptx_barrier(printer, &operation->sync); break;
    default: break;
    }
}

static void print_body(Printer *printer, NodeList body) {
    uint32_t outer = printer->scope;
    NodeList outer_body = printer->outer_body;
    printer->scope = ptx_open_scope(printer);
    printer->outer_body = printer->body;
    printer->body = body;
    for (uint32_t first = 0, end; first < body.count; first = MAX(end, first + 1)) {
        for (end = first; end < body.count && kind_of(printer->graph, body.at[end]) == OP_MULTIPLY;)
            end++;
        if (end > first)
            ptx_multiplies(printer, &body.at[first], (int)(end - first));
        else
            print_operation(printer, body.at[first]);
    }
    printer->body = printer->outer_body;
    printer->outer_body = outer_body;
    printer->open_scopes.at[printer->scope] = false;
    printer->scope = outer;
}

/* The shuffle tells the assembler that all lanes have one wave index. LDS addresses of a cluster
 * hold the workgroup's rank in their high bits, which descriptors leave out. */
static void print_prologue(Printer *printer) {
    Graph *graph = printer->graph;
    text_add(
        &printer->text,
        "\t.reg .b32 %wave, %lane, %lds, %lds_units;\n\t.reg .b64 %arguments, %evict_first;\n");
    const char *thread = ptx_compute(printer, REGISTER_32, "mov.u32", "%%tid.x");
    ptx_emit(printer, "and.b32 %%lane, %s, 31", thread);
    ptx_emit(printer, "shfl.sync.idx.b32 %%wave, %s, 0, 31, -1",
             ptx_compute(printer, REGISTER_32, "shr.u32", "%s, 5", thread));
    ptx_emit(printer, "mov.u32 %%lds, lds");
    ptx_emit(printer, "bfe.u32 %%lds_units, %%lds, 4, 14");
    ptx_emit(printer, "cvta.param.u64 %%arguments, arguments");
    ptx_emit(printer, "createpolicy.fractional.L2::evict_first.b64 %%evict_first, 1.0");
    for (uint32_t i = 1; i < graph->coordinates.dims.count; i++) {
        DimKind kind = graph->coordinates.dims.at[i].kind;
        if (kind != DIM_LOOP && kind != DIM_RING && kind != DIM_SCALAR)
            continue;
        ptx_emit(printer, ".reg .b32 %%index%u", i);
        ptx_emit(printer, "mov.b32 %%index%u, 0", i);
    }
    const char *first = ptx_compute(printer, REGISTER_PREDICATE, "setp.eq.s32", "%%wave, 1");
    VEC_EACH (tile, graph->tiles)
        if (tile->tensor.map_offset)
            ptx_emit(printer, "@%s prefetch.tensormap [%%arguments+%d]", first,
                     tile->tensor.map_offset);
}

/* A workgroup that was planned to be alone on its CU takes too much for a second to fit. */
static uint32_t lds_to_ask_for(const Graph *graph) {
    bool is_alone = graph->producer_waves && graph->resident == 1;
    return MAX(graph->lds_bytes, is_alone ? (uint32_t)graph->target->lds_bytes / 2 : 0);
}

static const char LDS_DECLARATION[] = ".extern .shared .align 1024 .b8 lds[]; // ";

uint32_t ptx_lds_bytes(const void *text, size_t size) {
    const char *at = memmem(text, size, LDS_DECLARATION, sizeof LDS_DECLARATION - 1);
    bool has_number = at && memchr(at, '\n', size - (size_t)(at - (const char *)text));
    return has_number ? (uint32_t)strtoul(at + sizeof LDS_DECLARATION - 1, NULL, 10) : 0;
}

static void print_signature(const Graph *graph, Text *text) {
    int argument_bytes = MAX((int)graph->argument_bytes, 4);
    VEC_EACH (tile, graph->tiles)
        if (tile->tensor.map_offset)
            argument_bytes = MAX(argument_bytes, tile->tensor.map_offset + TENSOR_MAP_BYTES);
    text_printf(text, ".version 8.1\n.target %s\n.address_size 64\n\n", graph->target->name);
    text_printf(text, "%s%u bytes\n\n", LDS_DECLARATION, lds_to_ask_for(graph));
    text_printf(text, ".visible .entry %s(.param .align 64 .b8 arguments[%d])\n", graph->name,
                argument_bytes);
    text_printf(text, ".reqntid %d\n.minnctapersm %d\n", graph_block_threads(graph),
                graph->resident);
    if (graph->lends_registers)
        text_printf(
            text, ".maxnreg %d\n",
            equal_registers(graph->target, graph_block_threads(graph) / graph->target->lanes));
    if (graph->cluster > 1)
        text_printf(text, ".reqnctapercluster %d\n", graph->cluster);
}

void ptx_generate(Graph *graph, Text *text) {
    Printer printer = {graph, &graph->exprs, graph_bodies(graph), .text.arena = &graph->arena};
    print_prologue(&printer);
    print_body(&printer, printer.bodies[graph->kernel.index].body);
    ptx_emit(&printer, "ret");

    print_signature(graph, text);
    text_add(text, "{\n");
    ptx_declare_registers(&printer, text);
    ptx_declare_values(graph, text);
    text_append(text, printer.text.chars.at, printer.text.chars.count);
    text_add(text, "}\n");
}
