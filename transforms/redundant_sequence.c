/* redundant-sequence: the transitive reduction of the Sequence edges. It follows no Body edge,
 * because a Sequence edge also tells which body its end belongs to. */
#include "transforms/simplify_passes.h"

const EdgeRule redundant_sequence_rule = {.judged = EDGE_BIT(EDGE_SEQUENCE),
                                          .followed = EDGE_BIT(EDGE_SEQUENCE)};
