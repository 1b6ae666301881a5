/* When each operation of a K step should issue, for the prefetch pass. */
#pragma once

#include "graph/graph.h"

/* An operation and its time in cycles, where the step's first Multiply is at 0. */
typedef struct {
    NodeId node;
    int time;
    int rank; /* in program order; decides between equal times */
} Timed;

typedef Vec(Timed) TimedList;

typedef struct {
    TimedList copies;  /* from device memory into LDS, straight or through registers */
    TimedList compute; /* all else but the Waits and Barriers that hand buffers over */
    /* The rest is the result. */
    int period;
    int publish_time; /* all waves' copies of the step have landed */
    int free_time;    /* all waves have read the stage that the step's copies overwrite */
    bool one_barrier; /* an earlier step's publishing barrier also frees */
} StepTimes;

void time_step(Graph *graph, StepTimes *step);
