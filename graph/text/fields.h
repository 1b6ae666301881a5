/* The fields of a kernel's records in its text form. Reading and writing both go by these. */
#pragma once

#include "graph/graph.h"

typedef enum {
    FIELD_TILE, /* handles to what has a section of its own come first */
    FIELD_LAYOUT,
    FIELD_VALUE,
    FIELD_BUFFER,
    SECTION_COUNT,
    FIELD_DIM = SECTION_COUNT,
    FIELD_NODE,
    FIELD_EXPR,
    FIELD_SLICE,
    FIELD_BUFFER_SET, /* a bit for each */
    FIELD_FLAG,
    FIELD_BYTE,
    FIELD_INT,
    FIELD_LONG,
    FIELD_NAME,
    FIELD_TARGET,
    FIELD_ELSEWHERE /* the text says it in another way, or it follows from the rest */
} FieldType;

typedef struct {
    const char *member;
    size_t offset, size; /* an array is written as a list */
    FieldType type;
    bool in_programs;                       /* or else only passes set it */
    Payload payload;                        /* of an operation's field that only some kinds have */
    const char *key;                        /* NULL: the last word of `member` */
    int64_t min, max;                       /* of a number; both 0: from 0 to INT32_MAX */
    const char *(*choice)(unsigned number); /* an enumeration's names; NULL past the last */
} Field;

/* A dimension, with the coordinate edge that leads to it. */
typedef struct {
    ExprId is;
    DimKind kind;
    CoordinateEdgeKind edge;
    DimId from[MAX_EDGE_DIMS];
    int digit; /* its place among the edge's outputs */
    int depth; /* of the loop in which it changes, from 1 */
    int64_t size;
    uint32_t swizzle_group;
} DimRecord;

enum { MAX_RECORD_FIELDS = 48, LAST_ARGUMENT_OFFSET = 4088 };

typedef struct {
    int64_t min, max, multiple;
    int offset;
    ScalarType type;
} ArgumentRecord;

/* What a field that a file leaves out is. Each depends on fields that it leaves alone. */
void set_usual_settings(Graph *graph);
DimRecord usual_dim(DimKind kind);
ArgumentRecord usual_argument(ScalarType type, uint32_t end_of_earlier);

/* Each ends in one without a member. */
extern const Field kernel_fields[], argument_fields[], dim_fields[], operation_fields[];

/* A record's name, where it has one, is its first member. */
typedef struct {
    const char *key, *noun;
    const Field *fields;
    size_t record_size;
    const void *usual;
} Section;

extern const Section sections[SECTION_COUNT];

const char *field_key(const Field *field);
size_t field_item_size(const Field *field);
/* Of a handle, a flag or a number. */
int64_t field_get(const Field *field, const void *item);
void field_set(const Field *field, void *item, int64_t value);

static inline bool field_applies(const Field *field, Payload payload) {
    return field->type != FIELD_ELSEWHERE && (!field->payload || field->payload == payload);
}

const char *scalar_type_name(unsigned number);
const char *coordinate_edge_name(unsigned number);
const char *sync_kind_name(unsigned number);
