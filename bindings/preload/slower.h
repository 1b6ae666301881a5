/* The classes of problem on which Heddle is known to lose to the vendor's library. */
#pragma once

#include "heddle/heddle.h"

/* The class, in words; NULL if the problem is in none. */
const char *why_slower(const char *arch, const HeddleGemm *gemm);
