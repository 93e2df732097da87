#include "common/advice/shell.h"

#include "common/util/text.h"

#include <errno.h>

/* As the user called us, but from any folder. */
static void put_our_name(FILE *out)
{
	AUTO_FREE char *path =
		strchr(program_invocation_name, '/') ? realpath("/proc/self/exe", NULL) : NULL;
	AUTO_FREE char *name = path ? text_quote(path) : NULL;

	fputs(name ? name : "numatop", out);
}

static void put_pids(FILE *out, const struct action *action)
{
	for (size_t i = 0; i < action->task_count; i++)
		fprintf(out, "%s%d", i ? "," : " -p ", action->tasks[i]);
}

static void put_for_task(FILE *out, const struct action *action, const char *task)
{
	AUTO_FREE char *cpus = idset_format(&action->cpus), *nodes = idset_format(&action->nodes);

	if (action->kind == ACTION_MOVE_ALL_PAGES)
		fprintf(out, "migratepages %s %s %d", task, nodes, action->to);
	else
		fprintf(out, "taskset -%spc %s %s", action->kind == ACTION_PIN_PROCESSES ? "a" : "",
			cpus, task);
}

/* Among several, a task that has ended meanwhile is no failure. */
static void put_for_each_task(FILE *out, const struct action *action)
{
	AUTO_FREE char *first = xasprintf("%d", action->tasks[0]);

	if (action->task_count == 1) {
		put_for_task(out, action, first);
		return;
	}
	fputs("for p in", out);
	for (size_t i = 0; i < action->task_count; i++)
		fprintf(out, " %d", action->tasks[i]);
	fputs("; do test ! -d /proc/$p || ", out);
	put_for_task(out, action, "$p");
	fputs("; done", out);
}

static void put_cpuset(FILE *out, const struct action *action)
{
	AUTO_FREE char *nodes = idset_format(&action->nodes);
	AUTO_FREE char *path = xasprintf("%s/cpuset.mems", action->folder);
	AUTO_FREE char *file = text_quote(path);

	fprintf(out, "echo %s >%s", nodes, file);
}

static void put_action(FILE *out, const struct action *action)
{
	static const char *const flags[] = { [MIGRATE_PLAIN] = "",
					     [MIGRATE_INTERLEAVE] = " --interleave",
					     [MIGRATE_FORCE] = " --force" };

	switch (action->kind) {
	case ACTION_PIN_PROCESSES:
	case ACTION_PIN_THREADS:
	case ACTION_MOVE_ALL_PAGES:
		put_for_each_task(out, action);
		break;
	case ACTION_SET_CPUSET_NODES:
		put_cpuset(out, action);
		break;
	case ACTION_MIGRATE:
		put_our_name(out);
		fprintf(out, " --migrate%s", flags[action->mode]);
		put_pids(out, action);
		fprintf(out, " -t %d >/dev/null", action->seconds);
		break;
	case ACTION_SHOW:
		put_our_name(out);
		fputs(" -b -n 1", out);
		put_pids(out, action);
		fprintf(out, " --view %s", action->views);
		break;
	}
}

char *shell_command(const struct action *actions)
{
	struct membuf buffer;
	FILE *out;

	if (!actions)
		return NULL;
	out = membuf_open(&buffer);
	for (const struct action *action = actions; action; action = action->next) {
		put_action(out, action);
		if (action->next)
			fputs(action->next->kind == action->kind ? "; " : " && ", out);
	}
	return membuf_close(&buffer);
}
