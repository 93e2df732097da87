#include "common/model/process_names.h"

#include "common/util/intmap.h"
#include "common/util/text.h"

/* An initialiser for an array of pointers to each of its texts. */
#define TEXTS_OF(names)                                                         \
	{                                                                       \
		&(names)->service.name, &(names)->user, &(names)->command_line, \
			&(names)->container, &(names)->pod                      \
	}

bool process_is_qemu(const char *name)
{
	return strncmp(name, "qemu-system", 11) == 0 || strcmp(name, "qemu-kvm") == 0 ||
	       strcmp(name, "kvm") == 0;
}

bool process_is_launcher(const char *name)
{
	static const char *const starts[] = { "mpirun",	    "mpiexec",	  "orterun",
					      "orted",	    "prterun",	  "prted",
					      "hydra_pmi_", "slurmstepd", NULL };

	return text_starts_any(name, starts);
}

const char *service_kind_name(enum service_kind kind)
{
	static const char *const names[SERVICE_KINDS] = {
		[SERVICE_PROCESS] = "process",
		[SERVICE_TREE] = "tree",
		[SERVICE_UNIT] = "unit",
		[SERVICE_GUEST] = "guest",
		[SERVICE_CONTAINER] = "container",
		[SERVICE_KERNEL] = "kernel",
		[SERVICE_JOB] = "job",
	};

	return names[kind];
}

struct service service_of_lone_process(int pid, const char *name)
{
	return (struct service){ SERVICE_PROCESS, hash_mix(0, (uint64_t)pid), pid, name };
}

const struct process_names *process_names_copy(const struct process_names *names,
					       struct arena *arena)
{
	struct process_names copy = *names;
	const char **texts[] = TEXTS_OF(&copy);

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		*texts[i] = arena_text(arena, *texts[i]);
	return arena_copy(arena, &copy, sizeof(copy));
}

struct process_names *process_names_clone(const struct process_names *names)
{
	struct process_names copy = names ? *names : (struct process_names){ 0 }, *clone;
	const char **texts[] = TEXTS_OF(&copy);
	size_t size = sizeof(copy);
	char *next;

	if (!names)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		size += *texts[i] ? strlen(*texts[i]) + 1 : 0;
	clone = xcalloc(1, size);
	next = (char *)(clone + 1);
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		if (!*texts[i])
			continue;
		*texts[i] = strcpy(next, *texts[i]);
		next += strlen(next) + 1;
	}
	*clone = copy;
	return clone;
}

void process_names_after_exec(struct process_names *names)
{
	if (!names)
		return;
	names->command_line = NULL;
	if (names->service.kind == SERVICE_PROCESS || names->service.kind == SERVICE_TREE)
		names->service = (struct service){ 0 };
}
