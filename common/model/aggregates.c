#include "common/model/aggregates.h"

#define CELLS_LIMIT ((size_t)1 << 16)
#define FRAMES_LIMIT ((size_t)1 << 19)
/* A light spot grows to a huge page, and on by this factor. */
#define SPOT_GROWTH 8
#define FIRST_MERGED_SPOT (UINT64_C(2) << 20)
#define LARGEST_SPOT (UINT64_C(1) << 57)

void aggregates_reset(struct aggregates *aggregates)
{
	for (int kind = 0; kind < TABLE_KINDS; kind++)
		cells_reset(&aggregates->tables[kind]);
	stacks_reset(&aggregates->stacks);
	uses_reset(&aggregates->uses);
	touches_free(&aggregates->touches);
}

void aggregates_free(struct aggregates *aggregates)
{
	for (int kind = 0; kind < TABLE_KINDS; kind++)
		cells_free(&aggregates->tables[kind]);
	stacks_free(&aggregates->stacks);
	uses_free(&aggregates->uses);
	touches_free(&aggregates->touches);
}

static void add_to_every(struct aggregates *aggregates, struct cell_batch *batch,
			 enum table_kind kind)
{
	for (size_t i = 0; i < batch->count; i++)
		batch->cells[i].key.detail = batch->details[i][kind];
	cells_merge(&aggregates->tables[kind], batch->cells, batch->count);
}

static void add_to_some(struct aggregates *aggregates, const struct cell_batch *batch,
			enum table_kind kind)
{
	struct cell cells[CELLS_BATCH];
	size_t count = 0;

	for (size_t i = 0; i < batch->count; i++) {
		cells[count] = batch->cells[i];
		cells[count].key.detail = batch->details[i][kind];
		count += batch->details[i][kind] != 0;
	}
	cells_merge(&aggregates->tables[kind], cells, count);
}

bool aggregates_would_pool(const struct aggregates *aggregates, enum op op, enum level level)
{
	return aggregates->crowded && op_is_memory(op) && level != LEVEL_TICK &&
	       !(op == OP_LOAD && level_is_memory(level));
}

/* The one level that a row counts without being a view of levels. */
static uint8_t pooled_level(const struct cell_key *key)
{
	return key->op == OP_LOAD && key->level == LEVEL_REMOTE_CACHE ? LEVEL_REMOTE_CACHE
								      : LEVEL_UNKNOWN;
}

static void pool(struct aggregates *aggregates, struct cell_batch *batch)
{
	struct cell own[CELLS_BATCH];
	size_t count = 0;

	for (size_t i = 0; i < batch->count; i++) {
		struct cell_key *key = &batch->cells[i].key;

		if (!aggregates_would_pool(aggregates, key->op, key->level))
			continue;
		own[count] = batch->cells[i];
		own[count++].key = (struct cell_key){ .thread = key->thread,
						      .place = key->place,
						      .mem_node = CELL_NO_NODE,
						      .op = OP_LOAD,
						      .level = pooled_level(key) };
		key->thread = batch->representatives[i];
		key->flags |= CELL_POOLED;
		batch->details[i][BY_SPOT] = 0;
	}
	cells_merge(&aggregates->tables[BY_THREAD], own, count);
}

/*
 * No view asks of a pooled sample's stack what served it, nor for that of one that touched nothing.
 */
static void add_crowded_stacks(struct aggregates *aggregates, const struct cell_batch *batch)
{
	struct cell cells[CELLS_BATCH];
	size_t count = 0;

	for (size_t i = 0; i < batch->count; i++) {
		struct cell_key *key = &cells[count].key;

		cells[count] = batch->cells[i];
		key->stack = batch->details[i][BY_STACK];
		if (key->flags & CELL_POOLED)
			*key = (struct cell_key){ key->thread,
						  key->area,
						  { key->stack },
						  CELL_NO_NODE,
						  CELL_NO_NODE,
						  .op = OP_LOAD,
						  .level = pooled_level(key),
						  .flags = CELL_POOLED };
		count += key->stack || key->op != OP_OTHER || key->measure != MEASURE_MEMORY;
	}
	cells_merge(&aggregates->tables[BY_STACK], cells, count);
}

OUT_OF_LOOP void aggregates_add(struct aggregates *aggregates, struct cell_batch *batch)
{
	if (aggregates->touches.list.count)
		add_to_some(aggregates, batch, BY_TOUCH);
	if (aggregates->uses.list.count)
		add_to_some(aggregates, batch, BY_OBJECT);
	if (aggregates->crowded)
		pool(aggregates, batch);
	add_to_every(aggregates, batch, BY_BAND);
	if (aggregates->depth >= DEPTH_USUAL && aggregates->crowded)
		add_crowded_stacks(aggregates, batch);
	else if (aggregates->depth >= DEPTH_USUAL)
		add_to_every(aggregates, batch, BY_STACK);
	if (aggregates->depth >= DEPTH_USUAL)
		add_to_some(aggregates, batch, BY_SPOT);
	batch->count = 0;
}

/* With very many threads even cells without detail pass the cap, and then it has to give. */
static size_t limit_of(const struct aggregates *aggregates)
{
	return MAX(CELLS_LIMIT, 2 * aggregates->tables[BY_BAND].list.count);
}

static bool stacks_are_full(const struct aggregates *aggregates)
{
	return aggregates->tables[BY_STACK].list.count > limit_of(aggregates) ||
	       aggregates->stacks.frames.count > FRAMES_LIMIT;
}

static bool touches_are_full(const struct aggregates *aggregates)
{
	return MAX(aggregates->tables[BY_TOUCH].list.count, aggregates->touches.list.count) >
	       CELLS_LIMIT;
}

bool aggregates_are_full(const struct aggregates *aggregates)
{
	return stacks_are_full(aggregates) || touches_are_full(aggregates) ||
	       aggregates->tables[BY_SPOT].list.count > limit_of(aggregates);
}

/*
 * Cells with a count above the result, and as many as fit with that count, keep their detail.
 * Counts are mostly small, so this is cheaper than a sort.
 */
static uint64_t threshold(const struct cells *cells, size_t *room)
{
	size_t with_count[256] = { 0 };
	uint64_t count = ARRAY_SIZE(with_count) - 1;

	vec_each(cell, &cells->list)
		with_count[MIN(cell->count, ARRAY_SIZE(with_count) - 1)]++;
	while (count > 0 && with_count[count] <= *room)
		*room -= with_count[count--];
	return count;
}

static bool is_heavy(const struct cell *cell, uint64_t least, size_t *room)
{
	if (MIN(cell->count, 255) != least)
		return cell->count > least;
	if (!*room)
		return false;
	--*room;
	return true;
}

/* The light cells keep their sampled instruction, or if `harshly`, nothing. */
static void prune_stacks(struct aggregates *aggregates, bool harshly)
{
	struct cells *cells = &aggregates->tables[BY_STACK];
	AUTO(stacks_free) struct stacks old_stacks = aggregates->stacks;
	size_t room = CELLS_LIMIT / (harshly ? 2 : 4);
	const uint64_t least = threshold(cells, &room);

	aggregates->stacks = (struct stacks){ 0 };
	stacks_reset(&aggregates->stacks);
	vec_each(cell, &cells->list) {
		const bool heavy = is_heavy(cell, least, &room);
		const bool whole = heavy && aggregates->stacks.frames.count < FRAMES_LIMIT / 2;

		cell->key.stack = heavy || !harshly ? stacks_adopt(&aggregates->stacks, &old_stacks,
								   (uint32_t)cell->key.stack, whole)
						    : STACK_NONE;
	}
	cells_rekey(cells);
}

/* The light cells' spots become at least `size` bytes. */
static void prune_spots(struct aggregates *aggregates, uint64_t size)
{
	struct cells *cells = &aggregates->tables[BY_SPOT];
	size_t room = CELLS_LIMIT / 4;
	const uint64_t least = threshold(cells, &room);

	vec_each(cell, &cells->list) {
		if (!is_heavy(cell, least, &room) && spot_size(cell->key.spot) < size)
			cell->key.spot = spot_make(spot_start(cell->key.spot), size);
	}
	cells_rekey(cells);
}

static void prune_touches(struct aggregates *aggregates)
{
	struct cells *cells = &aggregates->tables[BY_TOUCH];
	AUTO(touches_free) struct touches old = aggregates->touches;
	size_t room = CELLS_LIMIT / 2;
	const uint64_t least = threshold(cells, &room);

	aggregates->touches = (struct touches){ 0 };
	vec_keep(cell, &cells->list, is_heavy(cell, least, &room));
	vec_each(cell, &cells->list)
		cell->key.touch =
			touches_add(&aggregates->touches, &old.list.items[cell->key.touch - 1]);
	cells_rekey(cells);
}

OUT_OF_LOOP void aggregates_prune(struct aggregates *aggregates)
{
	const size_t limit = limit_of(aggregates), comfortable = limit / 4 * 3;

	aggregates->uses.coarse = aggregates->tables[BY_OBJECT].list.count > 2 * limit;
	if (touches_are_full(aggregates))
		prune_touches(aggregates);
	if (stacks_are_full(aggregates)) {
		prune_stacks(aggregates, false);
		if (aggregates->tables[BY_STACK].list.count > comfortable)
			prune_stacks(aggregates, true);
	}
	if (aggregates->tables[BY_SPOT].list.count <= limit)
		return;
	for (uint64_t size = FIRST_MERGED_SPOT;
	     size && size <= LARGEST_SPOT && aggregates->tables[BY_SPOT].list.count > comfortable;
	     size *= SPOT_GROWTH)
		prune_spots(aggregates, size);
}

bool *aggregates_needed_areas(const struct aggregates *aggregates, const struct areas *areas)
{
	bool *needed = xcalloc(areas->pool.objects.count, sizeof(bool));
	/* Every sample that is in another table is in one of these, with the same area. */
	static const enum table_kind kinds[] = { BY_BAND, BY_ADDED_TICK, BY_OBJECT, BY_TOUCH };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		vec_each(cell, &aggregates->tables[kinds[i]].list)
			needed[cell->key.area] = true;
	vec_each(frame, &aggregates->stacks.frames)
		needed[frame->area] = true;
	vec_each(touch, &aggregates->touches.list)
		needed[touch->code.area] = true;
	vec_each(frame, &aggregates->uses.stacks.frames)
		needed[frame->area] = true;
	vec_each(use, &aggregates->uses.list)
		needed[use->code.area] = true;
	return needed;
}
