#include "common/app/signals.h"

#include <errno.h>
#include <sys/signalfd.h>
#include <unistd.h>

static int divert(const int *numbers, size_t count)
{
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < count; i++)
		sigaddset(&set, numbers[i]);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

int signals_open(struct signals *signals, bool screen, struct error *error)
{
	static const int quit[] = { SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGHUP };
	/* With SIGXFSZ held back, a write past the limit on file size fails and can be reported. */
	static const int other[] = { SIGCHLD, SIGXFSZ, SIGWINCH, SIGTSTP, SIGCONT };
	struct sigaction hangup;

	/* A blocked signal is delivered even if it is ignored, which would defeat nohup. */
	sigaction(SIGHUP, NULL, &hangup);
	signals->quit = divert(quit, ARRAY_SIZE(quit) - (hangup.sa_handler == SIG_IGN));
	signals->other = divert(other, screen ? ARRAY_SIZE(other) : 2);
	if (signals->quit < 0 || signals->other < 0)
		return error_set(error, errno, "Cannot watch for signals. %s; see 'ulimit -n'.",
				 strerror(errno));
	return 0;
}

void signals_close(const struct signals *signals)
{
	close(signals->quit);
	close(signals->other);
}

int signals_next(const struct signals *signals)
{
	struct signalfd_siginfo info;

	return read(signals->other, &info, sizeof(info)) == sizeof(info) ? (int)info.ssi_signo : 0;
}

enum interruption signals_interruption(const struct signals *signals)
{
	struct signalfd_siginfo info;

	while (read(signals->quit, &info, sizeof(info)) == sizeof(info))
		if (info.ssi_signo == SIGINT)
			return info.ssi_code == SI_KERNEL ? INTERRUPTED_BY_TERMINAL
							  : INTERRUPTED_BY_PROCESS;
	return NOT_INTERRUPTED;
}
