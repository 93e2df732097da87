#include "stop.h"

#include <err.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "clock.h"

/* Globals, because a signal handler can reach nothing else. */
static atomic_bool requested;
static int wakeup_fd; /* never read, so that it stays ready for all threads */

static void request_stop(int signal_number)
{
	const int saved_errno = errno;

	(void)signal_number;
	requested = true;
	eventfd_write(wakeup_fd, 1);
	errno = saved_errno;
}

void stop_install(void)
{
	const struct sigaction action = { .sa_handler = request_stop, .sa_flags = SA_RESTART };

	wakeup_fd = eventfd(0, EFD_CLOEXEC);
	if (wakeup_fd < 0 || sigaction(SIGTERM, &action, NULL) || sigaction(SIGINT, &action, NULL))
		err(EXIT_FAILURE, "cannot handle signals");
}

bool stop_requested(void)
{
	return requested;
}

void stop_sleep_until(int64_t deadline)
{
	struct pollfd wakeup = { .fd = wakeup_fd, .events = POLLIN };
	int64_t left;

	while (!requested && (left = deadline - clock_ns(CLOCK_MONOTONIC)) > 0) {
		const struct timespec timeout = { left / NS_PER_S, left % NS_PER_S };

		ppoll(&wakeup, 1, &timeout, NULL);
	}
}
