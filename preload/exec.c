/*
 * Hooks for the functions that start a program. The library is in no environment, so a program that
 * is started in any other way runs without it.
 */
#include "preload/next.h"
#include "preload/writer.h"

#include <alloca.h>
#include <errno.h>
#include <paths.h>
#include <stdarg.h>

/* From glibc 2.32. */
extern char single_threaded __asm__("__libc_single_threaded") __attribute__((weak));

struct launch {
	/* Returns 0 or an errno value. */
	int (*start)(struct launch *launch, char *const *environment);
	const char *file;
	bool search;
	char *const *argv;
	pid_t *pid;
	const posix_spawn_file_actions_t *actions;
	const posix_spawnattr_t *attributes;
	const char *command, *mode;
	FILE *pipe;
	int status;
};

static int start_by_exec(struct launch *launch, char *const *environment)
{
	(launch->search ? NEXT(execvpe) : NEXT(execve))(launch->file, launch->argv, environment);
	return errno;
}

static int start_by_spawn(struct launch *launch, char *const *environment)
{
	return (launch->search ? NEXT(posix_spawnp)
			       : NEXT(posix_spawn))(launch->pid, launch->file, launch->actions,
						    launch->attributes, launch->argv, environment);
}

/* system() and popen() take no environment but the process's own. */
static int start_by_shell(struct launch *launch, char *const *environment)
{
	char **const own = environ;

	if (environment != own)
		environ = (char **)environment;
	if (launch->mode)
		launch->pipe = NEXT(popen)(launch->command, launch->mode);
	else
		launch->status = NEXT(system)(launch->command); /* NOLINT(cert-env33-c) */
	if (environment != own && environ == environment)
		environ = own;
	return 0;
}

static struct fitness judge(const struct launch *launch, char *const *environment)
{
	if (writer_is_confined())
		return (struct fitness){ ABSENCE_SECCOMP };
	if (launch->start == start_by_shell && !(&single_threaded && single_threaded))
		return (struct fitness){ ABSENCE_SHELL };
	return handover_judge(writer_handover(), launch->file, launch->search, environment);
}

static int run(struct launch *launch, char *const *environment)
{
	const struct handover *handover = writer_handover();
	const int saved = errno;
	struct fitness fitness;

	if (!handover || !launch->file)
		return launch->start(launch, environment);
	fitness = judge(launch, environment);
	errno = saved;
	if (!fitness.absence) {
		void *room = alloca(handover_room(handover, environment));
		const int code = launch->start(
			launch, handover_extend(handover, fitness, environment, room));

		if (code != E2BIG)
			return code;
		fitness.absence = ABSENCE_ENVIRONMENT;
	}
	writer_note_absence(fitness.absence, launch->file);
	return launch->start(launch, environment);
}

static int exec(const char *file, bool search, char *const *argv, char *const *environment)
{
	errno = run(&(struct launch){ start_by_exec, file, search, argv }, environment);
	return -1;
}

EXPORTED int execve(const char *path, char *const argv[], char *const environment[])
{
	return exec(path, false, argv, environment);
}

EXPORTED int execv(const char *path, char *const argv[])
{
	return exec(path, false, argv, environ);
}

EXPORTED int execvpe(const char *file, char *const argv[], char *const environment[])
{
	return exec(file, true, argv, environment);
}

EXPORTED int execvp(const char *file, char *const argv[])
{
	return exec(file, true, argv, environ);
}

static int exec_list(const char *file, bool search, bool has_environment, const char *first,
		     va_list rest)
{
	size_t count = 0;
	va_list copy;
	char **argv;

	va_copy(copy, rest);
	for (const char *each = first; each; each = va_arg(copy, char *))
		count++;
	va_end(copy);
	argv = alloca((count + 1) * sizeof(*argv));
	argv[0] = (char *)first;
	for (size_t i = 1; i <= count; i++)
		argv[i] = va_arg(rest, char *);
	return exec(file, search, argv, has_environment ? va_arg(rest, char **) : environ);
}

#define EXEC_LIST(name, search, has_environment)                       \
	EXPORTED int name(const char *file, const char *first, ...)    \
	{                                                              \
		va_list rest;                                          \
                                                                       \
		va_start(rest, first);                                 \
		exec_list(file, search, has_environment, first, rest); \
		va_end(rest);                                          \
		return -1;                                             \
	}

EXEC_LIST(execl, false, false)
EXEC_LIST(execlp, true, false)
EXEC_LIST(execle, false, true)

#define SPAWN(name, search)                                                                        \
	EXPORTED int name(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions, \
			  const posix_spawnattr_t *attributes, char *const argv[],                 \
			  char *const environment[])                                               \
	{                                                                                          \
		return run(&(struct launch){ start_by_spawn, file, search, argv, pid, actions,     \
					     attributes },                                         \
			   environment);                                                           \
	}

SPAWN(posix_spawn, false)
SPAWN(posix_spawnp, true)

EXPORTED int system(const char *command)
{
	struct launch launch = { start_by_shell, _PATH_BSHELL, .command = command };

	run(&launch, environ);
	return launch.status;
}

EXPORTED FILE *popen(const char *command, const char *mode)
{
	struct launch launch = { start_by_shell, _PATH_BSHELL, .command = command, .mode = mode };

	run(&launch, environ);
	return launch.pipe;
}
