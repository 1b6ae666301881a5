/* Sorts the workgroups of a grid into a few kinds, by how much they do. */
#pragma once

#include "emulator/timing/model.h"

enum { MAX_KINDS = 3 };

typedef struct {
    uint64_t workgroup; /* one of the kind */
    double share;       /* of the working workgroups; 0 for a kind that is very rare */
} Kind;

typedef struct {
    /* Workgroups that end without touching vector memory only pad the grid, and are not counted. */
    uint64_t working;
    Kind kinds[MAX_KINDS]; /* the commonest first */
    uint32_t kind_count;
} Survey;

Survey survey_grid(Model *model);

/* Visits every workgroup once, in steps of the golden ratio: any prefix is spread evenly, and
 * falls in with no period of the tile order. */
uint64_t scattered(uint64_t workgroups, uint64_t position);
