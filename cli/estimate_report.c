#include "cli/estimate_report.h"

#include "cli/command.h"
#include "support/integers.h"

#include <inttypes.h>
#include <math.h>

enum { COSTLIEST_LINES = 10 };

typedef const HeddleInstructionTime *Line;

static double sum_of(const double *cycles) {
    double sum = 0;
    for (HeddleStall stall = 0; stall < HEDDLE_STALL_COUNT; stall++)
        sum += cycles[stall];
    return sum;
}

/* Fills `top`, costliest first, and returns how many there are. */
static size_t costliest(const HeddleEstimate *launch, Line top[COSTLIEST_LINES + 1]) {
    size_t count = 0;
    for (Line line = launch->instructions; line < launch->instructions + launch->instruction_count;
         line++) {
        if (line->idle_cycles < 1)
            continue;
        size_t at = count;
        for (; at && top[at - 1]->idle_cycles < line->idle_cycles; at--)
            top[at] = top[at - 1];
        top[at] = line;
        count = MIN(count + 1, COSTLIEST_LINES);
    }
    return count;
}

static void print_line(Line line) {
    HeddleStall worst = HEDDLE_STALL_NONE + 1;
    for (HeddleStall stall = worst; stall < HEDDLE_STALL_COUNT; stall++)
        if (line->cycles[stall] > line->cycles[worst])
            worst = stall;
    printf("  %c %6" PRIx64 " %8.1f %9.0f %9.0f %9.0f  %-12s  %s\n", line->in_main_loop ? '*' : ' ',
           line->address, line->executions, sum_of(line->cycles), line->idle_cycles,
           line->lds_conflict_cycles, line->cycles[worst] > 0 ? heddle_stall_name(worst) : "",
           line->text);
}

static void print_account(const HeddleEstimate *launch, bool every_instruction) {
    double total = sum_of(launch->wave_cycles);
    printf("\n  Modelled cycles of a wave\n");
    for (HeddleStall stall = 0; stall < HEDDLE_STALL_COUNT; stall++)
        if (launch->wave_cycles[stall] >= 0.5)
            printf("    %-13s %11.0f %5.1f%%\n", heddle_stall_name(stall),
                   launch->wave_cycles[stall], 100 * launch->wave_cycles[stall] / total);

    printf("\n  %s (* is in the main loop)\n   address     runs    cycles core idle conflicts  "
           "%-12s  instruction\n",
           every_instruction ? "By instruction" : "Where the matrix core idles most", "waits for");
    Line top[COSTLIEST_LINES + 1];
    size_t count = every_instruction ? launch->instruction_count : costliest(launch, top);
    for (size_t i = 0; i < count; i++)
        print_line(every_instruction ? &launch->instructions[i] : top[i]);
}

static void print_launch(const HeddleEstimate *launch) {
    printf("  grid       %" PRIu64 " workgroups, %" PRIu32 " to a CU: %.2f rounds\n",
           launch->workgroups, launch->occupancy, launch->rounds);
    printf("  matrix     cores busy %.1f%% of the launch\n",
           100 * launch->matrix_cycles / launch->cycles);
    const HeddleLoopTime *loop = &launch->loop;
    if (loop->iterations > 0)
        printf("  main loop  cores busy %.1f%%; an iteration takes %.0f cycles for %.0f "
               "instructions\n             (%.0f MFMA, %.0f VALU, %.0f s_nop), with %.0f cycles of "
               "bank conflicts\n",
               100 * loop->mfma_busy, loop->cycles, loop->instructions, loop->mfmas, loop->valus,
               loop->nops, loop->lds_conflict_cycles);
    printf("  LDS        %.0f cycles of bank conflicts on a CU\n", launch->lds_conflict_cycles);
    printf("  traffic    %.1f MB through L2, %.1f MB past it, %.1f MB at HBM; a load takes %.0f "
           "cycles\n",
           launch->l2_bytes / 1e6, launch->fabric_bytes / 1e6, launch->hbm_bytes / 1e6,
           launch->load_latency_cycles);
}

void print_estimate(const char *kernel, const PlanEstimate *estimate, bool every_instruction) {
    printf("%s\nModelled, not measured: %.0f cycles, %.2f us at %.2f GHz\n", kernel,
           estimate->cycles, estimate->microseconds, heddle_modelled_chip()->clock_ghz);
    for (uint32_t i = 0; i < estimate->launch_count; i++) {
        if (estimate->launch_count > 1)
            printf("\nLaunch %" PRIu32 ", modelled: %.0f cycles\n", i + 1,
                   estimate->launches[i].cycles);
        print_launch(&estimate->launches[i]);
        print_account(&estimate->launches[i], every_instruction);
    }
}

static json_t *whole(double value) {
    return json_integer(llround(value));
}

/* Adds to an array or, with a key, to an object; a failure leaves NULL in its place. */
static json_t *with(json_t *container, const char *key, json_t *item) {
    if ((key ? json_object_set_new(container, key, item)
             : json_array_append_new(container, item)) == 0)
        return container;
    json_decref(container);
    return NULL;
}

static json_t *stalls_json(const double *cycles) {
    json_t *object = json_object();
    for (HeddleStall stall = 0; stall < HEDDLE_STALL_COUNT; stall++)
        if (cycles[stall] > 0)
            object = with(object, heddle_stall_name(stall), json_real(cycles[stall]));
    return object;
}

static json_t *account_json(const HeddleEstimate *launch, bool every_instruction) {
    Line top[COSTLIEST_LINES + 1];
    size_t count = every_instruction ? launch->instruction_count : costliest(launch, top);
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++) {
        Line line = every_instruction ? &launch->instructions[i] : top[i];
        array = with(array, NULL,
                     json_pack("{sI so sf so sf sf sb}", "address", (json_int_t)line->address,
                               "text", json_text(line->text), "executions", line->executions,
                               "cycles", stalls_json(line->cycles), "idle_cycles",
                               line->idle_cycles, "lds_conflict_cycles", line->lds_conflict_cycles,
                               "in_main_loop", line->in_main_loop));
    }
    return array;
}

static json_t *loop_json(const HeddleLoopTime *loop) {
    return json_pack("{sf sf sf sf sf sf sf}", "mfma_busy", loop->mfma_busy, "cycles", loop->cycles,
                     "lds_conflict_cycles", loop->lds_conflict_cycles, "instructions",
                     loop->instructions, "mfmas", loop->mfmas, "valus", loop->valus, "nops",
                     loop->nops);
}

static json_t *launch_json(const HeddleEstimate *launch, bool every_instruction) {
    return json_pack("{so so sI sI sf so so so so so so so}", "cycles", whole(launch->cycles),
                     "matrix_cycles", whole(launch->matrix_cycles), "workgroups",
                     (json_int_t)launch->workgroups, "occupancy", (json_int_t)launch->occupancy,
                     "rounds", launch->rounds, "l2_bytes", whole(launch->l2_bytes), "fabric_bytes",
                     whole(launch->fabric_bytes), "hbm_bytes", whole(launch->hbm_bytes),
                     "load_latency_cycles", whole(launch->load_latency_cycles), "loop",
                     loop_json(&launch->loop), "wave_cycles", stalls_json(launch->wave_cycles),
                     "instructions", account_json(launch, every_instruction));
}

json_t *estimate_json(const char *kernel, const PlanEstimate *estimate, bool every_instruction) {
    json_t *launches = json_array();
    for (uint32_t i = 0; i < estimate->launch_count; i++)
        launches = with(launches, NULL, launch_json(&estimate->launches[i], every_instruction));
    const HeddleModelledChip *chip = heddle_modelled_chip();
    return json_pack("{sb so so sf sf so sf so sf so}", "modelled", true, "kernel",
                     json_text(kernel), "cycles", whole(estimate->cycles), "microseconds",
                     estimate->microseconds, "loop_mfma_busy",
                     estimate->launches[estimate->main_launch].loop.mfma_busy,
                     "lds_conflict_cycles", whole(ceil(estimate->lds_conflict_cycles)), "clock_ghz",
                     chip->clock_ghz, "launch_latency_cycles", whole(chip->launch_cycles),
                     "hbm_bytes_per_cycle", chip->hbm_bytes_per_cycle, "launches", launches);
}
