/* What the blobs of a history hold. A change here needs a new version of the schema. */
#pragma once

#include "common/history/codec.h"
#include "common/table/past.h"

/* All of a snapshot but its tasks and cells. `processes` is how many rows those have. */
void pack_machine(struct codec *codec, struct snapshot *snapshot, size_t *processes);
/* What a process did in a period, which its cells follow. */
void pack_usage(struct codec *codec, struct snap_task *process, size_t *cells);
void pack_cell(struct codec *codec, struct cell *cell, size_t nodes);
/* What a result has no column for. */
void pack_result(struct codec *codec, struct past_result *result);
