#include "common/collect/command.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define TERMINATE_TIMEOUT_MS 1000
#define INTERRUPT_TIMEOUT_MS 5000

static _Noreturn void run_child(char *const *argv, const struct inherited *inherited, int gate,
				int output)
{
	char go;
	int code;

	if (output >= 0) {
		/* The screen owns the terminal, keys included. */
		if (isatty(STDIN_FILENO))
			dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
		for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
			if (isatty(fd))
				dup2(output, fd);
	}
	if (read(gate, &go, 1) != 1)
		_exit(1);
	sigprocmask(SIG_SETMASK, &inherited->signal_mask, NULL);
	setrlimit(RLIMIT_NOFILE, &inherited->open_files);
	if (inherited->journal)
		journal_bequeath(inherited->journal);
	execvp(argv[0], argv);
	code = errno;
	send(gate, &code, sizeof(code), MSG_NOSIGNAL);
	_exit(1);
}

static int failure(const struct command *command, int code, struct error *error)
{
	return error_set(error, code, "Cannot run '%s'. %s.", command->name, strerror(code));
}

/* On disk, since there can be any amount of it, and /tmp is often in memory. */
static int hold_output(struct command *command, struct error *error)
{
	const char *folder = getenv("TMPDIR") ? getenv("TMPDIR") : "/var/tmp";
	AUTO_FREE char *path = xasprintf("%s/numatop-XXXXXX", folder);

	command->output = mkostemp(path, O_CLOEXEC | O_APPEND);
	if (command->output < 0)
		return error_set(error, errno,
				 "Cannot keep the command's output in '%s'. %s. Set TMPDIR.",
				 folder, strerror(errno));
	unlink(path);
	return 0;
}

int command_prepare(struct command *command, char *const *argv, const struct inherited *inherited,
		    bool under_screen, struct error *error)
{
	int ends[2], pid;

	*command = (struct command){ .name = argv[0], .gate = -1, .output = -1 };
	if (under_screen && hold_output(command, error))
		return -EIO;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return failure(command, errno, error);
	/* An inherited SIG_IGN would have the kernel reap it, status and all. */
	signal(SIGCHLD, SIG_DFL);
	pid = fork();
	if (pid < 0)
		return failure(command, errno, error);
	if (pid == 0) {
		close(ends[0]);
		run_child(argv, inherited, ends[1], command->output);
	}
	close(ends[1]);
	command->pid = pid;
	command->gate = ends[0];
	return 0;
}

int command_release(struct command *command, struct error *error)
{
	int code = 0;

	if (send(command->gate, "", 1, MSG_NOSIGNAL) < 0 ||
	    read(command->gate, &code, sizeof(code)) < 0)
		code = errno;
	return code ? failure(command, code, error) : 0;
}

bool command_has_ended(const struct command *command)
{
	siginfo_t info = { 0 };

	return command->pid &&
	       waitid(P_PID, (id_t)command->pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
	       info.si_pid;
}

static void print_held_output(int fd)
{
	char buffer[8192];
	ssize_t got;

	for (off_t at = 0; (got = pread(fd, buffer, sizeof(buffer), at)) > 0; at += got)
		fwrite(buffer, 1, (size_t)got, stdout);
	close(fd);
}

static bool ends_within(const struct command *command, int milliseconds)
{
	for (int waited = 0; waited < milliseconds && !command_has_ended(command); waited += 10)
		usleep(10000);
	return command_has_ended(command);
}

int command_finish(struct command *command, enum interruption interruption)
{
	bool ended = command_has_ended(command);
	int status = SIGTERM;

	if (!command->pid)
		return 0;
	close(command->gate);
	if (!ended && interruption == INTERRUPTED_BY_PROCESS)
		kill(command->pid, SIGINT);
	if (!ended && interruption)
		ended = ends_within(command, INTERRUPT_TIMEOUT_MS);
	if (!ended)
		kill(command->pid, SIGTERM);
	if (ends_within(command, TERMINATE_TIMEOUT_MS))
		waitpid(command->pid, &status, 0);
	if (command->output >= 0)
		print_held_output(command->output);
	if (!ended && !interruption)
		return 0;
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
