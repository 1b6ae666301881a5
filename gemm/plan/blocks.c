/* Blockwise scales and zero points, as every target stages them. */
#include "gemm/blocks.h"
#include "gemm/operands.h"
#include "gemm/plan/planner.h"

/* A row that starts within a word is read from that word's start, and its last word whole. Where
 * copies cannot stop short, that must not pass the operand's end. */
HeddleStatus describe_blocks(const Planner *planner, GemmOperand operand, LoopOperand *loop) {
    const Storage *storage = &planner->problem->operands[operand];
    if (loop->ld_bytes > near_ld_limit(MAX_TILE_SIDE) &&
        (storage->inner || loop->ld_bytes > near_ld_limit(32)))
        return fail(HEDDLE_UNSUPPORTED,
                    "the strides of %s are too long: a tile of it may span 2 GiB",
                    gemm_operand_title(operand));
    loop->row_block = storage->row_block;
    loop->aligned = starts_are_aligned(planner, operand, WORD_BYTES);
    loop->in_words = operand_alignment(planner->problem, operand) >= WORD_BYTES;
    loop->may_end_in_word =
        !planner->target->copies_any_span && storage_bytes(storage) % WORD_BYTES;
    int access = planner->target->access_bytes;
    if (planner->target->copies_any_span && loop->bits < 8 * WORD_BYTES &&
        operand_alignment(planner->problem, operand) >= (uint32_t)access)
        loop->long_word_alignment = starts_are_aligned(planner, operand, access) ? access : 1;
    return HEDDLE_OK;
}

int block_word_bytes(const Planner *planner, int step, const LoopOperand *operand) {
    int access = planner->target->access_bytes;
    return operand->long_word_alignment && step / operand->block * operand->bits >= 8 * access
               ? access
               : WORD_BYTES;
}

bool blocks_are_aligned(const Planner *planner, int step, const LoopOperand *operand) {
    return block_word_bytes(planner, step, operand) > WORD_BYTES ? operand->long_word_alignment > 1
                                                                 : operand->aligned;
}

bool blocks_go_in_words(int step, const LoopOperand *operand) {
    bool steps_end_with_words =
        operand->aligned && step * operand->bits % (operand->block * 8 * WORD_BYTES) == 0;
    return operand->in_words && (!operand->may_end_in_word || steps_end_with_words);
}

bool tile_suits_blocks(const Planner *planner, const HeddleConfig *config, bool explain) {
    int rows = planner->gemm->blocks_d.length * planner->halves;
    if (rows && (config->tile_m % rows || config->ping_pong > 0))
        return REFUSE(
            "to quantise D, a tile needs a multiple of %d rows and no ping-pong; it has %d", rows,
            config->tile_m);
    int length = MAX(planner->scales[0].row_block ? planner->scales[0].block : 1,
                     planner->scales_sums ? LONG_BLOCK : 1);
    if (planner->scales_sums && config->tile_k % (length * config->waves_k))
        return REFUSE("with blockwise scales, each wave takes a multiple of %d values of k, so a K "
                      "step cannot be %d",
                      length, config->tile_k);
    if (config->tile_k % length && length % config->tile_k)
        return REFUSE("a K step of %d cuts A's blocks of %d unevenly", config->tile_k, length);
    /* How lanes share out the narrow elements decides the order of k. */
    int whole = planner->shapes[0].k * planner->operands[1].bits / planner->operands[0].bits;
    if (planner->widens && planner->has_fixed_order && config->tile_k % whole)
        return REFUSE(
            "in a batch-invariant GEMM with these weights, a K step is a multiple of %d, not %d",
            whole, config->tile_k);
    return true;
}

BlockTile staged_blocks(const Planner *planner, const HeddleConfig *config, int side,
                        const LoopOperand *operand) {
    bool is_shared =
        !side && operand->row_block > 1 && planner->gemm->gate_order == HEDDLE_GATES_INTERLEAVED;
    int bytes = operand->bits / 8, word = block_word_bytes(planner, config->tile_k, operand);
    return block_tile((int[]){tile_side(planner, config, side), config->tile_k},
                      (int[]){operand->row_block >> is_shared, operand->block}, bytes, word,
                      !blocks_go_in_words(config->tile_k, operand)           ? 0
                      : blocks_are_aligned(planner, config->tile_k, operand) ? word
                                                                             : bytes);
}

BlockStage block_stage(const Planner *planner, const HeddleConfig *config) {
    const LoopOperand *all[] = {&planner->scales[0], &planner->scales[1], &planner->zero_points};
    BlockStage stage = {0};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        if (!all[i]->row_block)
            continue;
        BlockTile tile = staged_blocks(planner, config, i == 1, all[i]);
        int bytes =
            tiles_of_side(planner, i == 1) * (int)lds_buffer_bytes(tile.rows, tile.row_bytes);
        stage.bytes += bytes;
        stage.words += bytes / tile.word_bytes;
    }
    return stage;
}
