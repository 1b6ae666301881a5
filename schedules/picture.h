/* The neighbourhood of a fault, as text. */
#pragma once

#include "heddle/tools.h"
#include "schedules/fault.h"
#include "support/text.h"

/* One row for each slot at or next to an event of the fault. The report gives the legal slots. */
void draw_fault(Text *text, const Timeline *timeline, const Fault *fault,
                const HeddleScheduleReport *report);
