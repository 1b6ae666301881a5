#include "view.h"

#include <inttypes.h>
#include <stdio.h>

int64_t view_count(const View *view, int first, int end) {
    uint64_t count = 1; /* an empty tensor's other sizes may overflow */
    for (int axis = first; axis < end; axis++)
        count *= (uint64_t)view->sizes[axis];
    return (int64_t)count;
}

bool view_fold(const View *view, int first, int end, int64_t *stride) {
    int64_t count = 1;
    *stride = 0;
    for (int axis = end - 1; axis >= first && view->sizes[axis]; axis--) {
        if (view->sizes[axis] == 1)
            continue;
        if (count == 1)
            *stride = view->strides[axis];
        else if (view->strides[axis] != *stride * count)
            return false;
        count *= view->sizes[axis];
    }
    return true;
}

bool view_is_contiguous(const View *view) {
    int64_t stride;
    return view_count(view, 0, view->rank) <= 1 ||
           (view_fold(view, 0, view->rank, &stride) && stride == 1);
}

bool view_sizes_match(const View *view, const View *other, int axes) {
    for (int axis = 0; axis < axes; axis++)
        if (view->sizes[axis] != other->sizes[axis])
            return false;
    return true;
}

uint8_t view_alignment(const View *view) {
    enum { FULL_ALIGNMENT = 16 };
    uintptr_t bits = view ? (uintptr_t)view->data % FULL_ALIGNMENT : 0;
    return (uint8_t)(bits & -bits);
}

static void swap_with_next(int64_t *values) {
    int64_t first = values[0];
    values[0] = values[1];
    values[1] = first;
}

void view_transpose(View *view) {
    if (view->rank < 2)
        return;
    swap_with_next(&view->sizes[view->rank - 2]);
    swap_with_next(&view->strides[view->rank - 2]);
}

bool view_expand(View *view, int rank, const int64_t *sizes) {
    int added = rank - view->rank;
    if (added < 0)
        return false;
    for (int axis = 0; axis < view->rank; axis++)
        if (view->sizes[axis] != 1 && view->sizes[axis] != sizes[axis + added])
            return false;
    for (int axis = rank - 1; axis >= 0; axis--) {
        bool is_repeated = axis < added || view->sizes[axis - added] == 1;
        view->strides[axis] = is_repeated ? 0 : view->strides[axis - added];
        view->sizes[axis] = sizes[axis];
    }
    view->rank = rank;
    return true;
}

void view_pack(View *view) {
    uint64_t stride = 1;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        view->strides[axis] = (int64_t)stride;
        stride *= view->sizes[axis] ? (uint64_t)view->sizes[axis] : 1;
    }
}

ShapeText view_shape(const View *view) {
    enum { LONGEST_SIZE = 32 };
    ShapeText shape = {"["};
    int length = 1, axis = 0;
    for (; axis < view->rank && length < SHAPE_TEXT_BYTES - LONGEST_SIZE; axis++)
        length += snprintf(shape.text + length, LONGEST_SIZE, "%s%" PRId64, axis ? ", " : "",
                           view->sizes[axis]);
    (void)snprintf(shape.text + length, SHAPE_TEXT_BYTES - length, "%s]",
                   axis < view->rank ? ", ..." : "");
    return shape;
}
