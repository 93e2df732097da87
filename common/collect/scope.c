#include "common/collect/scope.h"

#include <fts.h>

/* The kernel's highest pid_max, and what it keeps of a process's name. */
#define PID_LIMIT 4194304
#define KEPT_NAME_BYTES 15

int scope_parse(struct scope *scope, const char *list, struct error *error)
{
	AUTO_FREE char *copy = xstrdup(list);

	for (char *rest = copy, *item; (item = strsep(&rest, ","));) {
		char *end;
		const long pid = strtol(item, &end, 10);

		if (!*item)
			return error_set(error, EINVAL, "Invalid --pid '%s'. An item is empty.",
					 list);
		if (*end)
			vec_add(&scope->names, xstrdup(item));
		else if (pid > 0 && pid < PID_LIMIT)
			vec_add(&scope->pids, (int)pid);
		else
			return error_set(error, EINVAL, "No process has PID %s.", item);
	}
	return 0;
}

int scope_set_cgroup(struct scope *scope, const char *path, struct error *error)
{
	static const char *const roots[] = { "", "/sys/fs/cgroup/", "/sys/fs/cgroup/unified/" };

	if (scope->cgroup)
		return error_set(error, EINVAL, "Option --cgroup is given twice.");
	for (size_t i = 0; *path && i < ARRAY_SIZE(roots); i++) {
		if (file_exists("%s%s/cgroup.procs", roots[i], path)) {
			scope->cgroup = xasprintf("%s%s", roots[i], path);
			return 0;
		}
	}
	return error_set(error, ENOENT, "There is no cgroup '%s'.", path);
}

void scope_read_cgroup(const struct scope *scope, struct numbers *pids)
{
	FTS *walk = xcheck(fts_open((char *[]){ scope->cgroup, NULL },
				    FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL));

	pids->list.count = 0;
	for (const FTSENT *entry; (entry = fts_read(walk));)
		if (entry->fts_info == FTS_D)
			file_read_numbers(pids, "%s/cgroup.procs", entry->fts_path);
	fts_close(walk);
	numbers_sort(pids);
}

void scope_free(struct scope *scope)
{
	vec_each(name, &scope->names)
		free(*name);
	vec_free(&scope->names);
	vec_free(&scope->pids);
	free(scope->cgroup);
}

bool scope_is_narrow(const struct scope *scope)
{
	return scope->pids.count || scope->names.count || scope->cgroup || scope->command;
}

bool scope_admits(const struct scope *scope, unsigned int reasons)
{
	return reasons || !scope_is_narrow(scope);
}

unsigned int scope_reasons_of_pid(const struct scope *scope, int pid)
{
	return vec_find(wanted, &scope->pids, *wanted == pid) ? SCOPE_BY_PID : 0;
}

unsigned int scope_reasons_of_child(unsigned int parents)
{
	return parents & ~(unsigned int)SCOPE_BY_PID;
}

bool scope_name_matches(const char *wanted, const char *name)
{
	return strcmp(wanted, name) == 0 ||
	       (strlen(name) == KEPT_NAME_BYTES && strncmp(wanted, name, KEPT_NAME_BYTES) == 0);
}

unsigned int scope_reasons_after_rename(const struct scope *scope, unsigned int reasons,
					const char *name)
{
	vec_each(wanted, &scope->names)
		if (scope_name_matches(*wanted, name))
			return reasons | SCOPE_BY_NAME;
	return reasons & ~(unsigned int)SCOPE_BY_NAME;
}
