/* heddle logic */
#include "cli/subcommands.h"
#include "selection/library.h"

typedef struct {
    Command *command;
    Library library;
    Arena arena;
} Summary;

static uint32_t rows_of(const Logic *logic) {
    return logic->method == METHOD_RANGE ? logic->forest_count : logic->row_count;
}

static const char *dialect_name(const Logic *logic) {
    return logic->dialect == DIALECT_TENSILELITE ? "TensileLite" : "Tensile";
}

static uint32_t flags_of(const Logic *logic) {
    return logic->type.flags |
           (logic->needed_flags & (HEDDLE_LOGIC_FP16_ALT | HEDDLE_LOGIC_FP16_ALT_ROUND));
}

static void print_logic(const Logic *logic) {
    char type[MAX_PROBLEM_TYPE_NAME];
    problem_type_name(&logic->type, type);
    printf("%s\n  GPU        %s", logic->file, logic->architecture);
    if (logic->cu_count)
        printf(", %d CUs", logic->cu_count);
    if (logic->is_apu >= 0)
        printf(", %san APU", logic->is_apu ? "" : "not ");
    printf("\n  problems   %s", type);
    for (uint32_t rest = flags_of(logic); rest; rest &= rest - 1)
        printf(", %s", logic_flag_name(rest));
    printf("\n  library    %s (%s), %s\n", logic->method_name, dialect_name(logic), logic->metric);
    printf("  solutions  %u\n  rows       %u\n", logic->solution_count, rows_of(logic));
    if (logic->method == METHOD_DECISION_TREE)
        printf("  trees      %u, in %u forests\n", logic->tree_count, logic->forest_count);
    if (logic->timing)
        printf("  times      %s\n", logic->timing);
    if (logic->defect)
        printf("  unusable   %s\n", logic->defect);
}

static json_t *describe(const Logic *logic) {
    char type[MAX_PROBLEM_TYPE_NAME];
    problem_type_name(&logic->type, type);
    json_t *flags = json_array();
    for (uint32_t rest = flags_of(logic); rest; rest &= rest - 1)
        json_array_append_new(flags, json_string(logic_flag_name(rest)));
    return json_pack("{so so so? ss so so ss so sI sI sI so? so?}", "file", json_text(logic->file),
                     "architecture", json_text(logic->architecture), "cu_count",
                     logic->cu_count ? json_integer(logic->cu_count) : NULL, "problem_type", type,
                     "flags", flags, "library", json_text(logic->method_name), "dialect",
                     dialect_name(logic), "metric", json_text(logic->metric), "solutions",
                     (json_int_t)logic->solution_count, "rows", (json_int_t)rows_of(logic), "trees",
                     (json_int_t)logic->tree_count, "timing",
                     logic->timing ? json_text(logic->timing) : NULL, "unusable",
                     logic->defect ? json_text(logic->defect) : NULL);
}

static void summarise(void *context) {
    Summary *summary = context;
    uint32_t count;
    const Logic **list = library_list(&summary->library, &summary->arena, &count);
    json_int_t solutions = 0, rows = 0;
    json_t *libraries = summary->command->json ? json_array() : NULL;
    for (uint32_t i = 0; i < count; i++) {
        solutions += list[i]->solution_count;
        rows += rows_of(list[i]);
        if (summary->command->json)
            json_array_append_new(libraries, describe(list[i]));
        else
            print_logic(list[i]);
    }
    if (summary->command->json) {
        HeddleStatus status =
            command_answer(summary->command, json_pack("{sI sI so}", "solutions", solutions, "rows",
                                                       rows, "libraries", libraries));
        if (status != HEDDLE_OK)
            arena_escape(&summary->arena, status);
    } else if (count > 1) {
        printf("%u libraries, %lld solutions, %lld rows\n", count, solutions, rows);
    }
}

HeddleStatus logic_command(Command *command) {
    TRY(command_parse(command, NULL, 1, 1));
    Summary summary = {.command = command};
    HeddleStatus status = library_read(&summary.library, command->operands.at[0], &note_reporter);
    if (status == HEDDLE_OK)
        status = arena_run(&summary.arena, summarise, &summary);
    arena_free(&summary.arena);
    library_free(&summary.library);
    return status;
}
