#include "common/view/grouping.h"

#define CONTAINER_ID_DIGITS 64
#define SHORT_ID_DIGITS 12

const char *grouping_name(enum grouping grouping)
{
	static const char *const names[GROUPINGS] = { "none", "comm", "cgroup", "container" };

	return names[grouping];
}

/* Up to the next slash, less systemd's suffix and its escape for a dash. */
static const char *unit_name(const char *start, struct arena *arena)
{
	char *name = arena_printf(arena, "%.*s", (int)strcspn(start, "/"), start);
	char *suffix = strrchr(name, '.');

	if (suffix && (strcmp(suffix, ".scope") == 0 || strcmp(suffix, ".service") == 0))
		*suffix = 0;
	for (char *dash; (dash = strstr(name, "\\x2d"));) {
		*dash = '-';
		memmove(dash + 1, dash + 4, strlen(dash + 4) + 1);
	}
	return name;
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
				label = unit_name(at + length, arena);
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
