#include "emulator/global_order.h"

#include <stdlib.h>

GlobalOrder *global_order_create(void) {
    return calloc(1, sizeof(GlobalOrder));
}

void global_order_destroy(GlobalOrder *order) {
    free(order);
}

static uint32_t add_node(EmuWorkgroup *workgroup, OrderNode node) {
    GlobalOrder *order = workgroup->run->order;
    vec_push(&workgroup->worker->arena, order->nodes, node);
    return order->nodes.count;
}

static bool is_parent(const GlobalOrder *order, uint32_t node, uint32_t parent) {
    const uint32_t *parents = order->nodes.at[node - 1].parents;
    return parents[0] == parent || parents[1] == parent;
}

static uint32_t join(EmuWorkgroup *workgroup, uint32_t left, uint32_t right) {
    uint32_t older = MIN(left, right), newer = MAX(left, right);
    if (!older || older == newer || is_parent(workgroup->run->order, newer, older))
        return newer;
    return add_node(workgroup, (OrderNode){.parents = {older, newer}});
}

uint32_t order_release(EmuWave *wave, uint32_t earlier) {
    EmuWorkgroup *workgroup = wave->workgroup;
    GlobalOrder *order = workgroup->run->order;
    Release release = {.workgroup = (uint32_t)workgroup->id + 1,
                       .wave = wave->id,
                       .sequence = wave->issued[QUEUE_VMEM]};
    /* The lanes of one instruction share theirs. */
    const Release *last =
        order->last_release ? order->nodes.at[order->last_release - 1].release : NULL;
    if (!last || memcmp(last, &release, offsetof(Release, completed)) != 0) {
        for (uint32_t other = 0; other < workgroup->run->waves; other++)
            release.completed[other] = workgroup->completed[other][QUEUE_VMEM];
        release.completed[wave->id] = wave->completed[QUEUE_VMEM];
        memcpy(release.flushed, wave->knowledge.flushed, sizeof release.flushed);
        order->last_release =
            add_node(workgroup, (OrderNode){.parents = {wave->knowledge.acquired},
                                            .release = arena_copy(&workgroup->worker->arena,
                                                                  &release, 1, sizeof release)});
    }
    return join(workgroup, order->last_release, earlier);
}

void order_acquire(EmuWave *wave, uint32_t node) {
    wave->knowledge.arriving = join(wave->workgroup, wave->knowledge.arriving, node);
    wave->knowledge.arriving_sequence = wave->issued[QUEUE_VMEM];
}

static void raise_to(uint32_t *counts, const uint32_t *others) {
    for (int i = 0; i < MAX_WAVES; i++)
        counts[i] = MAX(counts[i], others[i]);
}

void order_after_wait(EmuWave *wave) {
    Knowledge *knowledge = &wave->knowledge;
    if (knowledge->arriving && knowledge->arriving_sequence <= wave->completed[QUEUE_VMEM]) {
        knowledge->acquired = join(wave->workgroup, knowledge->acquired, knowledge->arriving);
        knowledge->arriving = 0;
    }
    if (knowledge->flushing_sequence <= wave->completed[QUEUE_VMEM])
        raise_to(knowledge->flushed, knowledge->flushing);
}

void order_after_barrier(EmuWorkgroup *workgroup) {
    Knowledge all = {0};
    for (const EmuWave *wave = workgroup->waves; wave < workgroup->waves + workgroup->run->waves;
         wave++) {
        all.acquired = join(workgroup, all.acquired, wave->knowledge.acquired);
        all.invalidated = join(workgroup, all.invalidated, wave->knowledge.invalidated);
        raise_to(all.flushed, wave->knowledge.flushed);
    }
    for (EmuWave *wave = workgroup->waves; wave < workgroup->waves + workgroup->run->waves;
         wave++) {
        wave->knowledge.acquired = all.acquired;
        wave->knowledge.invalidated = all.invalidated;
        raise_to(wave->knowledge.flushed, all.flushed);
    }
}

void order_write_back(EmuWave *wave) {
    Knowledge *knowledge = &wave->knowledge;
    for (uint32_t other = 0; other < wave->workgroup->run->waves; other++)
        knowledge->flushing[other] = wave->workgroup->completed[other][QUEUE_VMEM];
    knowledge->flushing[wave->id] = knowledge->flushing_sequence = wave->issued[QUEUE_VMEM];
}

void order_invalidate(EmuWave *wave) {
    wave->knowledge.invalidated = wave->knowledge.acquired;
}

static bool release_covers(const Release *release, GlobalStamp access, bool written_back) {
    if (!release || release->workgroup != access.workgroup)
        return false;
    if (written_back)
        return access.sequence <= release->flushed[access.wave];
    return access.sequence <= release->completed[access.wave] ||
           (access.wave == release->wave && access.sequence == release->sequence);
}

bool order_covers(EmuWave *wave, uint32_t node, GlobalStamp access, bool written_back) {
    if (!node)
        return false;
    GlobalOrder *order = wave->workgroup->run->order;
    if (order->last_found.node == node &&
        release_covers(order->last_found.release, access, written_back))
        return true;
    Arena *arena = &wave->workgroup->worker->arena;
    order->searches++;
    order->stack.count = 0;
    vec_push(arena, order->stack, node);
    while (order->stack.count) {
        OrderNode *visited = &order->nodes.at[order->stack.at[--order->stack.count] - 1];
        if (visited->last_search == order->searches)
            continue;
        visited->last_search = order->searches;
        if (release_covers(visited->release, access, written_back)) {
            order->last_found.node = node;
            order->last_found.release = visited->release;
            return true;
        }
        for (int i = 0; i < 2; i++)
            if (visited->parents[i])
                vec_push(arena, order->stack, visited->parents[i]);
    }
    return false;
}
