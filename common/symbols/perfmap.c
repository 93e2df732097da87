#include "common/symbols/perfmap.h"

#include "common/symbols/foreign.h"
#include "common/symbols/names.h"
#include "common/sys/status.h"
#include "common/util/clock.h"

#include <unistd.h>

/* The file is looked at no more often than this, and for at most a tenth of the time. */
#define RECHECK_NS (20 * NS_PER_MS)
#define RECHECK_FACTOR 10

struct perfmap {
	struct names names;
	struct stat status; /* When it was last read. */
	off_t parsed;
	uint64_t recheck_at;
	bool seen_alive;
};

static bool open_map(struct foreign *file, struct perfmap *map, int pid)
{
	struct task_status status;
	const bool alive = status_read(&status, "", pid);
	const uid_t real = alive ? status.real_user : geteuid();
	const uid_t effective = alive ? status.user : geteuid();
	/* One that has exited and has not been reaped has no root folder any more. */
	const bool has_root = alive && (status.resident_bytes || status.inner_pid != pid);
	AUTO_FREE char *root = xasprintf("/proc/%d/root", pid);
	AUTO_FREE char *path = xasprintf("/tmp/perf-%d.map", status.inner_pid);

	status_free(&status);
	if (!alive && map->seen_alive)
		return false;
	map->seen_alive = alive;
	if (!foreign_open(file, has_root ? root : "/", path, LINKS_REFUSED, PERFMAP_FILE_LIMIT))
		return false;
	/* A hard link would lend the name to somebody else's file. */
	if (file->status.st_nlink == 1 &&
	    (file->status.st_uid == 0 || file->status.st_uid == real ||
	     file->status.st_uid == effective))
		return true;
	close(file->fd);
	return false;
}

/* "start size name", in hexadecimal. */
static void parse_line(struct names *names, char *at)
{
	const uint64_t start = strtoull(at, &at, 16);
	const uint64_t size = *at == ' ' ? strtoull(at, &at, 16) : 0;

	if (size && *at == ' ')
		names_add(names, start, size, at + strspn(at, " "));
}

/* A line without its newline is still being written, and is left for the next time. */
static void read_more(struct perfmap *map, const struct foreign *file)
{
	const size_t size = (size_t)(file->status.st_size - map->parsed);
	AUTO_FREE char *text = xreallocarray(NULL, size, 1);
	const ssize_t got = pread(file->fd, text, size, map->parsed);
	char *line = text;

	if (got <= 0)
		return;
	for (char *end; (end = memchr(line, '\n', (size_t)(text + got - line))); line = end + 1) {
		*end = 0;
		parse_line(&map->names, line);
	}
	map->parsed += line - text;
	spans_seal(&map->names.spans);
}

static void refresh(struct perfmap *map, int pid)
{
	const struct stat *old = &map->status;
	struct foreign file;

	if (!open_map(&file, map, pid))
		return;
	if (file.status.st_dev != old->st_dev || file.status.st_ino != old->st_ino ||
	    (file.status.st_size <= old->st_size &&
	     (file.status.st_size < old->st_size ||
	      timespec_ns(file.status.st_mtim) != timespec_ns(old->st_mtim)))) {
		names_free(&map->names);
		map->parsed = map->status.st_size = 0;
	}
	if (file.status.st_size > old->st_size)
		read_more(map, &file);
	map->status = file.status;
	close(file.fd);
}

const char *perfmaps_find(struct perfmaps *maps, int pid, uint64_t address)
{
	struct perfmap *map = intmap_get(&maps->by_pid, (uint64_t)pid);

	if (map && maps->bytes - names_bytes(&map->names) > PERFMAPS_BYTES_LIMIT)
		map = NULL;
	if (!map) {
		if (maps->by_pid.count >= PERFMAPS_LIMIT || maps->bytes > PERFMAPS_BYTES_LIMIT)
			perfmaps_free(maps);
		map = xcalloc(1, sizeof(*map));
		intmap_put(&maps->by_pid, (uint64_t)pid, map);
	}
	if (clock_now() >= map->recheck_at) {
		const uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
		uint64_t cost;

		maps->bytes -= names_bytes(&map->names);
		refresh(map, pid);
		maps->bytes += names_bytes(&map->names);
		cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
		map->recheck_at = clock_now() + MAX(RECHECK_NS, RECHECK_FACTOR * cost);
	}
	return names_find(&map->names, address);
}

static void release(void *pointer)
{
	struct perfmap *map = pointer;

	names_free(&map->names);
	free(map);
}

void perfmaps_free(struct perfmaps *maps)
{
	intmap_clear(&maps->by_pid, release);
	maps->bytes = 0;
}
