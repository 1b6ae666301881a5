/* Runs a launch cluster by cluster. */
#include "ptx.h"

/* True once the last of its threads has come, and has run it for all. */
static bool run_together(Thread *thread, const Instruction *in) {
    int count = in->opcode->threads;
    Thread *first = thread - thread->number % count;
    for (int i = count - 1; i >= 0; i--)
        if (first[i].next != thread->next)
            return false;
    in->opcode->handler(first, in);
    for (int i = 0; i < count; i++)
        first[i].next += &first[i] != thread;
    return true;
}

/* Returns whether it got anywhere. */
static bool run_thread(Thread *thread) {
    const Instruction *instructions = thread->launch->kernel->instructions.at;
    bool moved = false;
    for (; !thread->has_ended; thread->next++, moved = true) {
        const Instruction *in = &instructions[thread->next];
        if (in->guard && thread->registers[in->guard] == in->negates_guard)
            continue;
        if (!(in->opcode->threads ? run_together : in->opcode->handler)(thread, in))
            break;
    }
    return moved;
}

static void run_cluster(Thread *threads, uint32_t count) {
    for (bool moved = true; moved;) {
        moved = false;
        for (uint32_t i = 0; i < count; i++)
            moved |= run_thread(&threads[i]);
    }
    for (Thread *thread = threads; thread < threads + count; thread++)
        if (!thread->has_ended)
            FAULT(thread, &thread->launch->kernel->instructions.at[thread->next],
                  "it waits for ever");
}

void run_launch(void *context) {
    enum { DIRT = 0xFF };
    Launch *launch = context;
    const Kernel *kernel = launch->kernel;
    uint32_t count = launch->threads * kernel->cluster;
    Thread *threads = arena_new(&launch->arena, Thread, count);
    uint64_t *registers = arena_new(&launch->arena, uint64_t, (size_t)count * kernel->registers);
    Barrier *barriers = arena_new(&launch->arena, Barrier, kernel->cluster * BARRIERS);
    launch->lds = arena_new(&launch->arena, uint8_t, kernel->cluster * launch->lds_bytes + 1);
    memset(registers, DIRT, (size_t)count * kernel->registers * sizeof *registers);
    const uint32_t *grid = launch->grid;
    for (uint64_t first = 0; first < (uint64_t)grid[0] * grid[1] * grid[2];
         first += kernel->cluster) {
        memset(launch->lds, DIRT, kernel->cluster * launch->lds_bytes);
        launch->cluster_arrivals = 0;
        for (uint32_t i = 0; i < count; i++) {
            uint32_t rank = i / launch->threads;
            uint64_t workgroup = first + rank;
            threads[i] = (Thread){launch, registers + (size_t)i * kernel->registers,
                                  barriers + rank * BARRIERS, .number = i % launch->threads, rank};
            const uint64_t filled[FIRST_REGISTER] = {[TID] = threads[i].number,
                                                     [CTAID_X] = workgroup % grid[0],
                                                     [CTAID_Y] = workgroup / grid[0] % grid[1],
                                                     [CTAID_Z] = workgroup / grid[0] / grid[1],
                                                     [LDS_START] = rank << RANK_SHIFT,
                                                     [ARGUMENTS] = (uintptr_t)launch->arguments};
            memcpy(threads[i].registers, filled, sizeof filled);
        }
        run_cluster(threads, count);
    }
}
