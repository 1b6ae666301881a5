/* A tensor's address, type and layout, which can be rearranged without a call to PyTorch. */
#pragma once

#include "torch_abi.h"

enum { MAX_RANK = 64, SHAPE_TEXT_BYTES = 160 };

typedef struct {
    const char *name; /* the argument's */
    TorchTensor tensor;
    void *data;
    const Dtype *dtype;
    int rank;
    int64_t sizes[MAX_RANK], strides[MAX_RANK]; /* in elements */
} View;

/* The size of an axis counted from the end, the last being 1. Axes before the first have size 1. */
static inline int64_t view_size_from_end(const View *view, int axis) {
    return axis <= view->rank ? view->sizes[view->rank - axis] : 1;
}

static inline bool view_is_int64(const View *view) {
    return view->dtype == dtype_named("int64");
}

static inline void view_append(View *view, int64_t size) {
    view->sizes[view->rank++] = size;
}

/* The number of elements along the axes from `first` to before `end`. */
int64_t view_count(const View *view, int first, int end);

/* Whether one stride steps through those axes. It is 0 if they hold at most one element. */
bool view_fold(const View *view, int first, int end, int64_t *stride);

bool view_is_contiguous(const View *view);

/* Whether the two have the same sizes along so many first axes. */
bool view_sizes_match(const View *view, const View *other, int axes);

/* As in HeddleAlignments, with 0 for full alignment and for NULL, so that calls which differ in
 * nothing else share a selection. */
uint8_t view_alignment(const View *view);

/* Swaps the last two axes, if there are two. */
void view_transpose(View *view);

/* Broadcasts to these sizes, by PyTorch's rules. If it cannot, the view is unchanged. */
bool view_expand(View *view, int rank, const int64_t *sizes);

/* Gives the view the strides of a contiguous tensor. */
void view_pack(View *view);

typedef struct {
    char text[SHAPE_TEXT_BYTES];
} ShapeText;

/* Such as "[2, 3]". */
ShapeText view_shape(const View *view);
