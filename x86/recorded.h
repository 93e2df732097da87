/* What an event in someone else's perf.data is, from its attr and the names in the file. */
#pragma once

#include "common/platform.h"

void recorded_recognise(const struct recorded_event *event, struct origin *origin,
			struct raw_reader *raw);
