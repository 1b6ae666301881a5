/* The text form's tables, against the structs that they describe. */
#include "graph/text/fields.h"

#include <criterion/criterion.h>
#include <string.h>

/* Only gcc can tell a struct's members from its padding. */
#if __has_builtin(__builtin_clear_padding)
static void expect_covered(const char *name, const Field *fields, Payload payload, size_t start,
                           uint8_t *members, size_t size) {
    for (const Field *field = fields; field->member; field++)
        if (field->payload == payload && field->offset >= start && field->offset < start + size)
            memset(members + field->offset - start, 0, field->size);
    for (size_t at = 0; at < size; at++)
        cr_assert(!members[at], "graph/text/fields.c lacks the member at byte %zu of %s", at, name);
}

#define EXPECT_COVERED(Type, fields, payload, start, size)                        \
    do {                                                                          \
        Type members;                                                             \
        memset(&members, 0xff, sizeof members);                                   \
        __builtin_clear_padding(&members);                                        \
        expect_covered(#Type, fields, payload, start, (uint8_t *)&members, size); \
    } while (0)
#define EXPECT_RECORD(Type, fields) EXPECT_COVERED(Type, fields, PAYLOAD_NONE, 0, sizeof(Type))
#define PAYLOAD_CASE(payload, Type)                                                  \
    case payload:                                                                    \
        EXPECT_COVERED(Type, operation_fields, payload, offsetof(Operation, access), \
                       sizeof(Type));                                                \
        break

Test(fields, every_member_has_a_row) {
    EXPECT_RECORD(Graph, kernel_fields);
    EXPECT_RECORD(Tile, sections[FIELD_TILE].fields);
    EXPECT_RECORD(Layout, sections[FIELD_LAYOUT].fields);
    EXPECT_RECORD(Value, sections[FIELD_VALUE].fields);
    EXPECT_RECORD(Buffer, sections[FIELD_BUFFER].fields);
    for (OpKind kind = 0; kind < OP_COUNT; kind++)
        switch (kind_payload(kind)) {
            PAYLOAD_CASE(PAYLOAD_LOOP, Loop);
            PAYLOAD_CASE(PAYLOAD_CONDITIONAL, Conditional);
            PAYLOAD_CASE(PAYLOAD_ACCESS, Access);
            PAYLOAD_CASE(PAYLOAD_TMA, TmaCopy);
            PAYLOAD_CASE(PAYLOAD_MULTIPLY, Multiply);
            PAYLOAD_CASE(PAYLOAD_ASSIGN, Assign);
            PAYLOAD_CASE(PAYLOAD_REDUCE, Reduce);
            PAYLOAD_CASE(PAYLOAD_SHUFFLE, Shuffle);
            PAYLOAD_CASE(PAYLOAD_POSITION, Position);
            PAYLOAD_CASE(PAYLOAD_SCALAR, ReadScalar);
            PAYLOAD_CASE(PAYLOAD_SYNC, Sync);
        case PAYLOAD_NONE: break;
        }
}
#endif

/* gcc misplaces the padding that follows a long array, so this one is counted. */
Test(fields, every_member_that_operations_share_has_a_row) {
    enum { PADDING_AFTER_BUFFER = 2 };
    size_t bytes = PADDING_AFTER_BUFFER + sizeof(Access); /* the largest payload */
    for (const Field *field = operation_fields; field->member; field++)
        bytes += field->payload ? 0 : field->size;
    cr_expect_eq(bytes, sizeof(Operation), "graph/text/fields.c lacks a member of Operation");
}

static void expect_distinct_keys(const Field *fields, Payload payload) {
    int count = 0;
    for (const Field *field = fields; field->member; field++) {
        count += field_applies(field, payload);
        for (const Field *earlier = fields; earlier < field; earlier++)
            cr_expect(!field_applies(field, payload) || !field_applies(earlier, payload) ||
                          strcmp(field_key(field), field_key(earlier)) != 0,
                      "%s needs a key of its own", field->member);
    }
    cr_expect_leq(count, MAX_RECORD_FIELDS);
}

Test(fields, no_two_of_a_record_share_a_key) {
    expect_distinct_keys(kernel_fields, PAYLOAD_NONE);
    for (FieldType type = 0; type < SECTION_COUNT; type++)
        expect_distinct_keys(sections[type].fields, PAYLOAD_NONE);
    for (OpKind kind = 0; kind < OP_COUNT; kind++)
        expect_distinct_keys(operation_fields, kind_payload(kind));
}
