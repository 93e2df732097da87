#include "common/sys/failed_moves.h"

#include "common/sys/task_stat.h"
#include "common/util/clock.h"
#include "common/util/file.h"
#include "common/util/pagesize.h"

#define LIFE_NS (3600 * NS_PER_S)
#define MOST_LOOKS 4096
/* Compaction fails to move pages too, so a few prove nothing. */
#define LEAST_BYTES (UINT64_C(8) << 20)

struct service_look {
	uint64_t started, time, failures, bytes;
	int node;
	bool stuck;
};

static uint64_t count_failures(const char *root)
{
	static const char key[] = "pgmigrate_fail ";
	AUTO_FREE char *text = file_read("%s/proc/vmstat", root);
	const char *line = text ? strstr(text, key) : NULL;

	return line ? strtoull(line + strlen(key), NULL, 10) : 0;
}

bool failed_moves_check(struct intmap *last_looks, const char *root, int pid,
			const struct node_bytes *resident)
{
	AUTO_FREE struct service_look *old = intmap_remove(last_looks, (uint64_t)pid);
	struct service_look now = { .time = clock_now(), .failures = count_failures(root) };
	struct task_stat stat;

	for (int node = 0; node < (int)resident->by_id.count; node++) {
		if (node_bytes_of(resident, node) > now.bytes) {
			now.node = node;
			now.bytes = node_bytes_of(resident, node);
		}
	}
	if (now.bytes < LEAST_BYTES || !task_stat_read(&stat, root, pid, pid))
		return false;
	now.started = stat.started;
	if (old && old->started == now.started && old->node == now.node &&
	    now.bytes > old->bytes / 2)
		now.stuck = old->stuck ||
			    (now.time < old->time + LIFE_NS && now.failures > old->failures &&
			     (now.failures - old->failures) * page_bytes() > now.bytes / 2);
	if (last_looks->count >= MOST_LOOKS)
		intmap_clear(last_looks, free);
	intmap_put(last_looks, (uint64_t)pid, xmemdup(&now, sizeof(now)));
	return now.stuck;
}
