#include "common/migrate/segments.h"

#include "common/sys/procfs.h"
#include "common/sys/status.h"
#include "common/util/text.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define SYSTEM_V "/SYSV"

/* A name can change. The inode of a System V segment is its id, which holds in one namespace. */
static uint64_t key_of(const struct mapping *mapping, int pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/ns/ipc", pid);
	struct stat space = { 0 };

	if (text_starts(mapping->name, SYSTEM_V) && stat(path, &space))
		space.st_ino = 1;
	return hash_mix(hash_mix(hash_mix(0, mapping->device), mapping->inode), space.st_ino) ?: 1;
}

uint64_t segment_of_change(const struct change *change)
{
	return change->kind == CHANGE_PAGES && change->what ? strtoull(change->what, NULL, 16) : 0;
}

void segments_add_move(struct changes *changes, const struct change *blank,
		       const struct region *region, uint64_t address, int from, int to)
{
	/* Until it is in the journal, `serial` tells which mapping a change is for. */
	const uint64_t start = region->mapping.shared ? region->mapping.start : 0;
	struct change *change = vec_find(each, &changes->list, each->serial == start);

	if (!change) {
		vec_add(&changes->list, *blank);
		change = vec_last(&changes->list);
		change->serial = start;
	}
	if (region->mapping.shared && !change->what) {
		change->what = xasprintf("%" PRIx64, key_of(&region->mapping, blank->task.pid));
		change->before = xstrdup(region->mapping.name);
	}
	moved_runs_add(&change->runs,
		       region->mapping.shared ? address - start + region->mapping.offset : address,
		       from, to);
}

static void add_views(struct segment_index *index, int pid)
{
	AUTO(status_free) struct task_status status;
	const int task = status_read_living(&status, "", pid);
	AUTO(maps_free) struct maps maps = { 0 };
	struct identity process;

	if (!task || !identity_read(&process, pid))
		return;
	maps_load(&maps, "", task);
	vec_each(region, &maps.regions) {
		const struct mapping *mapping = &region->mapping;
		struct segment_views *views;

		if (!region->mapping.shared)
			continue;
		views = intmap_obtain(&index->views, key_of(mapping, pid), sizeof(*views), NULL);
		vec_add(&views->list, (struct segment_view){ process, task, mapping->start,
							     mapping->end, mapping->offset });
	}
}

const struct segment_views *segment_index_find(struct segment_index *index, uint64_t key)
{
	static const struct segment_views none;
	AUTO_FREE struct numbers pids = { 0 };

	if (!index->read)
		procfs_list_processes(&pids, "");
	index->read = true;
	vec_each(pid, &pids.list)
		add_views(index, (int)*pid);
	return intmap_get(&index->views, key) ?: &none;
}

bool segment_is_unmapped(struct segment_index *index, const struct change *change)
{
	return !segment_index_find(index, segment_of_change(change))->list.count &&
	       (geteuid() != 0 || procfs_may_inspect(""));
}

bool segment_is_freed(struct segment_index *index, const struct change *change)
{
	const char *name = change->before;

	return !text_starts(name, SYSTEM_V) && (*name != '/' || strstr(name, " (deleted)")) &&
	       segment_is_unmapped(index, change);
}

static void views_free(void *object)
{
	vec_free(&((struct segment_views *)object)->list);
	free(object);
}

void segment_index_free(struct segment_index *index)
{
	intmap_clear(&index->views, views_free);
}
