/* The names that container runtimes and the kubelet leave in files. No daemon is asked. */
#pragma once

#include "common/util/intmap.h"

/* Each name is looked for once. It starts zeroed but for the first two members. */
struct container_names {
	const char *root; /* "" for this machine. */
	struct arena *text;
	struct intmap known;
};

/* Each returns NULL if no file gives the name. A pod's is "namespace/name". */
const char *containers_name(struct container_names *names, const char *id);
const char *containers_pod_name(struct container_names *names, const char *uid);
void containers_free(struct container_names *names);
