/* What runs beside the waves, on the copy engine and the tensor cores, and the ways to wait for it.
 */
#include "codegen/ptx/printer.h"

#include "support/types.h"

const char *ptx_elect(Printer *printer, ExprId condition) {
    const char *elected = ptx_register(printer, REGISTER_PREDICATE);
    ptx_emit(printer, "elect.sync _|%s, -1", elected);
    if (condition.index)
        elected = ptx_compute(printer, REGISTER_PREDICATE, "and.pred", "%s, %s", elected,
                              ptx_expr(printer, condition));
    return elected;
}

/* The guard of what a wave does once. */
static const char *one_lane(Printer *printer, ExprId condition) {
    return printer->in_one_lane ? ptx_guard(printer, condition)
                                : ptx_text(printer, "@%s ", ptx_elect(printer, condition));
}

static const char *tma_operand(Printer *printer, const Operation *copy) {
    const char *corner[3];
    for (int i = 0; i < 3; i++)
        corner[i] = ptx_expr(printer, copy->address.corner[i]);
    ExprId offset = expr_convert(printer->pool, SCALAR_I64, copy->address.map);
    unsigned loop = ptx_begin_hoisting(printer, expr_at(printer->pool, offset)->varies);
    const char *map =
        ptx_compute(printer, REGISTER_64, "add.s64", "%%arguments, %s", ptx_expr(printer, offset));
    ptx_end_hoisting(printer, loop);
    return ptx_text(printer, "[%s, {%s, %s, %s}]", map, corner[0], corner[1], corner[2]);
}

/* What no other workgroup will read should be the first to leave the L2 cache. The rest gets no
 * policy at all: even the one called normal slows down workgroups that read the same rows. */
static void copy_in(Printer *printer, const Operation *copy, const char *tma_tile) {
    const Tile *tile = tile_at(printer->graph, copy->tile);
    int sharers = tile_sharers(tile);
    const char *lds = ptx_lds_address(printer, copy->address.lds_offset);
    const char *counter = ptx_lds_address(printer, copy->address.other_lds_offset);
    const char *receivers = sharers > 1 ? ptx_text(printer, ", %d", (1 << sharers) - 1) : "";
    bool streams = tensor_is_read_once(printer->graph, &tile->tensor);
    ptx_emit(printer,
             "%scp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes%s%s "
             "[%s], %s, [%s]%s%s",
             one_lane(printer, copy->address.active), sharers > 1 ? ".multicast::cluster" : "",
             streams ? ".L2::cache_hint" : "", lds, tma_tile, counter, receivers,
             streams ? ", %evict_first" : "");
}

void ptx_tma_copy(Printer *printer, OpKind kind, const Operation *copy) {
    const char *tma_tile = tma_operand(printer, copy);
    if (kind == OP_COPY_TO_LDS) {
        copy_in(printer, copy, tma_tile);
    } else if (kind == OP_PREFETCH) {
        ptx_emit(printer, "%scp.async.bulk.prefetch.tensor.3d.L2.global %s",
                 one_lane(printer, copy->address.active), tma_tile);
    } else {
        const char *lds = ptx_lds_address(printer, copy->address.lds_offset);
        ptx_emit(printer, "%scp.async.bulk.tensor.3d.global.shared::cta.bulk_group %s, [%s]",
                 one_lane(printer, copy->address.active), tma_tile, lds);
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
    return type == HEDDLE_F8 ? "e4m3" : type == HEDDLE_BF8 ? "e5m2" : type_name(type);
}

void ptx_multiply(Printer *printer, const Operation *multiply) {
    Graph *graph = printer->graph;
    const Buffer *a = buffer_at(graph, multiply->buffer),
                 *b = buffer_at(graph, multiply->other_buffer);
    MatrixShape shape = multiply_shape(graph, multiply);
    if (!printer->multiplying)
        ptx_emit(printer, "wgmma.fence.sync.aligned");
    printer->multiplying = true;
    const char *first = descriptor(printer, multiply->buffer, multiply->address.lds_offset);
    const char *second =
        descriptor(printer, multiply->other_buffer, multiply->address.other_lds_offset);
    int count = multiply->result.count;
    text_printf(&printer->text, "\twgmma.mma_async.sync.aligned.m%dn%dk%d.f32.%s.%s {", shape.rows,
                2 * count, shape.k, operand_type(a->type), operand_type(b->type));
    /* The instruction takes a lane's two rows in turn, two columns at a time. */
    for (int i = 0; i < count; i++) {
        text_add(&printer->text, i ? ", " : "");
        text_add(&printer->text, ptx_element(printer, multiply->result,
                                             i / 2 % 2 * (count / 2) + i / 4 * 2 + i % 2));
    }
    text_printf(&printer->text, "}, %s, %s, %d, 1, 1", first, second, !multiply->overwrites);
    if (!shape.needs_k_inner)
        text_printf(&printer->text, ", %d, %d", !a->inner, !b->inner);
    text_add(&printer->text, ";\n");
}

void ptx_end_multiplies(Printer *printer) {
    if (printer->multiplying)
        ptx_emit(printer, "wgmma.commit_group.sync.aligned");
    printer->multiplying = false;
}

static void wait_for_phase(Printer *printer, const Operation *wait) {
    const char *counter = ptx_lds_address(printer, wait->address.lds_offset),
               *phase = ptx_expr(printer, wait->expr);
    uint32_t label = printer->labels++;
    text_printf(&printer->text, "$wait%u:\n", label);
    const char *over =
        ptx_compute(printer, REGISTER_PREDICATE, "mbarrier.try_wait.parity.shared::cta.b64",
                    "[%s], %s", counter, phase);
    ptx_emit(printer, "@!%s bra.uni $wait%u", over, label);
}

void ptx_wait(Printer *printer, const Operation *wait) {
    switch (wait->sync) {
    case SYNC_PHASE: wait_for_phase(printer, wait); break;
    case SYNC_MULTIPLIES:
        ptx_emit(printer, "wgmma.wait_group.sync.aligned %d", wait->distance);
        break;
    case SYNC_COPIES_OUT:
        ptx_emit(printer, "cp.async.bulk.wait_group.read %d", wait->distance);
        break;
    case SYNC_KERNELS: ptx_emit(printer, "griddepcontrol.wait"); break;
    default: break; /* the assembler waits for a lane's own accesses */
    }
}

void ptx_signal(Printer *printer, const Operation *signal) {
    if (signal->sync == SYNC_KERNELS) {
        ptx_emit(printer, "griddepcontrol.launch_dependents");
        return;
    }
    if (signal->sync == SYNC_REGISTERS) {
        int registers = (int)expr_at(printer->pool, signal->expr)->value;
        ptx_emit(printer, "setmaxnreg.%s.sync.aligned.u32 %d",
                 registers > PRODUCER_REGISTERS ? "inc" : "dec", registers);
        return;
    }
    const char *counter = ptx_lds_address(printer, signal->address.lds_offset);
    const char *guard = ptx_guard(printer, signal->address.active);
    if (signal->sync == SYNC_RESET) {
        ptx_emit(printer, "%smbarrier.init.shared::cta.b64 [%s], %s",
                 one_lane(printer, (ExprId){0}), counter, ptx_expr(printer, signal->expr));
    } else if (signal->sync == SYNC_BYTES) {
        ptx_emit(printer, "%smbarrier.arrive.expect_tx.shared::cta.b64 _, [%s], %s",
                 one_lane(printer, (ExprId){0}), counter, ptx_expr(printer, signal->expr));
    } else if (printer->graph->cluster > 1) {
        const char *own = ptx_compute(printer, REGISTER_32, "add.s32", "%%lds, %s",
                                      ptx_expr(printer, signal->address.lds_offset));
        const char *rank =
            ptx_compute(printer, REGISTER_32, "and.b32", "%%lane, %d", printer->graph->cluster - 1);
        const char *remote =
            ptx_compute(printer, REGISTER_32, "mapa.shared::cluster.u32", "%s, %s", own, rank);
        ptx_emit(printer, "%smbarrier.arrive.shared::cluster.b64 _, [%s]", guard, remote);
    } else {
        ptx_emit(printer, "%smbarrier.arrive.shared::cta.b64 _, [%s]", guard, counter);
    }
}

/* It publishes only new counters, which takes a far lighter fence than all of memory. */
static void synchronise_cluster(Printer *printer) {
    ptx_emit(printer, "fence.mbarrier_init.release.cluster");
    if (printer->graph->cluster > 1) {
        ptx_emit(printer, "barrier.cluster.arrive.relaxed");
        ptx_emit(printer, "barrier.cluster.wait");
    } else {
        ptx_emit(printer, "bar.sync 0");
    }
}

/* Hardware barrier 0 is for all waves, 1 for those that do not copy, and the rest for the groups.
 */
void ptx_barrier(Printer *printer, const Operation *barrier) {
    Graph *graph = printer->graph;
    ExprPool *pool = printer->pool;
    /* The copy engine and the tensor cores see a lane's stores only after this. */
    if (printer->stored_to_lds)
        ptx_emit(printer, "fence.proxy.async.shared::cta");
    printer->stored_to_lds = false;
    if (barrier->sync == SYNC_WARPGROUP) {
        int members = graph->target->matrix_waves;
        ExprId number = expr_plus(pool, expr_over(pool, index_of(graph, graph->wave), members), 2);
        ptx_emit(printer, "bar.sync %s, %d", ptx_expr(printer, number),
                 members * graph->target->lanes);
    } else if (barrier->sync == SYNC_WORKGROUP) {
        ptx_emit(printer, "bar.sync 1, %d", graph_threads(graph));
    } else {
        synchronise_cluster(printer);
    }
}
