/*
 * Saves all that the model is told, as a perf.data in pipe form. That form is only ever appended
 * to, so a run that is killed leaves a file that is good up to its last whole record.
 */
#pragma once

#include "common/collect/observer.h"

struct recorder;

/* It keeps everything in memory until it is given a file. */
struct recorder *recorder_new(void);
void recorder_set_file(struct recorder *recorder, int fd);
/* Returns the errno of the first write that failed, or 0. The file stays the caller's. */
int recorder_free(struct recorder *recorder);

/* Accepts NULL, for no observer. */
struct observer recorder_observer(struct recorder *recorder);
