/* reduce-body: the transitive reduction of the Body edges alone. A node placed both in a body and
 * in one nested inside it keeps only the inner place, so simplify does not run this. */
#include "transforms/simplify_passes.h"

const EdgeRule reduce_body_rule = {.judged = EDGE_BIT(EDGE_BODY), .followed = EDGE_BIT(EDGE_BODY)};
