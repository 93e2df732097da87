/*
 * Saves all that the model is told, as a perf.data in pipe form. That form is only ever appended
 * to, so a run that is killed leaves a file that is good up to its last whole record.
 */
#pragma once

#include "common/model/model.h"
#include "common/platform.h"

struct recorder;

/* It keeps everything in memory until it is given a file. */
struct recorder *recorder_new(void);
void recorder_set_file(struct recorder *recorder, int fd);
/* Returns the errno of the first write that failed, or 0. The file stays the caller's. */
int recorder_free(struct recorder *recorder);

void recorder_describe(struct recorder *recorder, const struct plan *plan,
		       const struct topology *topology);
/* Before each round's events, with the time at which the rings were drained. */
void recorder_begin_round(struct recorder *recorder, uint64_t now);
void recorder_take(struct recorder *recorder, const struct event *event);
void recorder_end_interval(struct recorder *recorder, const struct interval_end *end);
/* Writes what has been gathered. Returns false once a write has failed. */
bool recorder_flush(struct recorder *recorder);
