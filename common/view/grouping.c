#include "common/view/grouping.h"

#define CONTAINER_ID_DIGITS 64
#define SHORT_ID_DIGITS 12

const char *grouping_name(enum grouping grouping)
{
	static const char *const names[GROUPINGS] = { "none", "comm", "cgroup", "container" };

	return names[grouping];
}

/*
 * Docker, containerd, CRI-O and Podman put a container's id in its cgroup's name; LXC and
 * systemd-machined put its name there. The innermost counts.
 */
static const char *container_of(const char *cgroup, struct arena *arena)
{
	static const char *const prefixes[] = { "/lxc.payload.", "/lxc/", "/machine-",
						"/systemd-nspawn@" };
	const char *label = "[host]";

	for (const char *at = cgroup; *at;) {
		const size_t digits = strspn(at, "0123456789abcdef");

		if (digits == CONTAINER_ID_DIGITS)
			label = arena_printf(arena, "%.*s", SHORT_ID_DIGITS, at);
		for (size_t i = 0; *at == '/' && i < ARRAY_SIZE(prefixes); i++) {
			const size_t length = strlen(prefixes[i]);

			if (strncmp(at, prefixes[i], length) == 0)
				label = arena_printf(arena, "%.*s", (int)strcspn(at + length, "/"),
						     at + length);
		}
		at += MAX(digits, 1);
	}
	return label;
}

const char *grouping_label(enum grouping grouping, const struct snap_task *process,
			   struct arena *arena)
{
	if (grouping == GROUP_COMM)
		return *process->name ? process->name : "[unknown]";
	if (!process->cgroup)
		return "[unknown]";
	return grouping == GROUP_CGROUP ? process->cgroup : container_of(process->cgroup, arena);
}

uint64_t grouping_key(const char *label)
{
	/* The top bit keeps it apart from every task's serial number, and from 0. */
	return hash_text(0, label) | UINT64_C(1) << 63;
}
