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

/* It keeps the nodes that it has, since others in the cgroup may need them. */
bool action_widening(struct action *action, const struct cpuset_limit *limit,
		     const struct idset *nodes, struct arena *arena)
{
	*action = (struct action){
		ACTION_SET_CPUSET_NODES, .folder = arena_text(arena, limit->folder),
		.unit = arena_text(arena, limit->unit),
		.drop_in = limit->overrides_runtime ? arena_text(arena, limit->drop_in) : NULL
	};
	idset_merge(&action->nodes, &limit->mems);
	idset_merge(&action->nodes, nodes);
	if (!idset_equal(&action->nodes, &limit->mems))
		return true;
	idset_free(&action->nodes);
	return false;
}
