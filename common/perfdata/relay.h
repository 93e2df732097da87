/* Hands batches of events to another thread, so that a file is read and folded at once. */
#pragma once

#include "common/perfdata/reorder.h"

struct relay;
typedef void relay_taker(void *context, const struct sequence *batch);

struct relay *relay_new(relay_taker *take, void *context);
/* Returns once fewer than REORDER_LIFE batches are in hand, so that the oldest may be reused. */
void relay_send(struct relay *relay, const struct sequence *batch);
/* Waits until every batch has been taken. */
void relay_free(struct relay *relay);
