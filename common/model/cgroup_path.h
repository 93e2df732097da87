/* What the path of a cgroup says about the processes in it. */
#pragma once

#include "common/model/process_names.h"

#define CONTAINER_ID_DIGITS 64

/* Each text is NULL if the path has no such part. */
struct cgroup_parts {
	const char *container_id; /* In full. */
	const char *container;	  /* The short id, or the name that LXC or systemd gave it. */
	const char *pod_uid;
	/* Its container, or else its systemd unit or Slurm's job; otherwise unknown. It has no
	 * root. */
	struct service service;
};

/* The text is in the arena. Accepts NULL. */
struct cgroup_parts cgroup_path_parse(const char *path, struct arena *arena);
