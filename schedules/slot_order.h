/* slotOrder: how a file says that the streams of a slot interleave, as a scheduler's do. */
#pragma once

#include "schedules/schedule.h"

void read_slot_orders(CustomSchedule *schedule);

/* Whether the slot's order names all the ops that it holds. */
bool slot_order_applies(const CustomSchedule *schedule, const int32_t *slots, int32_t slot);

/* `ops` is all of them, by slot and then by number. */
void apply_slot_orders(Arena *arena, const CustomSchedule *schedule, const int32_t *slots,
                       uint32_t *ops);
