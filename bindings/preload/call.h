/* One of the program's GEMM calls, whichever library it was meant for. */
#pragma once

#include "driver.h"
#include "heddle/heddle.h"

/* Calls the real library with the program's arguments, but with this C and D. */
typedef int OriginalCall(const void *arguments, const void *c, void *d);

typedef struct {
    const char *routine;
    Vendor vendor;
    OriginalCall *original;
    const void *arguments, *c;
    void *d, *stream;

    const char *declined; /* why it cannot be put in Heddle's terms, which follow; or NULL */
    HeddleGemm gemm;
    HeddleOperands operands;
} Call;

/* Serves or forwards the call, and gives the status for the program. */
int serve(Call *call);

/* Calls the real library. */
int forward(const Call *call, const void *c, void *d);

/* True below `forward`. The libraries call each other, and such calls are not the program's. */
bool is_forwarding(void);
