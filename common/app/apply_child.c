#include "common/app/apply_child.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

static void append(struct apply_child *child, const char *text, size_t length)
{
	vec_reserve(&child->said, child->said.count + length + 1);
	memcpy(child->said.items + child->said.count, text, length);
	child->said.count += length;
	child->said.items[child->said.count] = 0;
}

/* In a process group of its own, where the terminal's signals do not cut its work short. */
static int spawn(int *pid, char *const *argv, int output)
{
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	int code;

	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
	code = posix_spawn(pid, "/proc/self/exe", &files, &attributes, argv, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&files);
	return code;
}

void apply_child_start(struct apply_child *child, const struct options *options, int pid)
{
	AUTO_FREE char *scope = xasprintf("--pid=%d", pid), *words = NULL,
		       *source = xasprintf("--source=%s", options->source);
	int ends[2] = { -1, -1 }, code;

	if (child->fd >= 0)
		return;
	code = pipe2(ends, O_CLOEXEC)
		       ? errno
		       : spawn(&child->pid, (char *[]){ "numatop", "--apply", scope, source, NULL },
			       ends[1]);
	close(ends[1]);
	if (code)
		close(ends[0]);
	child->fd = code ? -1 : ends[0];
	child->latest = child->said.count;
	words = code ? xasprintf("Cannot start numatop --apply. %s.\n", strerror(code))
		     : xasprintf("Running numatop --apply -p %d, which measures first.\n", pid);
	append(child, words, strlen(words));
}

void apply_child_read(struct apply_child *child)
{
	char text[4096];
	const ssize_t length = read(child->fd, text, sizeof(text));

	if (length > 0) {
		append(child, text, (size_t)length);
		return;
	}
	close(child->fd);
	child->fd = -1;
	waitpid(child->pid, NULL, 0);
}

const char *apply_child_text(const struct apply_child *child)
{
	return child->said.count ? child->said.items + child->latest : NULL;
}

void apply_child_finish(struct apply_child *child)
{
	if (child->fd >= 0)
		kill(child->pid, SIGTERM);
	while (child->fd >= 0)
		apply_child_read(child);
	if (child->said.count)
		fputs(child->said.items, stderr);
	vec_free(&child->said);
}
