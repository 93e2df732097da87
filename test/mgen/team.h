/* The worker threads, named "worker0" and so on. They share the two buffers. */
#ifndef MGEN_TEAM_H
#define MGEN_TEAM_H

#include <sys/types.h>

#include "work.h"

struct team;

/* Returns once every thread has its name and is waiting for team_run(). */
struct team *team_new(const struct mgen_options *options, const struct buffer buffers[SIDES]);
void team_free(struct team *team);

pid_t team_tid(const struct team *team, int index);

/* Lets the threads work, or works itself if there are none, and returns the total. Call once. */
struct load_counts team_run(struct team *team);

#endif
