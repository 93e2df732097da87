#include "common/model/areas.h"

/*
 * Past this many in all, a child starts with none: forks multiply them at no cost to their maker.
 */
#define INHERITED_AREAS_LIMIT 262144

static struct area *area_new(struct areas *areas, const struct mapping *mapping)
{
	const size_t name = strlen(mapping->name) + 1;
	const bool other_file = mapping->file && strcmp(mapping->file, mapping->name) != 0;
	const size_t file = other_file ? strlen(mapping->file) + 1 : 0;
	struct area *area = xcalloc(1, sizeof(*area) + name + file);

	area->serial = ++areas->serial;
	area->id = pool_add(&areas->pool, area);
	area->mapping = *mapping;
	area->mapping.name = memcpy(area->text, mapping->name, name);
	if (mapping->file)
		area->mapping.file =
			other_file ? memcpy(area->text + name, mapping->file, file) : area->text;
	return area;
}

void areas_init(struct areas *areas)
{
	*areas = (struct areas){ 0 };
	area_new(areas, &(struct mapping){ .name = "[unknown]" });
	area_new(areas, &(struct mapping){ .name = "[kernel]" });
	area_new(areas, &(struct mapping){ .name = "[guest]" });
}

void areas_collect(struct areas *areas, const bool *needed)
{
	for (uint32_t id = AREA_FIRST; id < areas->pool.objects.count; id++) {
		const struct area *area = pool_get(&areas->pool, id);

		if (area && area->unmapped && !area->pins && !(needed && needed[id]))
			pool_drop(&areas->pool, id);
	}
}

/* The position of the first area that ends after `address`. */
static size_t search(const struct space *space, uint64_t address)
{
	return vec_lower_bound(area, &space->areas, (*area)->mapping.end <= address);
}

static void insert(struct space *space, struct area *area)
{
	const size_t at = search(space, area->mapping.start);

	vec_add(&space->areas, area);
	memmove(&space->areas.items[at + 1], &space->areas.items[at],
		(space->areas.count - 1 - at) * sizeof(struct area *));
	space->areas.items[at] = area;
}

static void cut_front(struct mapping *mapping, uint64_t start)
{
	mapping->offset += start - mapping->start;
	mapping->start = start;
}

void space_unmap(struct space *space, struct areas *areas, uint64_t start, uint64_t end)
{
	size_t at = search(space, start);

	while (at < space->areas.count && space->areas.items[at]->mapping.start < end) {
		struct area *area = space->areas.items[at];
		struct mapping rest = area->mapping;

		if (rest.start < start) {
			area->mapping.end = start;
			at++;
			if (rest.end > end) {
				cut_front(&rest, end);
				insert(space, area_new(areas, &rest));
			}
		} else if (rest.end > end) {
			cut_front(&area->mapping, end);
		} else {
			area->unmapped = true;
			memmove(&space->areas.items[at], &space->areas.items[at + 1],
				(--space->areas.count - at) * sizeof(struct area *));
		}
	}
}

/* A heap or a stack that has moved one of its ends is still the same area. */
static bool continues(const struct mapping *old, const struct mapping *new)
{
	const bool same_file_range = old->start - old->offset == new->start - new->offset;

	return (old->start == new->start || old->end == new->end) && old->inode == new->inode &&
	       (!old->inode || same_file_range) && strcmp(old->name, new->name) == 0;
}

void space_map(struct space *space, struct areas *areas, const struct mapping *mapping)
{
	struct area *area = NULL;
	struct mapping old;

	if (mapping->end <= mapping->start)
		return;
	for (size_t at = search(space, mapping->start);
	     !area && at < space->areas.count &&
	     space->areas.items[at]->mapping.start < mapping->end;
	     at++)
		if (continues(&space->areas.items[at]->mapping, mapping))
			area = space->areas.items[at];

	if (area) {
		/* What it gives up stays mapped until something says otherwise. */
		old = area->mapping;
		space_unmap(space, areas, old.start, old.end);
		if (old.start < mapping->start || old.end > mapping->end)
			insert(space, area_new(areas, &old));
		area->unmapped = false;
		area->mapping = *mapping;
		area->mapping.name = old.name;
		area->mapping.file = old.file;
	} else {
		area = area_new(areas, mapping);
		space->code_version += mapping->executable;
	}
	space_unmap(space, areas, mapping->start, mapping->end);
	insert(space, area);
}

void space_copy(struct space *space, struct areas *areas, const struct space *parent)
{
	if (areas->pool.objects.count - areas->pool.vacant.count > INHERITED_AREAS_LIMIT)
		return;
	vec_each(area, &parent->areas)
		vec_add(&space->areas, area_new(areas, &(*area)->mapping));
}

void space_clear(struct space *space)
{
	vec_each(area, &space->areas)
		(*area)->unmapped = true;
	vec_free(&space->areas);
	space->code_version++;
}

uint32_t space_find(const struct space *space, uint64_t address)
{
	size_t at;

	if (address_is_kernel(address))
		return AREA_KERNEL;
	if (address == GUEST_ADDRESS)
		return AREA_GUEST;
	at = search(space, address);
	if (at < space->areas.count && space->areas.items[at]->mapping.start <= address)
		return space->areas.items[at]->id;
	return AREA_UNKNOWN;
}
