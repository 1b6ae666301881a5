/* The streams whose instructions a schedule's file spells out itself. */
#pragma once

#include "schedules/loop_graph.h"
#include "schedules/schedule.h"

/* The list under `key`, which has a code for each entry of the stream. */
const YamlNode *schedule_codes(const CustomSchedule *schedule, const char *name, const char *key);

/* Fills in the ops of SYNC from syncCode, and those of SNOP from snopCode. */
void describe_syncs_and_nops(const CustomSchedule *schedule, LoopOp *ops);
