/* One thing to do to a set of tasks. Advice is a list of these; shell.h spells it as a command. */
#pragma once

#include "common/model/binders.h"

enum action_kind {
	ACTION_PIN_PROCESSES, /* Each thread of them, to `cpus`. */
	ACTION_PIN_THREADS,
	ACTION_SET_CPUSET_NODES, /* Of the cgroup in `folder`, to `nodes`. */
	ACTION_MOVE_ALL_PAGES,	 /* From `nodes` to `to`. */
	ACTION_MIGRATE,		 /* Hot pages to their users on `nodes`, by running --migrate. */
	ACTION_SHOW,		 /* Changes nothing, and prints `views`. */
	ACTION_WRITE_SETTING,	 /* `value`, to the file `setting` in /proc/sys or /sys. */
	ACTION_KEEP_SETTING,	 /* The same at each boot. */
	/* These two are only printed: see struct commands. */
	ACTION_APPLY,
	ACTION_UNDO,
};

enum migrate_mode { MIGRATE_PLAIN, MIGRATE_INTERLEAVE, MIGRATE_FORCE };

/* Nodes are ids here. */
struct action {
	enum action_kind kind;
	const int *tasks; /* Pids, or for ACTION_PIN_THREADS, thread ids. */
	size_t task_count;

	struct idset cpus, nodes;
	int to;
	const char *folder;
	const char *unit;    /* If systemd manages that cgroup: its property is set instead. */
	const char *drop_in; /* If that takes a drop-in: see struct binders. */
	bool lasting;	     /* The drop-in is to outlast a reboot, and only adds nodes. */
	enum migrate_mode mode;
	int seconds; /* For which --migrate has to run. */
	const char *views;
	const char *setting;
	int value;

	const struct action *next; /* To be done after it, or NULL. */
};

/* What is printed as RUN and as UNDO for a list of actions. Each is NULL if there is none. */
struct commands {
	const struct action *apply; /* To be printed in place of the list. */
	const struct action *undo;
};

/* Moves a set into the arena. It is not to be changed or freed after that. */
void idset_keep(struct arena *arena, struct idset *set);
/* A copy in the arena, with its tasks and its sets. It takes over the sets, and frees them. */
const struct action *action_keep(struct arena *arena, struct action action);
/* Sets the action that lets a cgroup have these nodes too. Returns false if it has them. */
bool action_widening(struct action *action, const struct cpuset_limit *limit,
		     const struct idset *nodes, struct arena *arena);
