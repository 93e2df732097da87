#include "common/sys/failed_moves.h"

#include "common/sys/task_stat.h"
#include "common/util/clock.h"
#include "common/util/file.h"
#include "common/util/pagesize.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define LIFE_S 3600
/* Compaction fails to move pages too, so a few prove nothing. */
#define LEAST_BYTES (UINT64_C(8) << 20)

/* A line in a file that is named after the pid. */
struct move_note {
	uint64_t started, second, failures, node, bytes, stuck;
};

static bool read_note(struct move_note *note, const char *path)
{
	AUTO_FREE char *text = file_read("%s", path);
	uint64_t *const fields[] = { &note->started, &note->second, &note->failures,
				     &note->node,    &note->bytes,  &note->stuck };
	char *at = text;

	for (size_t i = 0; at && i < ARRAY_SIZE(fields); i++)
		*fields[i] = strtoull(at, &at, 10);
	return at;
}

/* Without the right to, nothing is learnt. */
static void write_note(const struct move_note *note, const char *path)
{
	FILE *out = fopen(path, "we");

	if (!out)
		return;
	fprintf(out, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
		note->started, note->second, note->failures, note->node, note->bytes, note->stuck);
	fclose(out);
}

static void prepare_folder(const char *root, const char *folder)
{
	struct numbers pids = { 0 };

	mkdir(folder, 0700);
	file_list_numbered(&pids, "", "%s", folder);
	vec_each(pid, &pids.list) {
		AUTO_FREE char *path = xasprintf("%s/%ld", folder, *pid);

		if (!file_exists("%s/proc/%ld", root, *pid))
			unlink(path);
	}
	vec_free(&pids.list);
}

static uint64_t count_failures(const char *root)
{
	static const char key[] = "pgmigrate_fail ";
	AUTO_FREE char *text = file_read("%s/proc/vmstat", root);
	const char *line = text ? strstr(text, key) : NULL;

	return line ? strtoull(line + strlen(key), NULL, 10) : 0;
}

bool failed_moves_check(const char *root, int pid, const struct node_bytes *resident)
{
	AUTO_FREE char *folder = xasprintf("%s" FAILED_MOVES_FOLDER, root);
	AUTO_FREE char *path = xasprintf("%s/%d", folder, pid);
	AUTO_FREE char *text = file_read("%s/proc/%d/stat", root, pid);
	struct move_note old, now = { .second = clock_read(CLOCK_BOOTTIME) / NS_PER_S,
				      .failures = count_failures(root) };
	struct task_stat stat;

	for (int node = 0; node < (int)resident->by_id.count; node++) {
		if (node_bytes_of(resident, node) > now.bytes) {
			now.node = (uint64_t)node;
			now.bytes = node_bytes_of(resident, node);
		}
	}
	if (now.bytes < LEAST_BYTES || !task_stat_parse(&stat, text))
		return false;
	now.started = stat.started;
	if (!read_note(&old, path))
		prepare_folder(root, folder);
	else if (old.started == now.started && old.node == now.node && now.bytes > old.bytes / 2)
		now.stuck = old.stuck ||
			    (now.second < old.second + LIFE_S && now.failures > old.failures &&
			     (now.failures - old.failures) * page_bytes() > now.bytes / 2);
	write_note(&now, path);
	return now.stuck;
}
