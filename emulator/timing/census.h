/* What each workgroup does, in a launch that index arrays steer. No few can stand for the rest
 * there, so the first wave of every one is run. */
#pragma once

#include "emulator/timing/model.h"

enum { MAX_CENSUS_WORKGROUPS = 1 << 18, MAX_CENSUS_KINDS = 8 };

/* The figures are of the first wave. */
typedef struct {
    double instructions, stored_bytes, loaded_bytes;
    uint32_t first_stream, stream_count;
    uint32_t kind;
    bool works; /* it does more than read indices */
} Member;

/* What one load instruction reads for one tile. Streams that start alike are taken to stay so. */
typedef struct {
    uint64_t first_line;
    double start; /* in instructions of its wave */
    double bytes; /* of the lines that it asks for */
    uint32_t region;
} Stream;

typedef struct {
    uint64_t workgroup; /* one of the kind */
    double weight;      /* the instructions of all of them, over those of that one */
} CensusKind;

typedef struct {
    Member *members; /* by workgroup */
    Vec(Stream) streams;
    uint64_t working;
    CensusKind kinds[MAX_CENSUS_KINDS]; /* the first does the most */
    uint32_t kind_count;
} Census;

/* NULL unless the first or the last workgroup reads an index array, or if the grid is too large. */
const Census *take_census(Model *model);
