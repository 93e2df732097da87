#include "common/model/merge_cells.h"

/* Past this many that are unlike each other, a merged task's area becomes AREA_UNKNOWN. */
#define MOST_MERGED_AREAS 8192

/* The area that stands for another in a merged process. */
struct stand_in {
	const struct process *process; /* NULL until it has been looked for. */
	uint32_t area;
};

struct cell_mover {
	const struct tasks *tasks;
	struct thread *const *into;
	struct stand_in *stand_ins; /* By area. */
	struct intmap areas;	    /* By likeness, the one that stands for the others. */
	const struct thread *owner; /* The merged thread that gets the cell in hand, or NULL. */
};

/* Copies what is still used of one table of stacks to another. */
struct stack_copier {
	struct stacks old, *new;
	uint32_t *moved; /* By old id: the new id of its form in a merged thread, or 0. */
};

/* Each run of a program has its areas at other addresses, and a heap of a slightly other size. */
static uint64_t likeness(const struct mapping *mapping, uint64_t process)
{
	const uint64_t size = mapping->end - mapping->start;
	const bool of_file = mapping->file && !segment_name_is_shared(mapping->name);
	const uint64_t words[] = {
		process,
		mapping->executable,
		of_file ? size : (uint64_t)__builtin_clzll(size | 1),
		of_file ? mapping->inode : 0,
		of_file ? mapping->offset : 0,
		of_file ? hash_text(mapping->device, mapping->file) : 0,
		/* Generated code has its names by address. */
		mapping->executable && !*mapping->name ? mapping->start : 0,
	};
	uint64_t hash = hash_text(0, mapping->name);

	for (size_t i = 0; i < mapping->id.size; i++)
		hash = hash_mix(hash, mapping->id.bytes[i]);
	return hash_words(hash, words, ARRAY_SIZE(words));
}

static uint32_t find_stand_in(struct cell_mover *mover, const struct area *area)
{
	const uint64_t key = likeness(&area->mapping, mover->owner->process->task.serial);
	const size_t id = intmap_get_index(&mover->areas, key);

	if (id != SIZE_MAX)
		return (uint32_t)id;
	if (mover->areas.count >= MOST_MERGED_AREAS)
		return AREA_UNKNOWN;
	intmap_put_index(&mover->areas, key, area->id);
	return area->id;
}

/* The same place in the area that stands for this one. */
static struct frame move_frame(struct cell_mover *mover, struct frame frame)
{
	const struct area *area = areas_get(&mover->tasks->areas, frame.area);
	const struct mapping *other;
	struct stand_in *known = &mover->stand_ins[frame.area];

	if (!area->unmapped)
		return frame;
	if (known->process != mover->owner->process)
		*known = (struct stand_in){ mover->owner->process, find_stand_in(mover, area) };
	if (known->area == AREA_UNKNOWN)
		return (struct frame){ 0, AREA_UNKNOWN };
	other = &areas_get(&mover->tasks->areas, known->area)->mapping;
	if (known->area != area->id && frame.address)
		frame.address =
			MIN(frame.address - area->mapping.start + other->start, other->end - 1);
	return (struct frame){ frame.address, known->area };
}

static struct stack_copier copier_begin(struct stacks *stacks)
{
	const struct stack_copier copier = { *stacks, stacks,
					     xcalloc(stacks->list.count, sizeof(uint32_t)) };

	*stacks = (struct stacks){ 0 };
	stacks_reset(stacks);
	return copier;
}

static void copier_end(struct stack_copier *copier)
{
	stacks_free(&copier->old);
	free(copier->moved);
}

static uint32_t copy_stack(struct cell_mover *mover, struct stack_copier *copier, uint32_t id)
{
	const struct stack *stack = &copier->old.list.items[id];
	AUTO_FREE struct frame *frames = NULL;
	uint64_t hash = 2;

	if (!mover->owner || id == STACK_NONE)
		return stacks_adopt(copier->new, &copier->old, id, true);
	if (copier->moved[id])
		return copier->moved[id];
	frames = xcalloc(stack->depth, sizeof(*frames));
	for (uint32_t i = 0; i < stack->depth; i++) {
		frames[i] = move_frame(mover, copier->old.frames.items[stack->first + i]);
		hash = hash_mix(hash_mix(hash, frames[i].address),
				areas_get(&mover->tasks->areas, frames[i].area)->serial);
	}
	return copier->moved[id] = stacks_add(copier->new, hash, frames, stack->depth);
}

struct use_copier {
	struct uses old, *new;
	struct stack_copier stacks;
};

static uint32_t copy_site(struct cell_mover *mover, struct use_copier *copier, uint32_t old)
{
	const uint32_t id = copy_stack(mover, &copier->stacks, old);

	if (id != STACK_NONE) {
		vec_extend(&copier->new->bytes, (size_t)id + 1);
		copier->new->bytes.items[id] =
			MAX(copier->new->bytes.items[id], copier->old.bytes.items[old]);
	}
	return id;
}

static uint32_t copy_use(struct cell_mover *mover, struct use_copier *copier,
			 const struct cell *cell, uint32_t id)
{
	const struct task *user = pool_get(&mover->tasks->threads, cell->key.thread);
	struct object_use use;

	if (!id)
		return 0;
	use = copier->old.list.items[id - 1];
	mover->owner = mover->into[cell->key.thread];
	use.allocated = copy_site(mover, copier, use.allocated);
	use.touched = copy_site(mover, copier, use.touched);
	if (mover->owner) {
		use.code = move_frame(mover, use.code);
		use.address =
			move_frame(mover, (struct frame){ use.address, cell->key.area }).address;
		use.toucher = use.toucher == user->id ? MERGED_ID : use.toucher;
		if (use.toucher_pid == ((const struct thread *)user)->process->task.id)
			use.toucher_pid = mover->owner->process->task.id;
	}
	return uses_add(copier->new, &use, SIZE_MAX);
}

static void copy_touches(struct cell_mover *mover, struct use_copier *copier,
			 struct aggregates *aggregates)
{
	struct cells *cells = &aggregates->tables[BY_TOUCH];
	AUTO(touches_free) struct touches old = aggregates->touches;

	aggregates->touches = (struct touches){ 0 };
	vec_keep(cell, &cells->list, !mover->into[cell->key.thread]);
	vec_each(cell, &cells->list) {
		struct touch touch = old.list.items[cell->key.touch - 1];

		touch.use = copy_use(mover, copier, cell, touch.use);
		cell->key.touch = touches_add(&aggregates->touches, &touch);
	}
}

static void copy_uses(struct cell_mover *mover, struct aggregates *aggregates)
{
	struct uses *uses = &aggregates->uses;
	struct use_copier copier = { *uses, uses };

	*uses = (struct uses){ .stacks = uses->stacks, .coarse = uses->coarse };
	copier.old.stacks = (struct stacks){ 0 };
	copier.stacks = copier_begin(&uses->stacks);
	vec_each(cell, &aggregates->tables[BY_OBJECT].list)
		cell->key.use = copy_use(mover, &copier, cell, (uint32_t)cell->key.use);
	copy_touches(mover, &copier, aggregates);
	copier_end(&copier.stacks);
	uses_free(&copier.old);
}

static void move_table(struct cell_mover *mover, struct cells *cells, enum table_kind kind)
{
	vec_each(cell, &cells->list) {
		struct cell_key *key = &cell->key;
		const bool has_spot = (kind == BY_SPOT || kind == BY_ADDED_TICK) && key->spot;
		struct frame place = { has_spot ? spot_start(key->spot) : 0, key->area };

		mover->owner = mover->into[key->thread];
		if (!mover->owner)
			continue;
		place = move_frame(mover, place);
		key->thread = mover->owner->task.slot;
		key->area = place.area;
		if (has_spot)
			key->spot = place.area == AREA_UNKNOWN
					    ? 0
					    : spot_make(place.address, spot_size(key->spot));
	}
	vec_keep(cell, &cells->list, kind != BY_SPOT || cell->key.spot);
	cells_rekey(cells);
}

void merge_cells(struct aggregates *aggregates, const struct tasks *tasks,
		 struct thread *const *into)
{
	AUTO_FREE struct stand_in *stand_ins =
		xcalloc(tasks->areas.pool.objects.count, sizeof(*stand_ins));
	struct cell_mover mover = { tasks, into, stand_ins };
	AUTO(copier_end) struct stack_copier chains = copier_begin(&aggregates->stacks);

	vec_each(cell, &aggregates->tables[BY_STACK].list) {
		mover.owner = into[cell->key.thread];
		cell->key.stack = copy_stack(&mover, &chains, (uint32_t)cell->key.stack);
	}
	copy_uses(&mover, aggregates);
	for (int kind = 0; kind < TABLE_KINDS; kind++)
		move_table(&mover, &aggregates->tables[kind], kind);
	intmap_clear(&mover.areas, NULL);
}
