#include "common/model/extents.h"

struct extent_place {
	size_t chunk, item;
};

/* Of the first extent that ends after the address. Past the last, `chunk` is their count. */
static struct extent_place search(const struct extents *extents, uint64_t address)
{
	const size_t low = vec_lower_bound(chunk, &extents->chunks,
					   (*chunk)->items[(*chunk)->count - 1].end <= address);
	size_t item = 0;

	while (low < extents->chunks.count &&
	       extents->chunks.items[low]->items[item].end <= address)
		item++;
	return (struct extent_place){ low, item };
}

static const struct extent *at(const struct extents *extents, struct extent_place place)
{
	return place.chunk < extents->chunks.count
		       ? &extents->chunks.items[place.chunk]->items[place.item]
		       : NULL;
}

static struct extent_chunk *chunk_new(struct extents *extents, const struct extent *items,
				      unsigned int count)
{
	struct extent_chunk *chunk = xcalloc(1, sizeof(*chunk));

	*extents->bytes += sizeof(*chunk);
	chunk->references = 1;
	chunk->count = count;
	memcpy(chunk->items, items, count * sizeof(*items));
	return chunk;
}

static void release(struct extents *extents, struct extent_chunk *chunk)
{
	if (--chunk->references)
		return;
	*extents->bytes -= sizeof(*chunk);
	free(chunk);
}

/* Returns a chunk that may be changed. */
static struct extent_chunk *own(struct extents *extents, size_t index)
{
	struct extent_chunk *chunk = extents->chunks.items[index];

	if (chunk->references > 1) {
		chunk->references--;
		extents->chunks.items[index] = chunk_new(extents, chunk->items, chunk->count);
	}
	return extents->chunks.items[index];
}

static void insert_chunk(struct extents *extents, size_t index, struct extent_chunk *chunk)
{
	vec_add(&extents->chunks, chunk);
	memmove(&extents->chunks.items[index + 1], &extents->chunks.items[index],
		(extents->chunks.count - 1 - index) * sizeof(struct extent_chunk *));
	extents->chunks.items[index] = chunk;
	*extents->bytes += sizeof(struct extent_chunk *);
}

/* Into a gap. */
static void insert(struct extents *extents, const struct extent *extent)
{
	struct extent_place place = search(extents, extent->start);
	struct extent_chunk *chunk;

	if (!extents->chunks.count) {
		insert_chunk(extents, 0, chunk_new(extents, extent, 1));
		return;
	}
	if (place.chunk == extents->chunks.count)
		place = (struct extent_place){ place.chunk - 1,
					       (*vec_last(&extents->chunks))->count };
	chunk = own(extents, place.chunk);
	if (chunk->count == CHUNK_ITEMS) {
		chunk->count = CHUNK_ITEMS / 2;
		insert_chunk(extents, place.chunk + 1,
			     chunk_new(extents, chunk->items + chunk->count, chunk->count));
		if (place.item > chunk->count) {
			place.item -= chunk->count;
			chunk = extents->chunks.items[place.chunk + 1];
		}
	}
	memmove(&chunk->items[place.item + 1], &chunk->items[place.item],
		(chunk->count++ - place.item) * sizeof(*extent));
	chunk->items[place.item] = *extent;
}

static void remove_at(struct extents *extents, struct extent_place place)
{
	struct extent_chunk *chunk = own(extents, place.chunk);

	memmove(&chunk->items[place.item], &chunk->items[place.item + 1],
		(--chunk->count - place.item) * sizeof(struct extent));
	if (chunk->count)
		return;
	release(extents, chunk);
	memmove(&extents->chunks.items[place.chunk], &extents->chunks.items[place.chunk + 1],
		(--extents->chunks.count - place.chunk) * sizeof(struct extent_chunk *));
	*extents->bytes -= sizeof(struct extent_chunk *);
}

void extents_erase(struct extents *extents, uint64_t start, uint64_t end)
{
	while (start < end) {
		const struct extent_place place = search(extents, start);
		struct extent front, back;

		if (!at(extents, place) || at(extents, place)->start >= end)
			return;
		front = back = *at(extents, place);
		remove_at(extents, place);
		front.end = start;
		back.start = end;
		if (front.start < front.end)
			insert(extents, &front);
		if (back.start < back.end)
			insert(extents, &back);
	}
}

void extents_put(struct extents *extents, const struct extent *extent)
{
	const struct extent copy = *extent;

	if (copy.start >= copy.end)
		return;
	extents_erase(extents, copy.start, copy.end);
	insert(extents, &copy);
}

void extents_share(struct extents *extents, const struct extents *from)
{
	vec_each(chunk, &from->chunks) {
		(*chunk)->references++;
		insert_chunk(extents, extents->chunks.count, *chunk);
	}
}

void extents_clear(struct extents *extents)
{
	vec_each(chunk, &extents->chunks) {
		release(extents, *chunk);
		*extents->bytes -= sizeof(struct extent_chunk *);
	}
	vec_free(&extents->chunks);
}

struct neighbours extents_around(const struct extents *extents, uint64_t address)
{
	const struct extent_place place = search(extents, address);
	const struct extent *next = at(extents, place);
	const struct extent_chunk *before =
		place.chunk ? extents->chunks.items[place.chunk - 1] : NULL;

	if (next && next->start <= address)
		return (struct neighbours){ next, NULL };
	if (place.item)
		return (struct neighbours){ next - 1, next };
	return (struct neighbours){ before ? &before->items[before->count - 1] : NULL, next };
}

const struct extent *extents_find(const struct extents *extents, uint64_t address)
{
	const struct extent *next = extents_from(extents, address);

	return next && next->start <= address ? next : NULL;
}

const struct extent *extents_from(const struct extents *extents, uint64_t address)
{
	return at(extents, search(extents, address));
}

uint64_t extent_distance(const struct extent *extent, uint64_t address)
{
	if (address < extent->start)
		return extent->start - address;
	return address < extent->end ? 0 : address - extent->end + 1;
}

static const struct extent *within(const struct extent *extent, struct bounds bounds)
{
	return extent && extent->end > bounds.start && extent->start < bounds.end ? extent : NULL;
}

const struct extent *extents_nearest(struct neighbours near, uint64_t address)
{
	if (!near.below || !near.above)
		return near.below ? near.below : near.above;
	return extent_distance(near.below, address) <= extent_distance(near.above, address)
		       ? near.below
		       : near.above;
}

struct neighbours extents_around_in(const struct extents *extents, struct bounds bounds,
				    uint64_t address)
{
	const struct neighbours near = extents_around(extents, address);

	return (struct neighbours){ within(near.below, bounds), within(near.above, bounds) };
}
