/* Hands batches of events to a sink on another thread, so that a file is read and folded at once.
 */
#pragma once

#include "common/perfdata/reorder.h"

struct relay;

struct relay *relay_new(struct sink sink);
/* Returns once fewer than REORDER_LIFE batches are in hand, so that the oldest may be reused. */
void relay_send(struct relay *relay, const struct sequence *batch);
/* Waits until the sink has taken every event. */
void relay_free(struct relay *relay);
