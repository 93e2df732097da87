/*
 * Saves all that the model is told, as a compressed perf.data in pipe form. That form is only ever
 * appended to, so the file may be a pipe, and that of a killed run is good up to its last frame.
 * A regular file changes to the file form when it is finished: see trailer.h.
 */
#pragma once

#include "common/collect/observer.h"
#include "common/collect/scope.h"

struct recorder;

/* It keeps everything in memory until it is given a file. */
struct recorder *recorder_new(bool keep_arguments);
/* Its command and that one's descendants keep their arguments anyway. Accepts a NULL recorder. */
void recorder_set_scope(struct recorder *recorder, const struct scope *scope);
void recorder_set_file(struct recorder *recorder, int fd);
/* To the recorder `context`, from any thread. It is written with the next round. */
void recorder_post_note(void *context, const char *text);
/* Writes the rest, and marks the end. Returns the errno of the first write that failed, or 0. */
int recorder_finish(struct recorder *recorder, enum run_end end);
/* The file stays the caller's. Accepts NULL. */
void recorder_free(struct recorder *recorder);

/* Accepts NULL, for no observer. */
struct observer recorder_observer(struct recorder *recorder);
