/* redundant-body: a node that follows another node of a body is in that body already, and needs no
 * edge to say so. A Conditional's else body counts as a body of its own. */
#include "transforms/simplify_passes.h"

const EdgeRule redundant_body_rule = {.judged = EDGE_BIT(EDGE_BODY) | EDGE_BIT(EDGE_ELSE),
                                      .followed = EDGE_BIT(EDGE_SEQUENCE)};
