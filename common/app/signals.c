#include "common/app/signals.h"

#include "common/util/clock.h"
#include "common/util/fatal.h"

#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* For a summary, and then again for an orderly end, whose own waits add up to less. */
#define GRACE_S 20

static sigset_t block(const int *numbers, size_t count)
{
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < count; i++)
		sigaddset(&set, numbers[i]);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return set;
}

static void ring_after(const struct signals *signals, double seconds)
{
	const struct itimerspec when = { .it_value = ns_timespec((uint64_t)(seconds * NS_PER_S)) };

	timer_settime(signals->timer, 0, &when, NULL);
}

void signals_quit(struct signals *signals)
{
	if (atomic_exchange(&signals->quitting, true))
		return;
	ring_after(signals, GRACE_S);
	eventfd_write(signals->quit, 1);
}

static void end_command(const struct signals *signals)
{
	const int pid = signals->command;

	if (pid)
		kill(pid, signals->interruption == INTERRUPTED_BY_HANGUP ? SIGHUP : SIGTERM);
}

static _Noreturn void leave_by_force(const struct signals *signals)
{
	end_command(signals);
	/* The terminal or stderr may be what is stuck. Then the timer's signal ends us. */
	ring_after(signals, 1);
	signal(SIGALRM, SIG_DFL);
	pthread_sigmask(SIG_UNBLOCK, &signals->endings, NULL);
	fatal_exit("numatop: Gave up waiting for a file or a process, in order to end.\n");
}

static enum interruption interruption_of(const siginfo_t *info)
{
	if (info->si_signo != SIGINT)
		return info->si_signo == SIGHUP ? INTERRUPTED_BY_HANGUP : INTERRUPTED_TO_END;
	return info->si_code == SI_KERNEL ? INTERRUPTED_BY_TERMINAL : INTERRUPTED_BY_PROCESS;
}

static void take(struct signals *signals, const siginfo_t *info)
{
	if (!signals->interruption)
		signals->interruption = interruption_of(info);
	if (!signals->quitting && atomic_exchange(&signals->may_conclude, false)) {
		ring_after(signals, GRACE_S);
		eventfd_write(signals->conclude, 1);
	} else {
		signals_quit(signals);
	}
}

/* The SIGPIPE of a failed write goes to the thread that wrote, so it is never seen here. */
static void *watch(void *context)
{
	struct signals *signals = context;
	siginfo_t info;

	pthread_setname_np(pthread_self(), "numatop-signals");
	for (;;) {
		if (sigwaitinfo(&signals->endings, &info) < 0)
			continue;
		if (info.si_signo == SIGALRM && info.si_pid == getpid() && info.si_code != SI_TIMER)
			return NULL;
		if (info.si_code != SI_TIMER)
			take(signals, &info);
		else if (signals->quitting)
			leave_by_force(signals);
		else if (signals->interruption)
			signals_quit(signals);
		else
			end_command(signals);
	}
}

int signals_open(struct signals *signals, bool screen, struct error *error)
{
	static const int endings[] = { SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGALRM, SIGHUP };
	/* With SIGXFSZ held back, a write past the limit on file size fails and can be reported. */
	static const int others[] = { SIGCHLD, SIGXFSZ, SIGWINCH, SIGTSTP, SIGCONT };
	const sigset_t other = block(others, screen ? ARRAY_SIZE(others) : 2);
	struct sigevent ring = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGALRM };
	struct sigaction hangup;

	/* A blocked signal is delivered even if it is ignored, which would defeat nohup. */
	sigaction(SIGHUP, NULL, &hangup);
	signals->endings = block(endings, ARRAY_SIZE(endings) - (hangup.sa_handler == SIG_IGN));
	signals->other = signalfd(-1, &other, SFD_CLOEXEC | SFD_NONBLOCK);
	signals->quit = eventfd(0, EFD_CLOEXEC);
	signals->conclude = eventfd(0, EFD_CLOEXEC);
	if (signals->other < 0 || signals->quit < 0 || signals->conclude < 0 ||
	    timer_create(CLOCK_MONOTONIC, &ring, &signals->timer) ||
	    (errno = pthread_create(&signals->thread, NULL, watch, signals)))
		return error_set(error, errno, "Cannot watch for signals. %m; see 'ulimit -a'.");
	signals->started = true;
	return 0;
}

void signals_close(struct signals *signals)
{
	if (signals->started) {
		pthread_kill(signals->thread, SIGALRM);
		pthread_join(signals->thread, NULL);
		timer_delete(signals->timer);
	}
	close(signals->conclude);
	close(signals->quit);
	close(signals->other);
}

void signals_guard_command(struct signals *signals, int pid, double seconds)
{
	signals->command = pid;
	if (seconds && !signals->interruption)
		ring_after(signals, seconds + GRACE_S);
}

int signals_next(const struct signals *signals)
{
	struct signalfd_siginfo info;

	return read(signals->other, &info, sizeof(info)) == sizeof(info) ? (int)info.ssi_signo : 0;
}
