/* Where a service's bindings come from. All of this text belongs to other users. */
#pragma once

#include "common/model/topology.h"
#include "common/util/arena.h"

/* Recordings store these numbers, and the next two kinds too. */
enum binder_kind {
	BINDER_NONE,
	BINDER_UNTRACED, /* A call, by the program or by something that has left no trace. */
	BINDER_PROGRAM,	 /* A call that nothing before its start can have made. */
	BINDER_WRAPPER,	 /* numactl or taskset, in a command. */
	BINDER_UNIT,	 /* A setting of systemd's. */
	BINDER_LAUNCHER,
	BINDER_CGROUP,
	BINDER_KINDS
};

enum bound_thing { BOUND_MEMS, BOUND_POLICY, BOUND_CPUS, BOUND_AFFINITY, BOUND_THINGS };

/* Who writes a cgroup's cpuset, and so has to be told of a change. */
enum cpuset_manager {
	CPUSET_BY_HAND,	     /* Or by a program that does not write it again. */
	CPUSET_OF_UNIT,	     /* systemd, from a unit's files. */
	CPUSET_OF_TRANSIENT, /* systemd, for a unit that a program makes at each start. */
	CPUSET_FIXED,	     /* It is Slurm's, or in cgroup v1: advice does not change it. */
	CPUSET_MANAGERS
};

struct binder {
	enum binder_kind kind;
	char *setting; /* "NUMAPolicy=", "numactl --membind=1" or "mbind()"; NULL if nothing binds.
			*/
	char *place;   /* A path, or "the command of sh (812)"; or NULL. */
};

/* A cgroup, the service's own or one above it, that allows only some nodes. */
struct cpuset_limit {
	char *folder;
	struct idset mems;
	enum cpuset_manager manager;
	char *unit;		/* With systemd. */
	char *drop_in;		/* With a unit's files: see struct binders. */
	bool overrides_runtime; /* Those would undo a runtime property, at the next daemon-reload.
				 */
	struct idset harmful;	/* The nodes that it must not be given: see sys/rebinding.h. */
	char *harm;		/* What the first of them would do. */
};

/* A zeroed one knows of nothing. */
struct binders {
	struct binder of[BOUND_THINGS];
	char *drop_in;	/* A name, less ".conf", that sorts after all the drop-ins of its unit. */
	bool transient; /* That unit has no file to which a drop-in could add. */
};

#define FIRST_DROP_IN "zz-numatop"

bool unit_is_slice(const char *name);

/* Whether a wrapper's own words show that it gives only these CPUs. A variable shows nothing. */
bool wrapper_keeps_to(const struct binder *wrapper, const struct topology *topology,
		      const struct idset *cpus);
/* A copy whose text is in the arena. */
const struct binders *binders_copy(const struct binders *binders, struct arena *arena);
/* All that binds, memory first; or NULL. Accepts NULL. The caller frees it. */
char *binders_describe(const struct binders *binders);
void binders_free(struct binders *binders);
void cpuset_limit_free(struct cpuset_limit *limit);
