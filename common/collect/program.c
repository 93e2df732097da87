#include "common/collect/program.h"

#include "common/sys/page_nodes.h"
#include "common/sys/ranks.h"
#include "common/util/clock.h"

#include <errno.h>

/* Reading maps takes the process's mmap lock: leave this many times its cost before the next. */
#define REST_AFTER_MISS 200
#define REST_WHEN_STALE 2000
#define MAPS_LIFE_NS (2 * NS_PER_S)
/* Regions moved aside for the new mappings of one batch, at most. */
#define MOST_SHIFTED (UINT64_C(1) << 20)
#define DEEPEST_UNWIND 127

struct paced_tick {
	struct loop_tick tick;
	size_t position; /* In `resolved`. */
};

/* The resolving of one program's pending events. */
struct pass {
	struct program *program;
	struct program_tools *tools;
	struct sink sink;
	VEC(size_t) unplaced; /* Positions in `resolved`, of samples whose node is to be asked. */
	VEC(struct paced_tick) paced;
	struct peeker peeker;
	uint64_t shifted;
};

size_t program_cached_bytes(const struct program *program)
{
	return program->recipes.memory.total + intmap_bytes(&program->recipes.by_ip, 0) +
	       loops_bytes(&program->loops) +
	       intmap_bytes(&program->steady_words, 2 * sizeof(uint64_t));
}

void program_forget(struct program *program)
{
	recipes_clear(&program->recipes);
	loops_clear(&program->loops);
	intmap_clear(&program->steady_words, free);
}

void program_free(void *object)
{
	struct program *program = object;

	if (!program)
		return;
	eventbuf_free(&program->pending);
	eventbuf_free(&program->resolved);
	maps_free(&program->maps);
	program_forget(program);
	free(program);
}

/* Returns whether it did. */
static bool reread_maps(struct pass *pass, const struct event *event, uint64_t life_ns,
			uint64_t rest)
{
	struct maps *maps = &pass->program->maps;

	if (!pass->program->reachable ||
	    (maps->read_at && event->time <= maps->read_at + MAX(life_ns, rest * maps->cost_ns)))
		return false;
	maps_read(maps, "", event->pid, event->tid, &pass->sink);
	return true;
}

static struct region *find_region(struct pass *pass, const struct event *event, uint64_t address)
{
	struct program *program = pass->program;
	struct region *region = maps_find(&program->maps, address);

	/* The maps are overdue, because they are dear to read. One file is cheap to check. */
	if (region && program->reachable && !pass->tools->follows_mappings &&
	    event->time > MAX(program->maps.read_at, region->checked_at) + MAPS_LIFE_NS / 4 &&
	    REST_WHEN_STALE * program->maps.cost_ns > MAPS_LIFE_NS)
		region = maps_check(&program->maps, "", region, event, &pass->sink);
	/* An access to a range that allowed none means that it has been opened up since. */
	if (!region || !region->readable) {
		/*
		 * A program that is starting maps a lot, so its first misses are answered at once.
		 */
		program->misses += reread_maps(
			pass, event, 0, MIN(program->misses * program->misses, REST_AFTER_MISS));
		region = maps_find(&program->maps, address);
	}
	return region;
}

static struct known_code *find_recipe(struct pass *pass, struct event *tick)
{
	struct program *program = pass->program;
	struct known_code *known = recipes_find(&program->recipes, tick->sample.ip);

	tick->sample.gap = GAP_LATE;
	if (!known && program->reachable) {
		const struct region *region = find_region(pass, tick, tick->sample.ip);

		known = recipes_read(&program->recipes, &pass->tools->decoder, &pass->peeker, tick,
				     region && region->constant);
		if (!known && errno == EPERM) {
			tick->sample.gap = GAP_DENIED;
			return NULL;
		}
	}
	program->late += !known || known->changed;
	return known && !known->changed ? known : NULL;
}

static struct loop_tick resolve_tick(struct pass *pass, struct event *tick)
{
	struct program *program = pass->program;
	const struct locator locator = { pass->tools->decoder.platform->registers,
					 program->reachable ? &pass->peeker : NULL, &program->maps,
					 &program->steady_words, program->recipes.batch };
	struct known_code *known;
	struct progress progress;
	struct scatter scatter;

	pass->peeker.task = tick->tid;
	tick->sample.level = LEVEL_TICK;
	known = find_recipe(pass, tick);
	if (!known)
		return (struct loop_tick){ 0 };
	locate_tick(&locator, known, &tick->sample, &progress, &scatter);
	return loops_take(&program->loops, known, &progress, &scatter, tick);
}

static const struct mapping *find_mapping(void *maps, uint64_t address)
{
	const struct region *region = maps_find(maps, address);

	return region ? &region->mapping : NULL;
}

/*
 * The kernel's part of the chain stays, and the user's is worked out from the copied stack. The
 * caller frees the new chain.
 */
static uint64_t *unwind(struct pass *pass, struct sample *sample, size_t deepest)
{
	const struct register_layout *layout = pass->tools->decoder.platform->registers;
	uint64_t *chain = xcalloc((size_t)sample->depth + 1 + deepest, sizeof(*chain));
	AUTO_FREE uint64_t *regs = xmemdup(sample->regs, sample->reg_count * sizeof(*regs));
	const struct unwind_input input = { .pid = pass->program->pid,
					    .layout = layout,
					    .regs = regs,
					    .stack = sample->stack,
					    .stack_size = sample->stack_size,
					    .find = find_mapping,
					    .context = &pass->program->maps };
	size_t depth = 0;

	for (; depth < sample->depth && sample->chain[depth] != PERF_CONTEXT_USER; depth++)
		chain[depth] = sample->chain[depth];
	/*
	 * IBS puts the sampled op's address among the registers of the later interrupt. The stack
	 * is the interrupt's, and only the chain says where that landed.
	 */
	if (depth + 1 < sample->depth)
		regs[layout->in_sample[layout->count - 1]] = sample->chain[depth + 1];
	if (!pass->tools->unwinder)
		pass->tools->unwinder = unwinder_new();
	chain[depth++] = PERF_CONTEXT_USER;
	depth += unwinder_run(pass->tools->unwinder, &input, chain + depth, deepest);
	sample->depth = (uint16_t)depth;
	sample->chain = chain;
	return chain;
}

int program_known_node(const struct program_tools *tools, const struct sample *sample)
{
	if (!op_is_memory(sample->op))
		return NO_NODE;
	if (tools->sole_node != NO_NODE)
		return tools->sole_node;
	return sample->level == LEVEL_TICK ? NO_NODE : physmap_node(&tools->physmap, sample->phys);
}

/* Returns whether the page's node has yet to be asked for. */
static bool place(struct pass *pass, struct event *event)
{
	struct sample *sample = &event->sample;
	const bool in_process = !address_is_kernel(sample->addr) && sample->addr != GUEST_ADDRESS;
	struct region *region = in_process ? find_region(pass, event, sample->addr) : NULL;

	if (sample->flags & SAMPLE_INEXACT && !(region && region->readable)) {
		sample->op = OP_UNRESOLVED;
		sample->gap = GAP_ADDRESS;
		return false;
	}
	if (region)
		maps_announce(region, event, &pass->sink);
	pass->program->late += in_process && !region && pass->program->maps.regions.count;
	sample->node = (int16_t)program_known_node(pass->tools, sample);
	if (sample->node != NO_NODE || !in_process || !pass->program->reachable)
		return false;
	if (sample->array_start)
		sample->node =
			(int16_t)page_nodes_of_region("", event, region, &pass->tools->physmap);
	return !sample->array_start;
}

static void resolve_sample(struct pass *pass, struct event event)
{
	struct sample *sample = &event.sample;
	struct loop_tick in_loop = { 0 };
	uint64_t *chain = NULL;

	if (sample->op == OP_UNRESOLVED && sample->regs && !(sample->flags & SAMPLE_KERNEL))
		in_loop = resolve_tick(pass, &event);
	if (sample->stack && sample->regs && !sample->narrow && !sample->has_user_chain)
		chain = unwind(pass, sample, DEEPEST_UNWIND);
	if (op_is_memory(sample->op) && place(pass, &event))
		vec_add(&pass->unplaced, pass->program->resolved.events.count);
	if (op_is_memory(sample->op) && in_loop.instruction)
		vec_add(&pass->paced,
			(struct paced_tick){ in_loop, pass->program->resolved.events.count });
	sample->regs = sample->stack = NULL;
	sample->stack_size = sample->reg_count = 0;
	sink_put(&pass->sink, &event);
	free(chain);
}

/*
 * A fault places a page only in anonymous memory, in a private copy of a file, or in a shared file
 * that is new. The model has to know a shared mapping, to find the same pages in other processes.
 */
static bool can_place(struct pass *pass, const struct event *event, struct region *region)
{
	if (region->mapping.shared) {
		if (maps_file_is_older(region, "", event->pid, pass->program->watched_since))
			return false;
		maps_announce(region, event, &pass->sink);
		return true;
	}
	/* Without the kernel's records, the region may be one that has gone. */
	return mapping_is_anonymous(&region->mapping) ||
	       (event->object.event != OBJECT_POPULATE &&
		!(pass->tools->follows_mappings &&
		  (region->constant || region->mapping.executable)));
}

/* Passes on the part in each mapping by itself. */
static void take_run(struct pass *pass, struct event event)
{
	const uint64_t end = event.object.address + event.object.size;

	for (; event.object.address < end; event.object.address += event.object.size) {
		struct region *region = find_region(pass, &event, event.object.address);

		event.object.size =
			(region ? MIN(region->mapping.end, end) : end) - event.object.address;
		if (!region || can_place(pass, &event, region))
			sink_put(&pass->sink, &event);
	}
}

/* The model has to know the code that the chain runs through. */
static void take_object(struct pass *pass, const struct event *event)
{
	for (uint32_t i = 0; i < event->object.depth; i++)
		if (!find_region(pass, event, event->object.chain[i]))
			break;
	if (object_event_places(event->object.event))
		take_run(pass, *event);
	else
		sink_put(&pass->sink, event);
}

static void take_fault(struct pass *pass, struct event event)
{
	const struct register_layout *layout = pass->tools->decoder.platform->registers;
	const struct unwindable fault = event.fault;
	uint64_t regs[UNWIND_REGS] = { 0 };
	struct sample sample = { .regs = regs,
				 .reg_count = layout->count,
				 .stack = fault.stack,
				 .stack_size = fault.stack_size };
	AUTO_FREE uint64_t *chain = NULL;

	event.type = EVENT_OBJECT;
	event.object = fault.change;
	event.object.chain = &fault.ip;
	event.object.depth = 1;
	if (fault.stack_size) {
		regs[layout->in_sample[layout->count - 1]] = fault.ip;
		regs[layout->in_sample[layout->stack_pointer]] = fault.sp;
		regs[layout->in_sample[layout->frame_pointer]] = fault.fp;
		chain = unwind(pass, &sample, OBJECT_FRAMES);
		/* It begins with a marker, and the faulting instruction. */
		for (size_t i = 2; i < sample.depth; i++)
			chain[i]--;
		event.object.chain = chain + 1;
		event.object.depth = sample.depth - 1U;
	}
	take_object(pass, &event);
}

static void ask_for_nodes(struct pass *pass)
{
	struct event *events = pass->program->resolved.events.items;
	const size_t count = pass->unplaced.count;
	AUTO_FREE void **pages = xcalloc(count, sizeof(void *));
	AUTO_FREE int *nodes = xcalloc(count, sizeof(*nodes));
	int status;

	for (size_t i = 0; i < count; i++)
		pages[i] = (void *)events[pass->unplaced.items[i]].sample.addr;
	status = page_nodes_of_task("", &events[*vec_last(&pass->unplaced)], &pass->tools->physmap,
				    count, pages, nodes);
	for (size_t i = 0; i < count; i++) {
		events[pass->unplaced.items[i]].sample.node = (int16_t)MAX(nodes[i], NO_NODE);
		pass->program->late += nodes[i] < 0 && status != -EPERM;
	}
	pass->unplaced.count = 0;
}

/*
 * Memory that was never written is one page of zeroes, however large it seems. Few programs read
 * such memory, so the first load that it is not ends the search.
 */
static void judge_ticks(struct pass *pass)
{
	struct program *program = pass->program;
	bool zeroes = program->reachable;

	vec_each(paced, &pass->paced) {
		struct sample *sample = &program->resolved.events.items[paced->position].sample;

		loops_judge(&program->loops, &paced->tick, sample);
		if (!zeroes || sample->op != OP_LOAD || !paced->tick.near)
			continue;
		zeroes = peek_is_zero_page(&pass->peeker, sample->addr);
		if (zeroes)
			sample->pace = pace_encode((struct pace_figures){ 0 });
	}
}

static void take_mapping(struct pass *pass, const struct event *event)
{
	struct program *program = pass->program;
	const struct region *old = maps_find(&program->maps, event->mapping.start);

	/* New code where there was other code. */
	if (event->mapping.executable && (event->mapping.inode || (old && old->mapping.inode)))
		recipes_clear(&program->recipes);
	if (pass->shifted > MOST_SHIFTED)
		return;
	pass->shifted += maps_insert(&program->maps, event, &pass->sink);
	/* So many mappings come so fast that to read them all again is cheaper. */
	if (pass->shifted > MOST_SHIFTED)
		maps_update(&program->maps, NULL, program->pid, &pass->sink);
}

static void read_rank(struct pass *pass, const struct event *last)
{
	const struct mpi_rank rank = ranks_read("", last->pid);

	pass->program->rank_read = true;
	if (rank.size)
		sink_put(&pass->sink,
			 &(struct event){ last->time, EVENT_RANK, last->pid, .rank = rank });
}

static void keep(void *resolved, const struct event *event)
{
	eventbuf_add(resolved, event);
}

/*
 * /proc tells of the present, and the samples are from the past. Where the kernel's records keep
 * the maps up to date, /proc is read last, and only to learn what has been unmapped.
 */
void program_resolve(struct program *program, struct program_tools *tools)
{
	struct pass pass = { program, tools, { keep, &program->resolved } };
	const struct event *last = NULL;

	vec_each(event, &program->pending.events)
		last = event->type != EVENT_MAP ? event : last;
	program->recipes.batch++;
	if (last && program->reachable && !program->rank_read)
		read_rank(&pass, last);
	if (last && (!tools->follows_mappings || !program->maps.read_at))
		reread_maps(&pass, last, MAPS_LIFE_NS, REST_WHEN_STALE);
	vec_each(event, &program->pending.events) {
		if (event->type == EVENT_SAMPLE)
			resolve_sample(&pass, *event);
		else if (event->type == EVENT_FAULT)
			take_fault(&pass, *event);
		else if (event->type == EVENT_OBJECT)
			take_object(&pass, event);
		else
			take_mapping(&pass, event);
	}
	judge_ticks(&pass);
	loops_tidy(&program->loops);
	if (pass.unplaced.count)
		ask_for_nodes(&pass);
	if (last && tools->follows_mappings)
		reread_maps(&pass, last, MAPS_LIFE_NS, REST_WHEN_STALE);
	vec_free(&pass.unplaced);
	vec_free(&pass.paced);
	peeker_free(&pass.peeker);
}
