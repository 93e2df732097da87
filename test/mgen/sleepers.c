#include "sleepers.h"

#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void sleep_forever(pid_t parent)
{
	/* The parent may have died before the request was made. */
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		_exit(EXIT_FAILURE);
	prctl(PR_SET_NAME, "sleeper");
	for (;;)
		pause();
}

struct sleepers sleepers_start(int count)
{
	const pid_t parent = getpid();
	pid_t *pids = count ? calloc(count, sizeof(*pids)) : NULL;

	if (count && !pids)
		err(EXIT_FAILURE, "cannot start %d sleepers", count);
	for (int i = 0; i < count; i++) {
		pids[i] = fork();
		if (pids[i] < 0)
			err(EXIT_FAILURE, "cannot start sleeper %d of %d", i + 1, count);
		if (pids[i] == 0)
			sleep_forever(parent);
	}
	return (struct sleepers){ .pids = pids, .count = count };
}

void sleepers_end(struct sleepers *sleepers)
{
	for (int i = 0; i < sleepers->count; i++)
		kill(sleepers->pids[i], SIGKILL);
	for (int i = 0; i < sleepers->count; i++)
		waitpid(sleepers->pids[i], NULL, 0);
	free(sleepers->pids);
}
