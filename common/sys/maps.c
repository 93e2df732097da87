#include "common/sys/maps.h"

#include "common/util/clock.h"
#include "common/util/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

/* "start-end rwxp offset major:minor inode   name" */
static bool parse_line(char *at, struct region *region)
{
	struct mapping *mapping = &region->mapping;

	*region = (struct region){ .node = NO_NODE };
	mapping->start = strtoull(at, &at, 16);
	if (*at != '-')
		return false;
	mapping->end = strtoull(at + 1, &at, 16);
	if (strnlen(at, 6) < 6 || mapping->end <= mapping->start)
		return false;
	region->readable = at[1] == 'r';
	region->writable = at[2] == 'w';
	mapping->shared = at[4] == 's';
	region->constant = !region->writable && !mapping->shared;
	mapping->executable = at[3] == 'x';
	mapping->offset = strtoull(at + 5, &at, 16);
	mapping->device = (uint32_t)strtoul(at, &at, 16) << 20;
	if (*at != ':')
		return false;
	mapping->device |= (uint32_t)strtoul(at + 1, &at, 16);
	mapping->inode = strtoull(at, &at, 10);
	mapping->name = at + strspn(at, " ");
	/* A deleted file can be the shared memory through which a JIT writes its code. */
	region->constant &= mapping->inode && !strstr(mapping->name, "(deleted)");
	return true;
}

static bool same_mapping(const struct mapping *a, const struct mapping *b)
{
	return a->start == b->start && a->end == b->end && a->offset == b->offset &&
	       a->inode == b->inode && a->executable == b->executable &&
	       strcmp(a->name, b->name) == 0;
}

/* A file's mappings are adjacent but for gaps, and its .bss runs on into an anonymous one. */
static void find_file(struct mapping *mapping, const struct mapping *last)
{
	if (*mapping->name == '/') {
		const bool goes_on = last && strcmp(last->name, mapping->name) == 0 &&
				     last->inode == mapping->inode;

		mapping->file = mapping->name;
		if (goes_on || !mapping->offset)
			mapping->base = goes_on ? last->base : mapping->start;
	} else if (last && *last->name == '/' && last->end == mapping->start &&
		   !mapping->executable && last->start != last->base &&
		   (!*mapping->name || strcmp(mapping->name, "[heap]") == 0)) {
		mapping->file = last->file;
		mapping->base = last->base;
		mapping->inode = last->inode;
		mapping->device = last->device;
	}
}

static void parse(struct maps *maps, char *text)
{
	for (char *line; (line = strsep(&text, "\n"));) {
		const struct mapping *last =
			maps->regions.count ? &vec_last(&maps->regions)->mapping : NULL;
		struct region region;

		/* A process that maps while it is read can make lines overlap. */
		if (!parse_line(line, &region) || (last && region.mapping.start < last->end))
			continue;
		if (last && strcmp(last->name, region.mapping.name) == 0)
			region.mapping.name = last->name;
		else
			region.mapping.name = arena_text(&maps->names, region.mapping.name);
		find_file(&region.mapping, last);
		vec_add(&maps->regions, region);
	}
}

static void put(const struct sink *sink, enum event_type type, int pid, uint64_t time,
		const struct mapping *mapping)
{
	sink_put(sink,
		 &(struct event){ .type = type, .time = time, .pid = pid, .mapping = *mapping });
}

/* The heir is announced over the old mapping, so that a heap that has grown keeps its row. */
static void hand_over(const struct mapping *old, struct region *heir, int pid, uint64_t time,
		      const struct sink *sink)
{
	struct mapping rest = *old;

	maps_announce(heir, &(struct event){ .pid = pid, .time = time }, sink);

	if (heir->mapping.start > old->start)
		rest.end = heir->mapping.start;
	else
		rest.start = heir->mapping.end;
	if (rest.start < rest.end)
		put(sink, EVENT_UNMAP, pid, time, &rest);
}

void maps_update(struct maps *maps, char *text, int pid, const struct sink *sink)
{
	struct maps fresh = { .read_at = clock_now() };

	parse(&fresh, text);
	vec_each(old, &maps->regions) {
		struct region *low = maps_find(&fresh, old->mapping.start);
		struct region *high = maps_find(&fresh, old->mapping.end - 1);
		struct region *heir = low ? low : high;

		if (!old->announced)
			continue;
		if (low && same_mapping(&low->mapping, &old->mapping)) {
			low->announced = true;
			low->node = old->node;
			low->queried_at = old->queried_at;
		} else if (heir) {
			hand_over(&old->mapping, heir, pid, fresh.read_at, sink);
		} else {
			put(sink, EVENT_UNMAP, pid, fresh.read_at, &old->mapping);
		}
	}
	/* Call chains need all of the code. */
	vec_each(region, &fresh.regions)
		if (region->mapping.executable)
			maps_announce(region, &(struct event){ .pid = pid, .time = fresh.read_at },
				      sink);
	maps_free(maps);
	*maps = fresh;
}

void maps_read(struct maps *maps, const char *root, int pid, int tid, const struct sink *sink)
{
	const uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
	/* Through a thread, because a leader that has exited has no mappings. */
	AUTO_FREE char *text = file_read("%s/proc/%d/task/%d/maps", root, pid, tid);

	if (!text || !*text) {
		free(text);
		text = file_read("%s/proc/%d/maps", root, pid);
	}
	if (text && *text)
		maps_update(maps, text, pid, sink);
	maps->read_at = clock_now();
	maps->cost_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
}

void maps_load(struct maps *maps, const char *root, int tid)
{
	AUTO_FREE char *text = file_read("%s/proc/%d/maps", root, tid);

	parse(maps, text);
	maps->read_at = clock_now();
}

/* The position of the first region that ends after `address`. */
static size_t first_after(const struct maps *maps, uint64_t address)
{
	return vec_lower_bound(region, &maps->regions, region->mapping.end <= address);
}

/* Puts `count` regions in the place of those from `first` up to `end`. */
static size_t replace_regions(struct maps *maps, size_t first, size_t end,
			      const struct region *regions, size_t count)
{
	const size_t after = maps->regions.count - end;

	vec_reserve(&maps->regions, first + count + after);
	if (first + count != end)
		memmove(&maps->regions.items[first + count], &maps->regions.items[end],
			after * sizeof(*regions));
	for (size_t i = 0; i < count; i++)
		maps->regions.items[first + i] = regions[i];
	maps->regions.count = first + count + after;
	return first + count == end ? 0 : after;
}

size_t maps_insert(struct maps *maps, const struct event *event, const struct sink *sink)
{
	struct region fresh = { event->mapping, .readable = true, .node = NO_NODE }, parts[3];
	const struct region *old = maps->regions.items;
	const size_t first = first_after(maps, fresh.mapping.start);
	size_t end = first, count = 0;
	bool announced = false;

	for (; end < maps->regions.count && old[end].mapping.start < fresh.mapping.end; end++)
		announced |= old[end].announced;
	if (fresh.mapping.end <= fresh.mapping.start ||
	    (end > first && same_mapping(&old[first].mapping, &fresh.mapping)))
		return 0;
	if (end > first && old[first].mapping.start < fresh.mapping.start) {
		parts[count] = old[first];
		parts[count++].mapping.end = fresh.mapping.start;
	}
	fresh.mapping.name = arena_text(&maps->names, fresh.mapping.name);
	find_file(&fresh.mapping, count	  ? &parts[0].mapping
				  : first ? &old[first - 1].mapping
					  : NULL);
	if (announced || fresh.mapping.executable)
		maps_announce(&fresh, event, sink);
	parts[count++] = fresh;
	if (end > first && old[end - 1].mapping.end > fresh.mapping.end) {
		parts[count] = old[end - 1];
		parts[count].mapping.offset += fresh.mapping.end - parts[count].mapping.start;
		parts[count++].mapping.start = fresh.mapping.end;
	}
	return replace_regions(maps, first, end, parts, count);
}

struct region *maps_check(struct maps *maps, const char *root, struct region *region,
			  const struct event *cause, const struct sink *sink)
{
	const struct mapping *mapping = &region->mapping;
	const size_t at = (size_t)(region - maps->regions.items);
	AUTO_FREE char *link = xasprintf("%s/proc/%d/map_files/%" PRIx64 "-%" PRIx64, root,
					 cause->pid, mapping->start, mapping->end);
	char name[PATH_MAX] = "";
	const bool answered = readlink(link, name, sizeof(name) - 1) >= 0 || errno == ENOENT;

	region->checked_at = cause->time;
	if (!answered || (*mapping->name == '/' ? strcmp(name, mapping->name) == 0 : !*name))
		return region;
	put(sink, EVENT_UNMAP, cause->pid, cause->time, mapping);
	replace_regions(maps, at, at + 1, NULL, 0);
	return NULL;
}

bool maps_file_is_older(struct region *region, const char *root, int pid, uint64_t wall_ns)
{
	AUTO_FREE char *path = NULL;
	struct statx file;

	if (region->dated)
		return region->older;
	path = xasprintf("%s/proc/%d/root%s", root, pid, region->mapping.name);
	region->dated = true;
	region->older =
		statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_BTIME, &file) == 0 &&
		(!(file.stx_mask & STATX_BTIME) ||
		 (uint64_t)file.stx_btime.tv_sec * NS_PER_S + file.stx_btime.tv_nsec < wall_ns);
	return region->older;
}

void maps_free(struct maps *maps)
{
	vec_free(&maps->regions);
	arena_free(&maps->names);
}

struct region *maps_find(const struct maps *maps, uint64_t address)
{
	const size_t at = first_after(maps, address);

	return at < maps->regions.count && maps->regions.items[at].mapping.start <= address
		       ? &maps->regions.items[at]
		       : NULL;
}

void maps_announce(struct region *region, const struct event *cause, const struct sink *sink)
{
	if (!region->announced)
		put(sink, EVENT_MAP, cause->pid, cause->time, &region->mapping);
	region->announced = true;
}
