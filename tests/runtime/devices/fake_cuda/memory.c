/* One thread's accesses, copies, mbarriers and barriers. */
#include "ptx.h"

#include <inttypes.h>

uint8_t *lds_at(Thread *thread, const Instruction *in, uint64_t address, size_t bytes) {
    const Launch *launch = thread->launch;
    uint64_t rank = (uint32_t)address >> RANK_SHIFT, offset = low_bits(address, RANK_SHIFT);
    if (rank >= launch->kernel->cluster || offset + bytes > launch->lds_bytes || offset % bytes)
        FAULT(thread, in, "there are no %zu aligned bytes of LDS at %#" PRIx64, bytes, address);
    return launch->lds + rank * launch->lds_bytes + offset;
}

static uint8_t *memory_at(Thread *thread, const Instruction *in, uint64_t address, size_t bytes,
                          size_t alignment) {
    const Launch *launch = thread->launch;
    for (size_t i = 0; i < launch->allocation_count && address % alignment == 0; i++) {
        Allocation allocation = launch->allocations[i];
        if (address >= allocation.start && address - allocation.start + bytes <= allocation.bytes)
            return (uint8_t *)(uintptr_t)address;
    }
    FAULT(thread, in, "there are no %zu aligned bytes at %#" PRIx64, bytes, address);
}

static uint8_t *reach(Thread *thread, const Instruction *in, int operand, size_t bytes) {
    uint64_t address = get(thread, in, operand);
    return in->is_shared ? lds_at(thread, in, address, bytes)
                         : memory_at(thread, in, address, bytes, bytes);
}

static bool load(Thread *thread, const Instruction *in) {
    int bits = in->types[0].bits, count = in->operands[0].count;
    const uint8_t *from = reach(thread, in, 1, (size_t)count * bits / 8);
    for (int i = 0; i < count; i++)
        put(thread, in, i, packed_get(from, bits, i));
    return true;
}

static bool store(Thread *thread, const Instruction *in) {
    int bits = in->types[0].bits, count = in->operands[1].count;
    uint8_t *to = reach(thread, in, 0, (size_t)count * bits / 8);
    for (int i = 0; i < count; i++)
        packed_set(to, bits, i, low_bits(term_of(thread, in, 1, i), bits));
    return true;
}

static bool atomic(Thread *thread, const Instruction *in) {
    uint8_t *place = reach(thread, in, in->count - 2, sizeof(uint32_t));
    uint64_t old = packed_get(place, 32, 0), given = low_bits(get(thread, in, in->count - 1), 32);
    HeddleType format = in->types[0].format;
    packed_set(
        place, 32, 0,
        strstr(in->name, ".max.") ? MAX(old, given)
        : format ? number_encode(format, number_decode(format, old) + number_decode(format, given))
                 : low_bits(old + given, 32));
    if (in->count > 2)
        put(thread, in, 0, old);
    return true;
}

static bool copy_to_lds(Thread *thread, const Instruction *in) {
    size_t bytes = get(thread, in, 2), read = (uint32_t)get(thread, in, 3);
    uint8_t *to = memset(lds_at(thread, in, get(thread, in, 0), bytes), 0, bytes);
    if (read > bytes)
        FAULT(thread, in, "it reads %zu bytes of %zu", read, bytes);
    if (read)
        memcpy(to, memory_at(thread, in, get(thread, in, 1), read, bytes), read);
    return true;
}

/* ---- mbarriers ---- */

typedef struct {
    int32_t bytes;
    uint16_t missing, arrivals : 15, phase : 1;
} Mbarrier;

static Mbarrier *mbarrier_at(Thread *thread, const Instruction *in, uint64_t address) {
    return (Mbarrier *)lds_at(thread, in, address, sizeof(Mbarrier));
}

static void advance(Thread *thread, const Instruction *in, uint64_t address, int arrivals,
                    int32_t bytes) {
    Mbarrier *mbarrier = mbarrier_at(thread, in, address);
    if (mbarrier->missing < arrivals)
        FAULT(thread, in, "an mbarrier has too many arrivals");
    mbarrier->missing -= arrivals;
    mbarrier->bytes += bytes;
    if (!mbarrier->missing && !mbarrier->bytes)
        *mbarrier = (Mbarrier){0, mbarrier->arrivals, mbarrier->arrivals, !mbarrier->phase};
}

static bool reset_mbarrier(Thread *thread, const Instruction *in) {
    *mbarrier_at(thread, in, get(thread, in, 0)) =
        (Mbarrier){0, get(thread, in, 1), get(thread, in, 1)};
    return true;
}

static bool arrive(Thread *thread, const Instruction *in) {
    advance(thread, in, get(thread, in, in->count > 1), 1,
            in->count > 2 ? (int32_t)get(thread, in, 2) : 0);
    return true;
}

static bool store_and_count(Thread *thread, const Instruction *in) {
    store(thread, in);
    advance(thread, in, get(thread, in, 2), 0, -in->operands[1].count * in->types[0].bits / 8);
    return true;
}

static bool wait_for_phase(Thread *thread, const Instruction *in) {
    put(thread, in, 0, true);
    return mbarrier_at(thread, in, get(thread, in, 1))->phase != get(thread, in, 2);
}

static uint64_t in_workgroup(uint64_t address, uint64_t rank) {
    return rank << RANK_SHIFT | low_bits(address, RANK_SHIFT);
}

static bool map_address(Thread *thread, const Instruction *in) {
    put(thread, in, 0, in_workgroup(get(thread, in, 1), get(thread, in, 2)));
    return true;
}

/* ---- TMA ---- */

/* The map, its four coordinates and the address in LDS. */
static Pending describe_copy(const Thread *thread, const Instruction *in, int tensor) {
    Pending copy = {in, {[5] = get(thread, in, !tensor)}, .group = thread->stores.groups};
    for (int i = 0; i < in->operands[tensor].count; i++)
        copy.values[i] = term_of(thread, in, tensor, i);
    return copy;
}

/* 0 outside the tensor. */
static uint64_t element_address(const FakeMap *map, const Pending *copy, uint32_t along,
                                uint32_t row) {
    uint64_t address = map->pointer;
    for (uint32_t axis = 0; axis < map->rank; axis++) {
        int64_t place = (int64_t)(int32_t)copy->values[1 + axis] + (axis == 0   ? along
                                                                    : axis == 1 ? row
                                                                                : 0);
        if (place < 0 || (uint64_t)place >= map->extent[axis])
            return 0;
        address += (uint64_t)place * (axis ? map->strides[axis - 1] : map->element_bytes);
    }
    return address;
}

static uint64_t rounded_to_tf32(uint64_t bits) {
    return (bits & 0x7F800000) == 0x7F800000 ? bits : (bits + 0x1000) & ~0x1FFF;
}

/* Returns its bytes. */
static uint32_t copy_tile(Thread *thread, const Pending *copy, uint64_t lds, bool loads) {
    const Instruction *in = copy->in;
    FakeMap map;
    memcpy(&map, memory_at(thread, in, copy->values[0], sizeof map, 64), sizeof map);
    uint32_t bytes = map.element_bytes, count = map.box[0] * map.box[1];
    if (!bytes || lds % 128 || (int32_t)copy->values[1] * (int64_t)bytes % 16)
        FAULT(thread, in, "the map is empty, or the tile is not aligned");
    for (uint32_t i = 0; i < count; i++) {
        uint64_t address = element_address(&map, copy, i % map.box[0], i / map.box[0]);
        uint8_t *shared = lds_at(thread, in, swizzled(lds + i * bytes, map.swizzle_bytes), bytes);
        uint8_t *global = address ? memory_at(thread, in, address, bytes, bytes) : NULL;
        uint64_t bits = global && loads ? packed_get(global, 8 * (int)bytes, 0) : 0;
        if (loads)
            packed_set(shared, 8 * (int)bytes, 0,
                       map.rounds_to_tf32 ? rounded_to_tf32(bits) : bits);
        else if (global)
            memcpy(global, shared, bytes);
    }
    return count * bytes;
}

static bool start_tma(Thread *thread, const Instruction *in) {
    bool loads = strstr(in->name, "mbarrier");
    Pending copy = describe_copy(thread, in, loads);
    if (!loads) {
        vec_push(&thread->launch->arena, thread->stores.waiting, copy);
        return true;
    }
    uint64_t receivers = strstr(in->name, "multicast") ? get(thread, in, 3) : 1U << thread->rank;
    for (uint32_t rank = 0; receivers >> rank; rank++)
        if (receivers >> rank & 1)
            advance(thread, in, in_workgroup(get(thread, in, 2), rank), 0,
                    -(int32_t)copy_tile(thread, &copy, in_workgroup(copy.values[5], rank), true));
    return true;
}

const Pending *next_due(Queue *queue, uint64_t pending) {
    if (queue->done == queue->waiting.count) {
        queue->done = queue->waiting.count = 0;
        return NULL;
    }
    const Pending *next = &queue->waiting.at[queue->done];
    queue->done += next->group + pending < queue->groups;
    return next->group + pending < queue->groups ? next : NULL;
}

static bool commit_stores(Thread *thread, const Instruction *in) {
    (void)in;
    return ++thread->stores.groups;
}

static bool wait_for_stores(Thread *thread, const Instruction *in) {
    for (const Pending *copy; (copy = next_due(&thread->stores, get(thread, in, 0)));)
        copy_tile(thread, copy, copy->values[5], false);
    return true;
}

/* ---- Barriers ---- */

static bool meet(Thread *thread, const Instruction *in) {
    Barrier *barrier = &thread->barriers[get(thread, in, 0) % BARRIERS];
    if (!thread->awaited_round) {
        thread->awaited_round = barrier->rounds + 1;
        if (++barrier->arrived == (in->count > 1 ? get(thread, in, 1) : thread->launch->threads))
            *barrier = (Barrier){0, barrier->rounds + 1};
    }
    if (barrier->rounds < thread->awaited_round)
        return false;
    thread->awaited_round = 0;
    return true;
}

static bool reach_cluster(Thread *thread, const Instruction *in) {
    (void)in;
    return ++thread->launch->cluster_arrivals;
}

static bool wait_for_cluster(Thread *thread, const Instruction *in) {
    (void)in;
    const Launch *launch = thread->launch;
    return launch->cluster_arrivals == launch->threads * launch->kernel->cluster;
}

static bool ignore(Thread *thread, const Instruction *in) {
    (void)thread, (void)in;
    return true;
}

const Opcode memory_opcodes[] = {{"ld", load},
                                 {"st.async", store_and_count},
                                 {"st", store},
                                 {"red", atomic},
                                 {"atom", atomic},
                                 {"mapa", map_address},
                                 {"mbarrier.init", reset_mbarrier},
                                 {"mbarrier.arrive", arrive},
                                 {"mbarrier.try_wait", wait_for_phase},
                                 {"cp.async.mbarrier.arrive.noinc", arrive},
                                 {"cp.async.ca", copy_to_lds},
                                 {"cp.async.cg", copy_to_lds},
                                 {"cp.async.bulk.tensor", start_tma},
                                 {"cp.async.bulk.commit_group", commit_stores},
                                 {"cp.async.bulk.wait_group", wait_for_stores},
                                 {"bar.sync", meet},
                                 {"barrier.cluster.arrive", reach_cluster},
                                 {"barrier.cluster.wait", wait_for_cluster},
                                 {"cp.async.bulk.prefetch", ignore},
                                 {"cp.async.commit_group", ignore},
                                 {"cp.async.wait_group", ignore},
                                 {"prefetch", ignore},
                                 {"fence", ignore},
                                 {"griddepcontrol", ignore},
                                 {"setmaxnreg", ignore},
                                 {"createpolicy", ignore},
                                 {"wgmma.fence", ignore},
                                 {0}};
