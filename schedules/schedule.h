/* A main-loop schedule as its file gives it: streams of instructions, each pinned to a slot. Slot i
 * follows the MFMA at position i, and slot -1 precedes the first. docs/schedules.md has the format.
 *
 * All of schedules/ runs inside arena_run on the YAML's arena. */
#pragma once

#include "support/yaml.h"

enum {
    SCHEDULE_VERSION = 2, /* of `format: heddle` */
    MAX_CODE_PATHS = 4,   /* a wave picks its path by SIMD */
    MAX_MFMAS = 2048,
    MAX_STREAMS = 64,
    MAX_STREAM_NAME = 32,
    MAX_SCHEDULED_OPS = 8192, /* beside the MFMAs */
    MAX_WAIT_COUNT = 1023
};

/* Instructions ("ops") are numbered through the streams in order, which is also their order within
 * a slot. */
typedef struct {
    const char *name;
    uint32_t first_op, count;
    const YamlNode *key, *lists[MAX_CODE_PATHS]; /* for messages; NULL where the file has none */
} Stream;

/* Overrides the streams' order within one slot, while that holds no op beyond those named. */
typedef struct {
    const YamlNode *key;
    Vec(uint8_t) streams; /* for each op in turn, its stream's number */
} SlotOrder;

typedef struct {
    const Yaml *yaml;
    uint32_t mfma_count, op_count, path_count;
    bool reorders_mfmas;
    /* The first is "MFMA", in the original order: op n is MFMA n, and its slot is its position. */
    Vec(Stream) streams;
    int32_t *slots[MAX_CODE_PATHS]; /* by op */
    SlotOrder *slot_orders;         /* by slot + 1; NULL without any */
} CustomSchedule;

/* Reads numCodePaths, numMfma, mfmaReorder and optSchedule. */
CustomSchedule schedule_read(const Yaml *yaml);

/* An empty stream if there is none of that name. */
const Stream *schedule_stream(const CustomSchedule *schedule, const char *name);
const Stream *schedule_stream_of(const CustomSchedule *schedule, uint32_t op);

/* Fails with "file:line: STREAM has N entries, but `reason`". */
_Noreturn void schedule_fail_length(const CustomSchedule *schedule, const Stream *stream,
                                    const char *reason);
