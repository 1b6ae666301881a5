/* The self-test's GEMMs, as options of `heddle run`. Each list ends with a zeroed row. */
#pragma once

typedef struct {
    const char *name, *options;
} NamedGemm;

/* Small and ragged: between them, every type, layout and way of splitting the work. */
extern const NamedGemm checked_gemms[];
/* Large: where the cycle model has most to say. */
extern const NamedGemm timed_gemms[];
