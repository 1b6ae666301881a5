/* From a kernel class to a loadable code object, with no cache. Thread-safe. */
#pragma once

#include "gemm/arguments.h"
#include "heddle/tools.h"

struct HeddleGraph;

typedef enum { EMIT_OBJECT, EMIT_ASSEMBLY, EMIT_DOT, EMIT_GRAPH, EMIT_SCHEDULE } Emit;

typedef struct Schedules Schedules;

typedef struct {
    const char *name, *text;
    size_t size;
} ScheduleText;

typedef struct {
    Emit emit;
    const char *after;           /* DOT and graph: stop after this pass; NULL: after the last */
    const char *const *disabled; /* names of passes to skip, ending in NULL; may be NULL */
    bool verify;                 /* run the verifier after every pass */
    Schedules *schedules;        /* has the one that a class names, if it names one */
    /* For compile_in_graph of a class: NULL, or a custom schedule; and where its verdict goes, if
     * anywhere. */
    const ScheduleText *schedule;
    HeddleScheduleReport *report;
} CompileOptions;

enum { MAX_KERNEL_NAME = 128, MAX_PASSES = 32 };

typedef struct {
    void *bytes; /* from malloc; text is terminated */
    size_t size;
    char name[MAX_KERNEL_NAME]; /* the kernel's symbol */
    uint32_t block_threads;
    uint32_t dynamic_lds_bytes; /* that a launch must ask for; 0 where the code object says */
    ArgumentLayout arguments;   /* of a GEMM */
    uint32_t pass_count;
    struct {
        const char *name;
        double ms;
        uint32_t nodes, edges; /* of the control graph after the pass */
    } passes[MAX_PASSES];
} Compiled;

/* Stops before the assembler. With a class, it is first built in the graph, which is empty. */
HeddleStatus compile_in_graph(struct HeddleGraph *graph, const GemmClass *kernel,
                              const CompileOptions *options, Compiled *out);
/* Lowers the graph in place. */
HeddleStatus compile_graph(struct HeddleGraph *graph, const CompileOptions *options, Compiled *out);
HeddleStatus compile_gemm(const GemmClass *kernel, const CompileOptions *options, Compiled *out);

/* What a launch of a loaded object must ask for. */
uint32_t object_dynamic_lds_bytes(const Target *target, const void *object, size_t size);
