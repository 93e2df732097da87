/* Child processes, named "sleeper", that only fill the process table. They die with the parent. */
#ifndef MGEN_SLEEPERS_H
#define MGEN_SLEEPERS_H

#include <sys/types.h>

struct sleepers {
	pid_t *pids;
	int count;
};

/* Call before there are threads, buffers or signal handlers for the children to inherit. */
struct sleepers sleepers_start(int count);

/* Kills and reaps them, so that none is left in /proc once the parent has gone. */
void sleepers_end(struct sleepers *sleepers);

#endif
