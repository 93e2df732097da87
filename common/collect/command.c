#include "common/collect/command.h"

#include "common/util/file.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define TERMINATE_TIMEOUT_MS 1000
#define INTERRUPT_TIMEOUT_MS 5000

/* Points what would have gone to our stdout's terminal or pipe at the relay. */
static void redirect(enum stdout_use use, const struct relay *relay)
{
	if (use == STDOUT_RECORDING)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (relay->control < 0)
		return;
	/* The screen owns the terminal, keys included. */
	if (use == STDOUT_SCREEN && isatty(STDIN_FILENO))
		dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	if (use == STDOUT_SCREEN ? isatty(STDERR_FILENO)
				 : file_is_open_as("/proc/self/fd/2", STDOUT_FILENO))
		dup2(relay->input, STDERR_FILENO);
	dup2(relay->input, STDOUT_FILENO);
}

static _Noreturn void run_child(char *const *argv, const struct inherited *inherited, int gate)
{
	char go;
	int code;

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

int command_prepare(struct command *command, char *const *argv, const struct inherited *inherited,
		    enum stdout_use use, struct error *error)
{
	struct stat out;
	const bool relayed =
		use == STDOUT_SCREEN ||
		(use == STDOUT_TEXT && fstat(STDOUT_FILENO, &out) == 0 && S_ISFIFO(out.st_mode));
	int ends[2], pid;

	*command = (struct command){ .name = argv[0], .gate = -1, .relay = { -1, -1 } };
	if (relayed && relay_start(&command->relay, use == STDOUT_SCREEN, error))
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
		redirect(use, &command->relay);
		run_child(argv, inherited, ends[1]);
	}
	/* Input from a pipe or a file is the command's, and no keys. */
	if (use == STDOUT_SCREEN && !isatty(STDIN_FILENO))
		dup2(STDOUT_FILENO, STDIN_FILENO);
	if (command->relay.input >= 0)
		close(command->relay.input);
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
	command->released = !code;
	return code ? failure(command, code, error) : 0;
}

/* Zeroed while it runs. */
static siginfo_t peek(const struct command *command)
{
	siginfo_t info = { 0 };

	if (command->pid)
		waitid(P_PID, (id_t)command->pid, &info, WEXITED | WNOHANG | WNOWAIT);
	return info;
}

bool command_has_ended(const struct command *command)
{
	return peek(command).si_pid;
}

bool command_has_failed(const struct command *command)
{
	return peek(command).si_status;
}

static bool ends_within(const struct command *command, int milliseconds)
{
	for (int waited = 0; waited < milliseconds && !command_has_ended(command); waited += 10)
		usleep(10000);
	return command_has_ended(command);
}

int command_finish(const struct command *command, enum interruption interruption, bool *cut_short)
{
	const bool interrupted = interruption >= INTERRUPTED_BY_TERMINAL;
	bool ended = command_has_ended(command);
	int status = SIGTERM;

	if (!command->pid)
		return 0;
	close(command->gate);
	if (!ended && interruption == INTERRUPTED_BY_PROCESS)
		kill(command->pid, SIGINT);
	if (!ended && interrupted)
		ended = ends_within(command, INTERRUPT_TIMEOUT_MS);
	if (!ended)
		kill(command->pid, interruption == INTERRUPTED_BY_HANGUP ? SIGHUP : SIGTERM);
	*cut_short = !ended && command->released;
	if (ends_within(command, TERMINATE_TIMEOUT_MS))
		waitpid(command->pid, &status, 0);
	if (!command->released || (!ended && !interrupted))
		return 0;
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
