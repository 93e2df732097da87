/*
 * Every piece of shell text that advice prints. test/replay/forms.bats fails unless each of them
 * has been run by a test, so a new one needs a scene that runs it.
 */
#pragma once

#include "common/util/arena.h"

enum form {
	FORM_PIN_PROCESS,
	FORM_PIN_THREAD,
	FORM_MOVE_PAGES,
	FORM_FOR_EACH,
	FORM_EACH_TASK,
	FORM_PROGRAM,
	FORM_MIGRATE,
	FORM_MIGRATE_INTERLEAVE,
	FORM_MIGRATE_FORCE,
	FORM_APPLY,
	FORM_UNDO,
	FORM_SHOW,

	FORM_WRITE,
	FORM_CPUSET_FILE,
	FORM_SET_PROPERTY,
	FORM_SYSCTLS,
	FORM_BOOT_SYSCTL,
	FORM_BOOT_SYSFS,

	FORM_DROP_IN,
	FORM_DROP_IN_FOLDER,
	FORM_RUNTIME_FOLDER,
	FORM_START_FILE,
	FORM_NODES_FILE,
	FORM_RUNTIME_FILE,
	FORM_SERVICE,
	FORM_SLICE,
	FORM_UNIT_PREFERRED,
	FORM_UNIT_BOUND,
	FORM_UNIT_INTERLEAVED,
	FORM_UNIT_LOCAL,
	FORM_UNIT_CPUS,
	FORM_UNIT_MORE_NODES,
	FORM_UNIT_NODES,

	FORM_NUMACTL,
	FORM_NUMACTL_CPUS,
	FORM_NUMACTL_PREFERRED,
	FORM_NUMACTL_BOUND,
	FORM_NUMACTL_INTERLEAVED,
	FORM_NUMACTL_LOCAL,

	FORM_PODMAN,
	FORM_ENGINE_CPUS,
	FORM_ENGINE_NODES,
};

/* The form with each of its blanks filled by the next word, which is taken as it is. */
const char *form_fill(struct arena *arena, enum form form, const char *const *words);
#define FORM(arena, form, ...) form_fill(arena, form, (const char *const[]){ __VA_ARGS__ })
