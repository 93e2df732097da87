#include "common/sys/mappers.h"

#include "common/sys/procfs.h"
#include "common/sys/status.h"
#include "common/sys/task_stat.h"
#include "common/util/clock.h"

#include <unistd.h>

/* The inode of a System V segment is its id, which can be 0, and its name holds only its key. */
static uint64_t file_key(const struct mapping *mapping)
{
	return hash_mix(hash_mix(0, mapping->device), mapping->inode);
}

static void add_process(struct outsiders *outsiders, const char *root, int pid,
			const struct numbers *inside, uint64_t since)
{
	AUTO(status_free) struct task_status status;
	const int task = status_read_living(&status, root, pid);
	AUTO(maps_free) struct maps maps = { 0 };
	struct task_stat stat;

	/* A server that forks for each connection always has a child that is too new to be listed.
	 */
	if (!task || !task_stat_read(&stat, root, pid, task) || stat.in_kernel || stat.exiting ||
	    (stat.only_forked && stat.started >= since && numbers_have(inside, stat.parent)))
		return;
	maps_load(&maps, root, task);
	if (!maps.regions.count && task_stat_read(&stat, root, pid, task) && !stat.exiting)
		outsiders->complete = false;
	intmap_put(&outsiders->stacks, stat.stack, outsiders);
	vec_each(region, &maps.regions)
		if (*region->mapping.name == '/')
			intmap_put(&outsiders->files, file_key(&region->mapping), outsiders);
}

void outsiders_read(struct outsiders *outsiders, const char *root, const struct numbers *inside,
		    uint64_t age_ns)
{
	const uint64_t now = clock_read(CLOCK_BOOTTIME),
		       since = (now - MIN(age_ns, now)) /
			       (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
	AUTO_FREE struct numbers pids = { 0 };

	outsiders_free(outsiders);
	outsiders->complete = procfs_list_processes(&pids, root);
	vec_each(pid, &pids.list)
		if (!numbers_have(inside, *pid))
			add_process(outsiders, root, (int)*pid, inside, since);
}

void outsiders_free(struct outsiders *outsiders)
{
	intmap_clear(&outsiders->files, NULL);
	intmap_clear(&outsiders->stacks, NULL);
	outsiders->complete = false;
}

bool outsiders_may_map(const struct outsiders *outsiders, const struct region *region,
		       uint64_t stack)
{
	if (!outsiders->complete)
		return true;
	if (*region->mapping.name != '/')
		return intmap_get(&outsiders->stacks, stack);
	return intmap_get(&outsiders->files, file_key(&region->mapping));
}
