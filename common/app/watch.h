/* A run that stays on gives each interval a verdict, for the metrics and the history. */
#pragma once

#include "common/app/run.h"

void watch_add_needs(const struct run *run, struct machine_request *request);
void watch_take(struct run *run, const struct snapshot *snapshot);
