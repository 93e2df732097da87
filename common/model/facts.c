#include "common/model/facts.h"

#define CELLS_LIMIT ((size_t)1 << 16)
#define FRAMES_LIMIT ((size_t)1 << 19)
/* A light spot grows to a huge page, and on by this factor. */
#define SPOT_GROWTH 8
#define LARGEST_SPOT (UINT64_C(1) << 57)

void facts_reset(struct facts *facts)
{
	for (int kind = 0; kind < TABLE_KINDS; kind++)
		cells_reset(&facts->tables[kind]);
	stacks_reset(&facts->stacks);
	touches_free(&facts->touches);
}

void facts_free(struct facts *facts)
{
	for (int kind = 0; kind < TABLE_KINDS; kind++)
		cells_free(&facts->tables[kind]);
	stacks_free(&facts->stacks);
	touches_free(&facts->touches);
}

static void add_to_every(struct facts *facts, struct fact_batch *batch, enum table_kind kind)
{
	for (size_t i = 0; i < batch->count; i++)
		batch->cells[i].key.detail = batch->details[i][kind];
	cells_merge(&facts->tables[kind], batch->cells, batch->count);
}

static void add_to_some(struct facts *facts, const struct fact_batch *batch, enum table_kind kind)
{
	struct cell cells[CELLS_BATCH];
	size_t count = 0;

	for (size_t i = 0; i < batch->count; i++) {
		cells[count] = batch->cells[i];
		cells[count].key.detail = batch->details[i][kind];
		count += batch->details[i][kind] != 0;
	}
	cells_merge(&facts->tables[kind], cells, count);
}

bool facts_would_pool(const struct facts *facts, enum op op, enum level level)
{
	return facts->crowded && op_is_memory(op) && level != LEVEL_TICK &&
	       !(op == OP_LOAD && level_is_memory(level));
}

/* The one level that a row counts without being a view of levels. */
static uint8_t pooled_level(const struct cell_key *key)
{
	return key->op == OP_LOAD && key->level == LEVEL_REMOTE_CACHE ? LEVEL_REMOTE_CACHE
								      : LEVEL_UNKNOWN;
}

static void pool(struct facts *facts, struct fact_batch *batch)
{
	struct cell own[CELLS_BATCH];
	size_t count = 0;

	for (size_t i = 0; i < batch->count; i++) {
		struct cell_key *key = &batch->cells[i].key;

		if (!facts_would_pool(facts, key->op, key->level))
			continue;
		own[count] = batch->cells[i];
		own[count++].key = (struct cell_key){ .thread = key->thread,
						      .place = key->place,
						      .mem_node = CELL_NO_NODE,
						      .op = OP_LOAD,
						      .level = pooled_level(key) };
		key->thread = batch->spokesmen[i];
		key->flags |= CELL_POOLED;
		batch->details[i][BY_SPOT] = 0;
	}
	cells_merge(&facts->tables[BY_THREAD], own, count);
}

/* No view asks of a pooled sample's stack what served it, nor for that of one that touched nothing.
 */
static void add_crowded_stacks(struct facts *facts, const struct fact_batch *batch)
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
	cells_merge(&facts->tables[BY_STACK], cells, count);
}

OUT_OF_LOOP void facts_add(struct facts *facts, struct fact_batch *batch)
{
	if (facts->touches.list.count)
		add_to_some(facts, batch, BY_TOUCH);
	if (facts->crowded)
		pool(facts, batch);
	add_to_every(facts, batch, BY_BAND);
	if (facts->depth >= DEPTH_USUAL && facts->crowded)
		add_crowded_stacks(facts, batch);
	else if (facts->depth >= DEPTH_USUAL)
		add_to_every(facts, batch, BY_STACK);
	if (facts->depth >= DEPTH_USUAL)
		add_to_some(facts, batch, BY_SPOT);
	batch->count = 0;
}

/* With very many threads even cells without detail pass the cap, and then it has to give. */
static size_t limit_of(const struct facts *facts)
{
	return MAX(CELLS_LIMIT, 2 * facts->tables[BY_BAND].list.count);
}

static bool stacks_are_full(const struct facts *facts)
{
	return facts->tables[BY_STACK].list.count > limit_of(facts) ||
	       facts->stacks.frames.count > FRAMES_LIMIT;
}

static bool touches_are_full(const struct facts *facts)
{
	return MAX(facts->tables[BY_TOUCH].list.count, facts->touches.list.count) > CELLS_LIMIT;
}

bool facts_are_full(const struct facts *facts)
{
	return stacks_are_full(facts) || touches_are_full(facts) ||
	       facts->tables[BY_SPOT].list.count > limit_of(facts);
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
static void prune_stacks(struct facts *facts, bool harshly)
{
	struct cells *cells = &facts->tables[BY_STACK];
	struct stacks old_stacks = facts->stacks;
	size_t room = CELLS_LIMIT / (harshly ? 2 : 4);
	const uint64_t least = threshold(cells, &room);

	facts->stacks = (struct stacks){ 0 };
	stacks_reset(&facts->stacks);
	vec_each(cell, &cells->list) {
		const bool heavy = is_heavy(cell, least, &room);
		const bool whole = heavy && facts->stacks.frames.count < FRAMES_LIMIT / 2;

		cell->key.stack = heavy || !harshly ? stacks_adopt(&facts->stacks, &old_stacks,
								   (uint32_t)cell->key.stack, whole)
						    : STACK_NONE;
	}
	cells_rekey(cells);
	stacks_free(&old_stacks);
}

/* The light cells' spots become at least `size` bytes. */
static void prune_spots(struct facts *facts, uint64_t size)
{
	struct cells *cells = &facts->tables[BY_SPOT];
	size_t room = CELLS_LIMIT / 4;
	const uint64_t least = threshold(cells, &room);

	vec_each(cell, &cells->list) {
		if (!is_heavy(cell, least, &room) && spot_size(cell->key.spot) < size)
			cell->key.spot = spot_make(spot_start(cell->key.spot), size);
	}
	cells_rekey(cells);
}

static void prune_touches(struct facts *facts)
{
	struct cells *cells = &facts->tables[BY_TOUCH];
	struct touches old = facts->touches;
	size_t room = CELLS_LIMIT / 2, kept = 0;
	const uint64_t least = threshold(cells, &room);
	facts->touches = (struct touches){ 0 };
	vec_each(cell, &cells->list) {
		if (!is_heavy(cell, least, &room))
			continue;
		cell->key.touch =
			touches_add(&facts->touches, &old.list.items[cell->key.touch - 1]);
		cells->list.items[kept++] = *cell;
	}
	cells->list.count = kept;
	cells_rekey(cells);
	touches_free(&old);
}

OUT_OF_LOOP void facts_prune(struct facts *facts)
{
	const size_t limit = limit_of(facts), comfortable = limit / 4 * 3;

	if (touches_are_full(facts))
		prune_touches(facts);
	if (stacks_are_full(facts)) {
		prune_stacks(facts, false);
		if (facts->tables[BY_STACK].list.count > comfortable)
			prune_stacks(facts, true);
	}
	if (facts->tables[BY_SPOT].list.count <= limit)
		return;
	for (uint64_t size = HUGE_PAGE_BYTES;
	     size && size <= LARGEST_SPOT && facts->tables[BY_SPOT].list.count > comfortable;
	     size *= SPOT_GROWTH)
		prune_spots(facts, size);
}

bool *facts_needed_areas(const struct facts *facts, const struct areas *areas)
{
	bool *needed = xcalloc(areas->pool.objects.count, sizeof(bool));

	vec_each(cell, &facts->tables[BY_BAND].list)
		needed[cell->key.area] = true;
	vec_each(frame, &facts->stacks.frames)
		needed[frame->area] = true;
	vec_each(touch, &facts->touches.list)
		needed[touch->code.area] = true;
	return needed;
}
