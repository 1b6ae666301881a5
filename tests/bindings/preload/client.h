/* A program that knows nothing of Heddle: it makes the GEMM calls that its arguments describe, and
 * checks their results. One file for each vendor gives what is declared here. */
#pragma once

#include "tests/bindings/preload/job.h"

typedef enum { LT, EX, STRIDED_EX, BATCHED_EX, TYPED, STRIDED_TYPED } Routine;

/* How a job is put to the library. The numbers are the vendor's own, and 0 is always the default.
 */
typedef struct {
    Routine routine;
    void *workspace, *stream;
    size_t workspace_bytes;
    bool names_bias_type, is_fast;
    int attribute, attribute_bytes; /* one more, for the descriptor */
    int64_t attribute_value;
    int math_mode, algorithm;
    void *coefficients; /* alpha, then beta 8 bytes on */
    bool are_coefficients_on_device;
} Method;

/* Between the other two, which make and destroy the thread's handle. Gives the call's status. */
int vendor_multiply(const Job *job, const Method *method);
void vendor_start_thread(void);
void vendor_end_thread(void);

void *vendor_allocate(size_t bytes);
void vendor_free(void *memory);
void vendor_upload(void *to, const void *from, size_t bytes);
void vendor_download(void *to, const void *from, size_t bytes);
void vendor_use_gpu(int gpu);
void *vendor_create_stream(void);
void vendor_wait(void *stream);
void vendor_begin_capture(void *stream);
/* Gives what vendor_replay takes. */
void *vendor_end_capture(void *stream);
void vendor_replay(void *graph, void *stream);
/* Between two rounds of calls, with nothing allocated. */
void vendor_reset(void);

/* Gives the exit status: 1 for a wrong result. */
__attribute__((visibility("default"))) int client_main(int argc, char **argv);
