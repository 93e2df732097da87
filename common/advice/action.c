#include "common/advice/action.h"

void idset_keep(struct arena *arena, struct idset *set)
{
	unsigned long *words = set->words.items;

	set->words.items = arena_copy(arena, words, set->words.count * sizeof(*words));
	free(words);
}

const struct action *action_keep(struct arena *arena, struct action action)
{
	action.tasks = arena_copy(arena, action.tasks, action.task_count * sizeof(*action.tasks));
	idset_keep(arena, &action.cpus);
	idset_keep(arena, &action.nodes);
	return arena_copy(arena, &action, sizeof(action));
}
