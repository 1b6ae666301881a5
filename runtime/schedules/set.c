#include "runtime/schedules/set.h"

#include "gemm/blocks.h"
#include "gemm/experts.h"
#include "runtime/schedules/file.h"
#include "support/folder.h"
#include "support/integers.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

struct LoadedSchedule {
    LoadedSchedule *next;
    bool is_matched; /* against every kernel that is selected */
    ScheduleText file;
    uint8_t id[SCHEDULE_ID_BYTES];
    char product[PRODUCT_NAME_BYTES];
    HeddleConfig config;
    GemmClass example;
    char strings[]; /* the file's name and text */
};

/* Newest first. Entries never change or leave, so a list once read needs no lock. */
struct Schedules {
    _Atomic(LoadedSchedule *) first;
    const LoadedSchedule *demanded;
};

Schedules *schedules_create(void) {
    return calloc(1, sizeof(Schedules));
}

static void free_list(LoadedSchedule *list) {
    for (LoadedSchedule *next; list; list = next) {
        next = list->next;
        free(list);
    }
}

void schedules_destroy(Schedules *set) {
    if (set)
        free_list(set->first);
    free(set);
}

static HeddleStatus keep(const ScheduleReview *review, LoadedSchedule **out) {
    const ScheduleText *file = &review->file;
    const ScheduleKernel *kernel = &review->kernel;
    LoadedSchedule *kept = calloc(1, sizeof *kept + strlen(file->name) + 1 + file->size);
    if (!kept)
        return fail(HEDDLE_NO_MEMORY, "out of memory reading %s", file->name);
    char *text = memcpy(stpcpy(kept->strings, file->name) + 1, file->text, file->size);
    XXH128_hash_t hash = XXH3_128bits(text, file->size);
    _Static_assert(sizeof hash == sizeof kept->id, "a schedule is known by its hash");
    memcpy(kept->id, &hash, sizeof hash);
    kept->file = (ScheduleText){kept->strings, text, file->size};
    product_name(kernel->machine.target, &kernel->problem.gemm, kept->product);
    kept->config = kernel->plan.config;
    kept->example = kernel->plan.launches[plan_main_launch(&kernel->plan)].kernel;
    *out = kept;
    return HEDDLE_OK;
}

/* NULL after a failure. */
static HeddleStatus read_file(const char *path, LoadedSchedule **out) {
    *out = NULL;
    ScheduleReview *review;
    HeddleStatus status = schedule_review((ScheduleText){.name = path}, &review);
    if (review && !review->is_ours)
        status = fail(HEDDLE_INVALID,
                      "%s is meant for TensileLite's loop; to compile with a schedule, start from "
                      "`heddle schedule dump`, which writes `format: heddle`",
                      path);
    else if (review && status == HEDDLE_OK)
        status = keep(review, out);
    schedule_review_free(review);
    return status;
}

static void publish(Schedules *set, LoadedSchedule *list) {
    LoadedSchedule *last = list;
    while (last->next)
        last = last->next;
    last->next = set->first;
    while (!atomic_compare_exchange_weak(&set->first, &last->next, list)) {
    }
}

/* What of a configuration shapes the loop. The tile comes first. */
static const struct {
    const char *name;
    size_t offset;
} loop_fields[] = {
#define FIELD(name) {#name, offsetof(HeddleConfig, name)}
    FIELD(tile_m),  FIELD(tile_n), FIELD(tile_k), FIELD(waves_m), FIELD(waves_n),
    FIELD(waves_k), FIELD(mfma),   FIELD(stages)
#undef FIELD
};

enum { TILE_FIELDS = 3, NO_FIELD = COUNT_OF(loop_fields) };

static int32_t field_of(const HeddleConfig *config, size_t field) {
    return *(const int32_t *)((const char *)config + loop_fields[field].offset);
}

/* The first field that `config` sets to something else than the schedule's, or NO_FIELD. */
static size_t first_conflict(const LoadedSchedule *schedule, const HeddleConfig *config) {
    size_t field = 0;
    while (field < NO_FIELD && (!field_of(config, field) ||
                                field_of(config, field) == field_of(&schedule->config, field)))
        field++;
    return field;
}

static HeddleConfig with_loop_of(const LoadedSchedule *schedule, HeddleConfig config) {
    for (size_t field = 0; field < NO_FIELD; field++)
        *(int32_t *)((char *)&config + loop_fields[field].offset) =
            field_of(&schedule->config, field);
    return config;
}

/* Alignment and leading dimension decide which instructions copy an operand, and so which streams
 * there are. */
static bool copies_alike(const GemmClass *left, const GemmClass *right) {
    bool alike = true;
    for (int side = 0; side < 2; side++)
        for (int part = 0; part < 1 + gemm_has_block_scale(left, side); part++) {
            int operand = (part ? GEMM_SCALE_A : GEMM_A) + side;
            alike &= left->operands[operand].aligned == right->operands[operand].aligned &&
                     left->operands[operand].ld_class == right->operands[operand].ld_class;
        }
    return alike;
}

static HeddleStatus add_to_list(const char *path, void *context) {
    LoadedSchedule **list = context;
    LoadedSchedule *added;
    HeddleStatus status = read_file(path, &added);
    if (!added)
        return status;
    added->is_matched = true;
    added->next = *list;
    *list = added;
    for (const LoadedSchedule *other = added->next; other; other = other->next)
        if (strcmp(other->product, added->product) == 0 &&
            first_conflict(other, &added->config) == NO_FIELD &&
            copies_alike(&other->example, &added->example))
            return fail(HEDDLE_INVALID, "%s and %s are schedules for the same kernel",
                        other->file.name, path);
    return HEDDLE_OK;
}

HeddleStatus schedules_load(Schedules *set, const char *path) {
    LoadedSchedule *list = NULL;
    HeddleStatus status =
        is_folder(path) ? visit_yaml_files(path, add_to_list, &list) : add_to_list(path, &list);
    if (status != HEDDLE_OK) {
        free_list(list);
        return status;
    }
    if (!list)
        return fail(HEDDLE_INVALID, "%s: this folder has no .yaml file", path);
    publish(set, list);
    return HEDDLE_OK;
}

static const LoadedSchedule *find(Schedules *set, const uint8_t id[SCHEDULE_ID_BYTES]) {
    const LoadedSchedule *schedule = set->first;
    while (schedule && memcmp(schedule->id, id, SCHEDULE_ID_BYTES) != 0)
        schedule = schedule->next;
    return schedule;
}

HeddleStatus schedules_read(Schedules *set, const char *path, const LoadedSchedule **schedule) {
    LoadedSchedule *read;
    HeddleStatus status = read_file(path, &read);
    if (!read)
        return status;
    *schedule = find(set, read->id);
    if (*schedule && strcmp((*schedule)->file.name, path) == 0) {
        free(read);
    } else {
        publish(set, read);
        *schedule = read;
    }
    return HEDDLE_OK;
}

HeddleStatus schedules_load_or_demand(Schedules *set, const char *path) {
    return is_folder(path) ? schedules_load(set, path) : schedules_read(set, path, &set->demanded);
}

HeddleStatus schedules_find(Schedules *set, const GemmClass *kernel, const ScheduleText **file) {
    static const uint8_t none[SCHEDULE_ID_BYTES];
    const LoadedSchedule *schedule = set ? find(set, kernel->schedule) : NULL;
    *file = schedule ? &schedule->file : NULL;
    if (!schedule && memcmp(kernel->schedule, none, sizeof none) != 0)
        return fail(HEDDLE_INTERNAL, "a kernel names a schedule that was not loaded");
    return HEDDLE_OK;
}

static void attach(const LoadedSchedule *schedule, Choice *choice, Plan *plan) {
    choice->schedule = schedule->file.name;
    for (uint32_t i = 0; i < plan->launch_count; i++)
        if (plan->launches[i].kernel.operands[GEMM_A].type)
            memcpy(plan->launches[i].kernel.schedule, schedule->id, SCHEDULE_ID_BYTES);
}

static HeddleStatus check_config(const LoadedSchedule *schedule, const HeddleConfig *wanted) {
    size_t field = first_conflict(schedule, wanted);
    if (field == NO_FIELD)
        return HEDDLE_OK;
    return fail(HEDDLE_INVALID, "%s is meant for another kernel: its %s is %d, not %d",
                schedule->file.name, loop_fields[field].name, field_of(&schedule->config, field),
                field_of(wanted, field));
}

static HeddleStatus check_takes_schedule(const KernelQuestion *question) {
    if (!gemm_is_plain(&question->problem->gemm))
        return fail(HEDDLE_UNSUPPORTED,
                    "a GEMM with a gate, groups or indices takes no custom schedule");
    if (question->problem->gemm.row_major || question->problem->gemm.pointer_arrays)
        return fail(HEDDLE_UNSUPPORTED,
                    "a row-major GEMM, or one with arrays of pointers, takes no custom schedule");
    if (gemm_is_quantised(&question->problem->gemm))
        return fail(HEDDLE_UNSUPPORTED,
                    "a GEMM with blockwise scales or widened weights takes no custom schedule");
    if (!question->problem->gemm.batch_invariant)
        return HEDDLE_OK;
    return fail(
        HEDDLE_UNSUPPORTED,
        "a batch-invariant GEMM takes no custom schedule, which would sum in its own order");
}

static HeddleStatus plan_for(const LoadedSchedule *schedule, const KernelQuestion *question,
                             HeddleConfig config, Plan *plan) {
    Machine machine = *question->machine;
    machine.pads_six_bits = schedule->example.pads_six_bits;
    return plan_gemm(question->problem, &machine, &config, plan);
}

static HeddleStatus choose_demanded(const LoadedSchedule *schedule, const KernelQuestion *question,
                                    const char *product, Choice *choice, Plan *plan) {
    TRY(check_takes_schedule(question));
    if (strcmp(schedule->product, product) != 0)
        return fail(HEDDLE_INVALID, "%s is meant for another kernel: for %s, not for %s",
                    schedule->file.name, schedule->product, product);
    TRY(check_config(schedule, question->wanted));
    HeddleConfig wanted = with_loop_of(schedule, *question->wanted);
    TRY(selector_choose(question->selector, question->problem, question->machine, &wanted,
                        question->why, choice, plan));
    if (schedule->example.pads_six_bits)
        TRY(plan_for(schedule, question, plan->config, plan));
    attach(schedule, choice, plan);
    return HEDDLE_OK;
}

/* Plans with the schedule's waves, instruction and stages, unless something rules that out. */
static HeddleStatus plan_matched(const LoadedSchedule *schedule, const KernelQuestion *question,
                                 const HeddleConfig *fixed, Plan *plan) {
    TRY(check_takes_schedule(question));
    TRY(check_config(schedule, fixed));
    Plan with_it;
    TRY(plan_for(schedule, question, with_loop_of(schedule, plan->config), &with_it));
    if (!copies_alike(&schedule->example, &with_it.launches[plan_main_launch(&with_it)].kernel))
        return fail(HEDDLE_INVALID,
                    "its example's operands have another alignment or leading dimension");
    *plan = with_it;
    return HEDDLE_OK;
}

HeddleStatus schedules_choose(Schedules *set, const KernelQuestion *question, Choice *choice,
                              Plan *plan) {
    const HeddleGemm *gemm = &question->problem->gemm;
    const LoadedSchedule *schedule = set && gemm->m && gemm->n && gemm->k ? set->first : NULL;
    char product[PRODUCT_NAME_BYTES];
    if (schedule) {
        const LoadedSchedule *demanded = question->demanded ? question->demanded : set->demanded;
        product_name(question->machine->target, gemm, product);
        if (demanded)
            return choose_demanded(demanded, question, product, choice, plan);
    }
    TRY(selector_choose(question->selector, question->problem, question->machine, question->wanted,
                        question->why, choice, plan));
    const HeddleConfig *fixed =
        choice->source == HEDDLE_FROM_OVERRIDE ? &plan->config : question->wanted;
    for (; schedule; schedule = schedule->next) {
        if (!schedule->is_matched || strcmp(schedule->product, product) != 0 ||
            first_conflict(schedule, &plan->config) < TILE_FIELDS)
            continue;
        if (plan_matched(schedule, question, fixed, plan) == HEDDLE_OK) {
            attach(schedule, choice, plan);
            break;
        }
        report(question->why, "%s: passed over: %s", schedule->file.name, heddle_error_message());
    }
    return HEDDLE_OK;
}
