/* What runs beside the waves, on TMA and the tensor cores, and the ways to wait for it.
 */
#include "codegen/ptx/printer.h"

#include "support/integers.h"
#include "support/types.h"

const char *ptx_elect(Printer *printer, ExprId condition) {
    const char *elected = ptx_register(printer, REGISTER_PREDICATE);
    ptx_emit(printer, "elect.sync _|%s, -1", elected);
    if (condition.index)
        elected = ptx_compute(printer, REGISTER_PREDICATE, "and.pred", "%s, %s", elected,
                              ptx_expr(printer, condition));
    return elected;
}

const char *ptx_cluster_address(Printer *printer, ExprId offset, const char *rank) {
    const char *own =
        ptx_compute(printer, REGISTER_32, "add.s32", "%%lds, %s", ptx_expr(printer, offset));
    return ptx_compute(printer, REGISTER_32, "mapa.shared::cluster.u32", "%s, %s", own, rank);
}

/* The guard of what a wave does once. */
static const char *one_lane(Printer *printer, ExprId condition) {
    return printer->in_one_lane ? ptx_guard(printer, condition)
                                : ptx_text(printer, "@%s ", ptx_elect(printer, condition));
}

static int map_rank(const Printer *printer, const Operation *copy) {
    const ExprId *origin = tile_at(printer->graph, copy->tile)->tensor.map_origin;
    return origin[0].index || origin[1].index ? 4 : 3;
}

static const char *tma_operand(Printer *printer, const Operation *copy) {
    const char *corner[3];
    for (int i = 0; i < 3; i++)
        corner[i] = ptx_expr(printer, copy->tma.corner[i]);
    ExprId offset = expr_convert(printer->pool, SCALAR_I64, copy->tma.map);
    unsigned loop = ptx_begin_hoisting(printer, expr_at(printer->pool, offset)->varies);
    const char *map =
        ptx_compute(printer, REGISTER_64, "add.s64", "%%arguments, %s", ptx_expr(printer, offset));
    ptx_end_hoisting(printer, loop);
    return ptx_text(printer, "[%s, {%s, %s, %s%s}]", map, corner[0], corner[1], corner[2],
                    map_rank(printer, copy) > 3 ? ptx_text(printer, ", %d", WRAPPING_INDEX) : "");
}

/* What no other workgroup will read should be the first to leave the L2 cache. The rest gets no
 * policy at all: even the one called normal slows down workgroups that read the same lines. */
static void copy_in(Printer *printer, const Operation *copy, const char *tma_tile) {
    const Tile *tile = tile_at(printer->graph, copy->tile);
    bool is_shared = copy->tma.receivers.index;
    const char *lds = ptx_lds_address(printer, copy->tma.lds_offset);
    const char *mbarrier = ptx_lds_address(printer, copy->tma.mbarrier_offset);
    const char *receivers = is_shared
                                ? ptx_text(printer, ", %s",
                                           ptx_compute(printer, REGISTER_16, "cvt.u16.u32", "%s",
                                                       ptx_expr(printer, copy->tma.receivers)))
                                : "";
    bool streams = tensor_is_read_once(printer->graph, &tile->tensor);
    ptx_emit(printer,
             "%scp.async.bulk.tensor.%dd.shared::cluster.global.mbarrier::complete_tx::bytes%s%s "
             "[%s], %s, [%s]%s%s",
             one_lane(printer, copy->tma.active), map_rank(printer, copy),
             is_shared ? ".multicast::cluster" : "", streams ? ".L2::cache_hint" : "", lds,
             tma_tile, mbarrier, receivers, streams ? ", %evict_first" : "");
}

void ptx_tma_copy(Printer *printer, OpKind kind, const Operation *copy) {
    const char *tma_tile = tma_operand(printer, copy);
    if (kind == OP_TMA_LOAD) {
        copy_in(printer, copy, tma_tile);
    } else if (kind == OP_TMA_PREFETCH) {
        ptx_emit(printer, "%scp.async.bulk.prefetch.tensor.%dd.L2.global %s",
                 one_lane(printer, copy->tma.active), map_rank(printer, copy), tma_tile);
    } else {
        const char *lds = ptx_lds_address(printer, copy->tma.lds_offset);
        ptx_emit(printer, "%scp.async.bulk.tensor.%dd.global.shared::cta.bulk_group %s, [%s]",
                 one_lane(printer, copy->tma.active), map_rank(printer, copy), tma_tile, lds);
        ptx_emit(printer, "cp.async.bulk.commit_group");
    }
}

/* The PTX ISA's matrix descriptor, which counts in units of 16 bytes: the start, the distance
 * between panels, that between blocks of eight rows, and the 128-byte swizzle. */
static const char *descriptor(Printer *printer, BufferId id, ExprId offset) {
    const Buffer *buffer = buffer_at(printer->graph, id);
    int row_units = printer->graph->target->tma_row_bytes / 16;
    ExprParts parts = expr_split(printer->pool, offset, 0);
    const char *start = "%lds_units";
    if (parts.fixed.index)
        start = ptx_compute(printer, REGISTER_32, "add.s32", "%s, %s", start,
                            ptx_expr(printer, expr_over(printer->pool, parts.fixed, 16)));
    const char *low = ptx_compute(printer, REGISTER_32, "add.s32", "%s, %d", start,
                                  (int)(parts.constant / 16) + (buffer->rows * row_units << 16));
    return ptx_compute(printer, REGISTER_64, "mov.b64", "{%s, %d}", low, 8 * row_units | 1 << 30);
}

static const char *operand_type(HeddleType type) {
    switch (type) {
    case HEDDLE_F8: return "e4m3";
    case HEDDLE_BF8: return "e5m2";
    case HEDDLE_I8: return "s8";
    case HEDDLE_F32: return "tf32";
    default: return type_name(type);
    }
}

/* The instruction takes a lane's two rows in turn, a register's worth of columns at a time. */
static const char *registers_of_a(Printer *printer, const Operation *multiply) {
    const char *words[4];
    Slice rows[] = {multiply->operands[MULTIPLY_A], multiply->operands[MULTIPLY_A_SECOND_ROW]};
    for (int i = 0; i < 4; i++)
        words[i] = ptx_pack(printer, rows[i % 2], i / 2 * rows[0].count / 2);
    return ptx_text(printer, "{%s, %s, %s, %s}", words[0], words[1], words[2], words[3]);
}

static void print_for_warpgroup(Printer *printer, const Operation *operation, bool is_first) {
    Graph *graph = printer->graph;
    const Multiply *multiply = &operation->multiply;
    MatrixShape shape = multiply_shape(graph, operation);
    const int sides[] = {graph_row_axis(graph), !graph_row_axis(graph)};
    bool a_in_lds = multiply->buffers[0].index;
    const char *a = a_in_lds ? NULL : registers_of_a(printer, operation);
    if (is_first || !a_in_lds)
        ptx_emit(printer, "wgmma.fence.sync.aligned");
    if (a_in_lds)
        a = descriptor(printer, multiply->buffers[sides[0]], multiply->lds_offsets[sides[0]]);
    const char *b =
        descriptor(printer, multiply->buffers[sides[1]], multiply->lds_offsets[sides[1]]);
    int count = 2 * operation->result.count;
    text_printf(&printer->text, "\twgmma.mma_async.sync.aligned.m%dn%dk%d.%s.%s.%s {", shape.rows,
                2 * count, shape.k, shape.result == HEDDLE_I32 ? "s32" : "f32",
                operand_type(multiply_type(graph, operation, sides[0])),
                operand_type(multiply_type(graph, operation, sides[1])));
    for (int i = 0; i < count; i++) {
        text_add(&printer->text, i ? ", " : "");
        text_add(&printer->text,
                 ptx_element(printer, i / 2 % 2 ? multiply->second_row : operation->result,
                             i / 4 * 2 + i % 2));
    }
    text_printf(&printer->text, "}, %s, %s, %d%s", a, b, !multiply->overwrites,
                shape.result == HEDDLE_I32 ? "" : ", 1, 1");
    for (int i = !a_in_lds; !shape.needs_k_inner && i < 2; i++)
        text_printf(&printer->text, ", %d", !buffer_at(graph, multiply->buffers[sides[i]])->inner);
    text_add(&printer->text, ";\n");
}

/* The f64 that an instruction takes of a row, or else its register number `word` of four. */
static const char *wave_factor(Printer *printer, Slice factor, int word) {
    const char *element = ptx_element(printer, factor, word);
    switch (value_at(printer->graph, factor.value)->type) {
    case HEDDLE_F64: return element;
    case HEDDLE_F32: return ptx_compute(printer, REGISTER_64, "cvt.f64.f32", "%s", element);
    default:
        return ptx_compute(printer, REGISTER_32, "mov.b32", "{%s, %s}", element,
                           ptx_element(printer, factor, word + PAIRED_APART));
    }
}

static void print_for_wave(Printer *printer, const Operation *operation) {
    MatrixShape shape = multiply_shape(printer->graph, operation);
    const char *sums = "", *type = type_name(multiply_type(printer->graph, operation, 0));
    for (int i = 0; i < 4; i++) {
        const char *sum =
            ptx_element(printer, i < 2 ? operation->result : operation->multiply.second_row, i % 2);
        if (operation->multiply.overwrites)
            ptx_emit(printer, "mov.b%d %s, 0", type_bits(shape.result), sum);
        sums = ptx_text(printer, "%s%s%s", sums, i ? ", " : "", sum);
    }
    int words = shape.steps; /* of each row, in one instruction */
    for (int first = 0; first < shape.steps * words; first += words) {
        const char *a = "", *b = "";
        for (int word = first; word < first + words; word++) {
            const char *comma = word > first ? ", " : "";
            const char *upper = wave_factor(printer, operation->operands[MULTIPLY_A], word);
            a = ptx_text(printer, "%s%s%s, %s", a, comma, upper,
                         wave_factor(printer, operation->operands[MULTIPLY_A_SECOND_ROW], word));
            b = ptx_text(printer, "%s%s%s", b, comma,
                         wave_factor(printer, operation->operands[MULTIPLY_B], word));
        }
        const char *form = shape.result == HEDDLE_F64
                               ? "k4.row.col.f64.f64.f64.f64"
                               : ptx_text(printer, "k16.row.col.f32.%s.%s.f32", type, type);
        ptx_emit(printer, "mma.sync.aligned.m16n8%s {%s}, {%s}, {%s}, {%s}", form, sums, a, b,
                 sums);
    }
}

void ptx_multiplies(Printer *printer, const NodeId *run, int count) {
    bool by_waves = multiply_shape(printer->graph, operation_at(printer->graph, run[0])).by_waves;
    for (int i = 0; i < count; i++) {
        const Operation *multiply = operation_at(printer->graph, run[i]);
        if (by_waves)
            print_for_wave(printer, multiply);
        else
            print_for_warpgroup(printer, multiply, i == 0);
    }
    if (!by_waves)
        ptx_emit(printer, "wgmma.commit_group.sync.aligned");
}

static void wait_for_phase(Printer *printer, const Sync *wait) {
    const char *mbarrier = ptx_lds_address(printer, wait->lds_offset),
               *phase = ptx_expr(printer, wait->value);
    uint32_t label = printer->labels++;
    text_printf(&printer->text, "$wait%u:\n", label);
    const char *over =
        ptx_compute(printer, REGISTER_PREDICATE, "mbarrier.try_wait.parity.shared::cta.b64",
                    "[%s], %s", mbarrier, phase);
    ptx_emit(printer, "@!%s bra.uni $wait%u", over, label);
    if (wait->handover.writes)
        ptx_emit(printer, "fence.proxy.async.shared::cta");
}

void ptx_wait(Printer *printer, NodeId node) {
    const Sync *wait = &operation_at(printer->graph, node)->sync;
    switch (wait->kind) {
    case SYNC_LDS: ptx_wait_for_copies(printer, node); break;
    case SYNC_PHASE: wait_for_phase(printer, wait); break;
    case SYNC_MULTIPLIES:
        ptx_emit(printer, "wgmma.wait_group.sync.aligned %d", wait->pending);
        break;
    case SYNC_TMA_STORES:
        ptx_emit(printer, "cp.async.bulk.wait_group.read %d", wait->pending);
        break;
    case SYNC_KERNELS: ptx_emit(printer, "griddepcontrol.wait"); break;
    default: break; /* the assembler waits for a lane's own accesses */
    }
}

void ptx_signal(Printer *printer, const Sync *signal) {
    if (signal->kind == SYNC_RELEASE || signal->kind == SYNC_ACQUIRE) {
        ptx_emit(printer, "fence.acq_rel.gpu");
        return;
    }
    if (signal->kind == SYNC_KERNELS) {
        ptx_emit(printer, "griddepcontrol.launch_dependents");
        return;
    }
    if (signal->kind == SYNC_REGISTERS) {
        int registers = (int)expr_at(printer->pool, signal->value)->value;
        ptx_emit(printer, "setmaxnreg.%s.sync.aligned.u32 %d",
                 registers > WIDE_PRODUCER_REGISTERS ? "inc" : "dec", registers);
        return;
    }
    const char *mbarrier = ptx_lds_address(printer, signal->lds_offset);
    const char *guard = ptx_guard(printer, signal->active);
    if (signal->kind == SYNC_RESET) {
        ptx_emit(printer, "%smbarrier.init.shared::cta.b64 [%s], %s",
                 one_lane(printer, (ExprId){0}), mbarrier, ptx_expr(printer, signal->value));
    } else if (signal->kind == SYNC_COPIES) {
        ptx_emit(printer, "cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%s]", mbarrier);
    } else if (signal->kind == SYNC_BYTES) {
        ptx_emit(printer, "%smbarrier.arrive.expect_tx.shared::cta.b64 _, [%s], %s",
                 one_lane(printer, signal->active), mbarrier, ptx_expr(printer, signal->value));
    } else if (graph_receivers(printer->graph) > 1) {
        const char *rank =
            ptx_compute(printer, REGISTER_32, "and.b32", "%%lane, %d", printer->graph->cluster - 1);
        const char *remote = ptx_cluster_address(printer, signal->lds_offset, rank);
        ptx_emit(printer, "%smbarrier.arrive.shared::cluster.b64 _, [%s]", guard, remote);
    } else {
        ptx_emit(printer, "%smbarrier.arrive.shared::cta.b64 _, [%s]", guard, mbarrier);
    }
}

/* It publishes only new mbarriers, which takes a far lighter fence than all of memory. */
static void synchronise_cluster(Printer *printer) {
    ptx_emit(printer, "fence.mbarrier_init.release.cluster");
    if (printer->graph->cluster > 1) {
        ptx_emit(printer, "barrier.cluster.arrive.relaxed");
        ptx_emit(printer, "barrier.cluster.wait");
    } else {
        ptx_emit(printer, "bar.sync 0");
    }
}

/* Hardware barrier 0 is for all waves, 1 for those that do not copy, and the rest for warpgroups.
 */
void ptx_barrier(Printer *printer, const Sync *barrier) {
    Graph *graph = printer->graph;
    /* TMA and the tensor cores are ordered against a lane's own accesses only by this. */
    if (printer->needs_proxy_fence)
        ptx_emit(printer, "fence.proxy.async.shared::cta");
    printer->needs_proxy_fence = false;
    if (barrier->kind == SYNC_WARPGROUP) {
        int members = graph->target->matrix_waves;
        const char *warpgroup =
            ptx_compute(printer, REGISTER_32, "shr.u32", "%%wave, %d", log2_of(members));
        ptx_emit(printer, "bar.sync %s, %d",
                 ptx_compute(printer, REGISTER_32, "add.s32", "%s, 2", warpgroup),
                 members * graph->target->lanes);
    } else if (barrier->kind != SYNC_CLUSTER) {
        ptx_emit(printer, "bar.sync 1, %d", graph_threads(graph));
    } else {
        synchronise_cluster(printer);
    }
}
