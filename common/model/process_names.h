/* The names by which people know a process. All of this text belongs to other users. */
#pragma once

#include "common/util/arena.h"

/* Recordings store these numbers. */
enum service_kind {
	SERVICE_UNKNOWN,
	SERVICE_PROCESS, /* It stands alone. */
	SERVICE_TREE,	 /* Related processes that share memory, outside any unit. */
	SERVICE_UNIT,	 /* Of systemd. */
	SERVICE_CONTAINER,
	SERVICE_GUEST,	/* A QEMU virtual machine. */
	SERVICE_KERNEL, /* The kernel's own threads. */
	SERVICE_JOB,	/* Of Slurm, or an MPI launcher with all that it has started. */
	SERVICE_KINDS
};

/* The processes that are started, placed and stopped together. */
struct service {
	enum service_kind kind;
	uint64_t key;	  /* Equal for its processes, and for no others. */
	int root;	  /* The pid of its oldest process; 0 if unknown. */
	const char *name; /* "nginx.service", a container's or guest's name, or its root's. */
};

/* Each text is NULL if it is unknown or there is none.  */
struct process_names {
	struct service service;
	const char *user;
	const char *command_line; /* With spaces between the arguments. */
	const char *container;	  /* Its own name, or else its short id. */
	const char *pod;	  /* "namespace/name", or else its uid. */
};

/* By the name that the kernel has for it. */
bool process_is_qemu(const char *name);
/* Likewise: it starts the ranks of a parallel job, and may bind each. */
bool process_is_launcher(const char *name);
const char *service_kind_name(enum service_kind kind);
/* The service of a process that belongs with no other. */
struct service service_of_lone_process(int pid, const char *name);

/* A copy whose text is in the arena. */
const struct process_names *process_names_copy(const struct process_names *names,
					       struct arena *arena);
/* A copy in one allocation, which the caller frees. NULL for NULL. */
struct process_names *process_names_clone(const struct process_names *names);
/* Forgets what no longer holds once the process runs another program. Accepts NULL. */
void process_names_after_exec(struct process_names *names);
