#include "common/collect/relay.h"

#include "common/util/fatal.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define CHUNK_BYTES 65536
#define LAST_WAIT_MS 2000

/* The relay's descriptors, beside stdout and stderr. */
enum { INPUT = STDIN_FILENO, CONTROL = STDERR_FILENO + 1, HELD };

enum relay_request { RELAY_FLUSH, RELAY_SHARE };

/* On disk, since there can be any amount of it, and /tmp is often in memory. */
static const char *holding_folder(void)
{
	return getenv("TMPDIR") ?: "/var/tmp";
}

static int holding_failure(int code, struct error *error)
{
	return error_set(error, code, "Cannot keep the command's output in '%s'. %s. Set TMPDIR.",
			 holding_folder(), strerror(code));
}

/* Returns how much is left, with errno set if there is any. */
static size_t write_all(int fd, const char *data, size_t left)
{
	while (left) {
		const ssize_t wrote = write(fd, data, left);

		if (wrote < 0 && errno != EAGAIN)
			break;
		if (wrote < 0)
			poll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, -1);
		data += MAX(wrote, 0);
		left -= (size_t)MAX(wrote, 0);
	}
	return left;
}

/* A reader that leaves may have had enough of numatop's tables, if it has been given any. */
static void pass_on(const char *data, size_t size, bool shared)
{
	const size_t left = write_all(STDOUT_FILENO, data, size);

	if (left && !shared)
		_exit(0);
	write_all(STDERR_FILENO, data + size - left, left);
}

/* A code of 0 says that all has been passed on. */
static void tell(int code)
{
	send(CONTROL, &code, sizeof(code), MSG_NOSIGNAL);
}

/* Until numatop makes a request, or is gone. */
static void hold(void)
{
	struct pollfd ready[] = { { INPUT, POLLIN, 0 }, { CONTROL, POLLIN, 0 } };
	char chunk[CHUNK_BYTES], held[CHUNK_BYTES];
	size_t left = 0;
	ssize_t got = 0;

	while (poll(ready, ARRAY_SIZE(ready), -1) > 0 && !ready[1].revents) {
		got = read(INPUT, chunk, sizeof(chunk));
		left = write_all(HELD, chunk, (size_t)MAX(got, 0));
		if (left)
			tell(errno);
		if (got <= 0 || left)
			ready[0].fd = -1;
	}
	fatal_restore_terminal();
	lseek(HELD, 0, SEEK_SET);
	for (ssize_t size; (size = read(HELD, held, sizeof(held))) > 0;)
		pass_on(held, (size_t)size, true);
	close(HELD);
	pass_on(chunk + MAX(got, 0) - left, left, true);
}

/* Returns false once nothing can write any more. */
static bool pass_waiting(bool shared)
{
	char chunk[CHUNK_BYTES];
	int waiting = 0;

	ioctl(INPUT, FIONREAD, &waiting);
	for (ssize_t got, left = waiting; left > 0 && (got = read(INPUT, chunk, sizeof(chunk))) > 0;
	     left -= got)
		pass_on(chunk, (size_t)got, shared);
	return waiting;
}

static void forward(bool shared)
{
	struct pollfd ready[] = { { INPUT, POLLIN, 0 }, { CONTROL, POLLIN, 0 } };

	while (poll(ready, ARRAY_SIZE(ready), -1) > 0) {
		char request = RELAY_SHARE;

		if (ready[1].revents && read(CONTROL, &request, 1) != 1)
			ready[1].fd = -1;
		else if (ready[1].revents)
			shared |= request == RELAY_SHARE;
		if (!pass_waiting(shared) && ready[0].revents)
			return;
		if (request == RELAY_FLUSH)
			tell(0);
	}
}

static _Noreturn void run_relay(int input, int control, int held)
{
	/* Out of the way first, since any of them may have another's number. */
	const int moved[] = { fcntl(control, F_DUPFD, HELD + 1), fcntl(held, F_DUPFD, HELD + 1) };
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	/* So that to kill numatop by its name is not to kill this. */
	prctl(PR_SET_NAME, "relay");
	strncpy(program_invocation_name, "relay", strlen(program_invocation_name));
	dup2(input, INPUT);
	dup2(moved[0], CONTROL);
	dup2(moved[1], HELD);
	closefrom(held < 0 ? HELD : HELD + 1);
	if (held >= 0)
		hold();
	forward(held >= 0);
	_exit(0);
}

int relay_start(struct relay *relay, bool under_screen, struct error *error)
{
	AUTO_FREE char *path = xasprintf("%s/numatop-XXXXXX", holding_folder());
	const int held = under_screen ? mkostemp(path, O_CLOEXEC) : -1;
	int data[2], control[2], pid = -1;

	if (under_screen && (held < 0 || unlink(path)))
		return holding_failure(errno, error);
	fatal_share_terminal();
	if (pipe2(data, O_CLOEXEC) || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control) ||
	    (pid = fork()) < 0)
		return error_set(error, errno, "Cannot pass on the command's output. %m.");
	if (pid == 0)
		run_relay(data[0], control[1], held);
	close(data[0]);
	close(control[1]);
	if (under_screen)
		close(held);
	*relay = (struct relay){ data[1], control[0] };
	return 0;
}

int relay_failure(const struct relay *relay, struct error *error)
{
	int code = ESRCH;

	recv(relay->control, &code, sizeof(code), 0);
	return holding_failure(code, error);
}

static bool ask(const struct relay *relay, char request)
{
	return relay->control >= 0 && send(relay->control, &request, 1, MSG_NOSIGNAL) == 1;
}

void relay_share(struct relay *relay)
{
	relay->shared = relay->shared || ask(relay, RELAY_SHARE);
}

void relay_flush(const struct relay *relay, int quit_fd)
{
	struct pollfd ready[] = { { relay->control, POLLIN, 0 }, { quit_fd, POLLIN, 0 } };
	int code = 1;

	if (!ask(relay, RELAY_FLUSH))
		return;
	while (code && poll(ready, ARRAY_SIZE(ready), -1) > 0 && poll(ready, 1, LAST_WAIT_MS) > 0)
		if (read(relay->control, &code, sizeof(code)) <= 0)
			return;
}
