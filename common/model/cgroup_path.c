#include "common/model/cgroup_path.h"

#include "common/util/intmap.h"

#include <fnmatch.h>

#define SHORT_ID_DIGITS 12
#define POD_UID_LENGTH 36
#define STATIC_POD_UID_LENGTH 32
#define HEX_DIGITS "0123456789abcdef"

/* Less systemd's suffix and its escape for a dash. */
static const char *machine_name(const char *start, struct arena *arena)
{
	char *name = arena_text(arena, start);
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
 * systemd-machined put its name there. Returns whether this folder is a container's.
 */
static bool take_container(struct cgroup_parts *parts, const char *parent, const char *folder,
			   struct arena *arena)
{
	static const char *const prefixes[] = { "lxc.payload.", "machine-", "systemd-nspawn@" };
	const char *name = strcmp(parent, "lxc") == 0 ? folder : NULL;

	for (const char *at = folder; *at; at += MAX(strspn(at, HEX_DIGITS), 1)) {
		if (strspn(at, HEX_DIGITS) == CONTAINER_ID_DIGITS) {
			parts->container_id = arena_printf(arena, "%.*s", CONTAINER_ID_DIGITS, at);
			parts->container = arena_printf(arena, "%.*s", SHORT_ID_DIGITS, at);
			return true;
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (strncmp(folder, prefixes[i], strlen(prefixes[i])) == 0)
			name = folder + strlen(prefixes[i]);
	if (name) {
		parts->container_id = NULL;
		parts->container = machine_name(name, arena);
	}
	return name;
}

/* "pod<uid>", or with systemd "kubepods-burstable-pod<uid>.slice" and underscores for dashes. */
static void take_pod(struct cgroup_parts *parts, const char *folder, struct arena *arena)
{
	for (const char *at = folder; (at = strstr(at, "pod"));) {
		const size_t length = strspn(at += strlen("pod"), HEX_DIGITS "-_");
		char *uid;

		if (length != POD_UID_LENGTH && length != STATIC_POD_UID_LENGTH)
			continue;
		uid = arena_printf(arena, "%.*s", (int)length, at);
		for (char *dash = uid; (dash = strchr(dash, '_'));)
			*dash = '-';
		parts->pod_uid = uid;
	}
}

/* A login session, a terminal or a runner of jobs holds whatever users start: not one service. */
static bool is_service_unit(const char *folder)
{
	static const char *const sessions[] = {
		"user@*.service",  "session-*.scope",  "vte-spawn-*.scope", "tmux-spawn-*.scope",
		"app-*.scope",	   "*getty@*.service", "ssh.service",	    "sshd.service",
		"init.scope",	   "cron.service",     "crond.service",	    "cronie.service",
		"anacron.service", "atd.service",      "slurmd.service",    "*slurmstepd.scope"
	};
	const char *suffix = strrchr(folder, '.');

	if (!suffix || (strcmp(suffix, ".service") != 0 && strcmp(suffix, ".scope") != 0))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(sessions); i++)
		if (fnmatch(sessions[i], folder, 0) == 0)
			return false;
	return true;
}

/* Slurm has slurmstepd.scope/JOB beside its own "system"; or with cgroup v1, uid_N/job_N. */
static bool is_job(const char *parent, const char *folder)
{
	return fnmatch("*slurmstepd.scope", parent, 0) == 0
		       ? strcmp(folder, "system") != 0
		       : fnmatch("uid_[0-9]*", parent, 0) == 0 &&
				 fnmatch("job_[0-9]*", folder, 0) == 0;
}

/* The innermost container counts, whatever it has inside; or else the innermost unit or job. */
struct cgroup_parts cgroup_path_parse(const char *path, struct arena *arena)
{
	AUTO_FREE char *copy = xstrdup(path);
	struct cgroup_parts parts = { 0 };
	const char *parent = "";
	uint64_t key = 0;

	for (char *rest = copy, *folder; (folder = strsep(&rest, "/")); parent = folder) {
		key = hash_text(key, folder);
		take_pod(&parts, folder, arena);
		if (take_container(&parts, parent, folder, arena))
			parts.service =
				(struct service){ SERVICE_CONTAINER, hash_text(0, parts.container),
						  0, parts.container };
		else if (!parts.container && is_job(parent, folder))
			parts.service =
				(struct service){ SERVICE_JOB, key, 0, arena_text(arena, folder) };
		else if (!parts.container && is_service_unit(folder))
			parts.service =
				(struct service){ SERVICE_UNIT, key, 0, arena_text(arena, folder) };
	}
	return parts;
}
