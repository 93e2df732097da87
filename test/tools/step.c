/*
 * tool-step: has the actor carry out one step that is given by hand, and leaves it in the journal.
 *
 *	usage: tool-step [-b] [-f] [-w FILE] PID ACTION...
 *
 *	PID		the service, or 0 for the machine
 *	-b		takes the step back again
 *	-f		also moves the pages that other processes map
 *	-w FILE		prints "judged", and waits for that file before the step
 *
 *	pin CPUS, pin-thread TID CPUS, widen NODES, move NODES NODE, set PATH VALUE
 *
 * Prints how the step went, as JSON.
 */
#include "common/act/actor.h"
#include "common/sys/cpuset.h"
#include "common/util/clock.h"

#include <err.h>
#include <inttypes.h>
#include <unistd.h>

#define GLANCE_US 20000

struct step_words {
	char **next;
	int pid;
	bool force;
	VEC(struct action) actions;
	struct arena arena;
};

static const char *take_word(struct step_words *words)
{
	if (!*words->next)
		errx(2, "a word is missing");
	return *words->next++;
}

static int take_number(struct step_words *words)
{
	return (int)strtol(take_word(words), NULL, 10);
}

/* As advice does: each cgroup that lacks the nodes, from the outermost in. */
static void add_widening(struct step_words *words)
{
	struct cpuset cpuset = { 0 };
	struct binders binders = { 0 };
	struct idset nodes = { 0 };
	struct action action;

	idset_parse_start(&nodes, take_word(words));
	cpuset_trace(&cpuset, &binders, "", words->pid);
	for (size_t i = cpuset.limits.count; i-- > 0;)
		if (action_widening(&action, &cpuset.limits.items[i], &nodes, &words->arena))
			vec_add(&words->actions, action);
}

static void add_action(struct step_words *words)
{
	const char *verb = take_word(words);
	struct action action = { ACTION_PIN_PROCESSES, &words->pid, 1 };

	if (strcmp(verb, "widen") == 0) {
		add_widening(words);
		return;
	}
	if (strcmp(verb, "pin-thread") == 0) {
		action.kind = ACTION_PIN_THREADS;
		action.tasks = arena_copy(&words->arena, &(int){ take_number(words) }, sizeof(int));
	}
	if (strcmp(verb, "move") == 0) {
		action.kind = ACTION_MOVE_ALL_PAGES;
		action.mode = words->force ? MIGRATE_FORCE : MIGRATE_PLAIN;
		idset_parse_start(&action.nodes, take_word(words));
		action.to = take_number(words);
	} else if (strcmp(verb, "set") == 0) {
		action = (struct action){ ACTION_WRITE_SETTING, .setting = take_word(words) };
		action.value = take_number(words);
	} else {
		idset_parse_start(&action.cpus, take_word(words));
	}
	vec_add(&words->actions, action);
}

static const struct step_progress *await_phase(struct actor *actor, enum step_phase phase)
{
	const struct step_progress *progress;

	while ((progress = actor_follow(actor, NULL))->phase != phase)
		usleep(GLANCE_US);
	return progress;
}

int main(int argc, char **argv)
{
	const struct migration_settings settings = { .bytes_per_s = 1e9 };
	const struct snapshot snapshot = { .boot_ns = clock_read(CLOCK_BOOTTIME) };
	const struct step_progress *progress;
	const char *awaited = NULL;
	struct workload service = { 0 };
	struct step_words words = { 0 };
	struct actor *actor;
	struct error error;
	bool back = false;
	uint64_t step;

	for (int option; (option = getopt(argc, argv, "+bfw:")) != -1;) {
		back |= option == 'b';
		words.force |= option == 'f';
		awaited = option == 'w' ? optarg : awaited;
	}
	words.next = argv + optind;
	words.pid = take_number(&words);
	vec_add(&service.pids, words.pid);
	while (*words.next)
		add_action(&words);
	for (size_t i = 1; i < words.actions.count; i++)
		words.actions.items[i - 1].next = &words.actions.items[i];
	if (actor_open(&actor, &settings, &error))
		errx(1, "%s", error.text);
	if (awaited)
		warnx("judged");
	while (awaited && access(awaited, F_OK))
		usleep(GLANCE_US);
	step = actor_begin(actor, &snapshot, words.pid ? &service : NULL, words.actions.items);
	progress = await_phase(actor, STEP_DONE);
	if (back) {
		actor_take_back(actor, step);
		progress = await_phase(actor, STEP_TAKEN_BACK);
	}
	printf("{\"changed\":%d,\"gone\":%d,\"moved\":%" PRIu64 ",\"returned\":%" PRIu64
	       ",\"trouble\":\"%s\"}\n",
	       progress->changed, progress->target_gone, progress->moves.bytes[OUTCOME_MOVED],
	       progress->returned_bytes, progress->trouble);
	return !actor_close(actor);
}
