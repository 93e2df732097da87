#include "common/collect/resolver.h"

#include "common/collect/recipes.h"
#include "common/sys/page_nodes.h"
#include "common/util/clock.h"

/* Reading maps takes the process's mmap lock: leave this many times its cost before the next. */
#define REST_AFTER_MISS 200
#define REST_WHEN_STALE 2000
#define MAPS_LIFE_NS (2 * NS_PER_S)
#define PROGRAM_LIFE_NS (30 * NS_PER_S)
#define DEEPEST_UNWIND 127

/* What is known of one program in one process. */
struct program {
	int pid;
	uint64_t sampled_at;
	struct maps maps;
	uint64_t misses; /* Times that the maps were read for an address that they lacked. */
	struct recipes file_code;
	struct recipes generated_code; /* It can change at any time, so it lasts one batch. */
	VEC(struct event) pending;
	bool waiting;
	bool reachable; /* The process still runs the program that the pending samples came from. */
};

void resolver_start(struct resolver *resolver, const struct platform *platform,
		    const struct topology *topology, struct sink sink)
{
	const int sole = topology_sole_memory(topology);

	*resolver = (struct resolver){ .platform = platform, .sink = sink, .sole_node = NO_NODE };
	if (sole == NO_NODE)
		physmap_read(&resolver->physmap, "", topology);
	else
		resolver->sole_node = topology->nodes.items[sole].id;
}

static void program_forget(struct program *program)
{
	maps_free(&program->maps);
	program->maps = (struct maps){ 0 };
	program->misses = 0;
	recipes_clear(&program->file_code);
}

static void program_free(void *object)
{
	struct program *program = object;

	program_forget(program);
	vec_free(&program->pending);
	free(program);
}

void resolver_free(struct resolver *resolver)
{
	intmap_clear(&resolver->programs, program_free);
	intmap_clear(&resolver->replaced, NULL);
	physmap_free(&resolver->physmap);
	vec_free(&resolver->waiting);
	vec_free(&resolver->pages);
	vec_free(&resolver->nodes);
	arena_free(&resolver->chains);
	if (resolver->unwinder)
		unwinder_free(resolver->unwinder);
}

/* Returns whether it did. */
static bool reread_maps(struct resolver *resolver, struct program *program,
			const struct event *event, uint64_t life_ns, uint64_t rest)
{
	const struct maps *maps = &program->maps;

	if (!program->reachable ||
	    (maps->read_at && event->time <= maps->read_at + MAX(life_ns, rest * maps->cost_ns)))
		return false;
	maps_read(&program->maps, event->pid, event->tid, &resolver->sink);
	return true;
}

static struct region *find_region(struct resolver *resolver, struct program *program,
				  const struct event *event, uint64_t address)
{
	struct region *region = maps_find(&program->maps, address);

	/* An access to a range that allowed none means that it has been opened up since. */
	if (!region || !region->readable) {
		/* A program that is starting maps a lot, so its first misses are answered at once.
		 */
		program->misses +=
			reread_maps(resolver, program, event, 0,
				    MIN(program->misses * program->misses, REST_AFTER_MISS));
		region = maps_find(&program->maps, address);
	}
	return region;
}

static const struct recipe *find_recipe(struct resolver *resolver, struct program *program,
					const struct event *tick)
{
	const uint64_t ip = tick->sample.ip;
	const struct recipe *recipe = recipes_cached(&program->file_code, ip);
	const struct region *region;

	if (!recipe)
		recipe = recipes_cached(&program->generated_code, ip);
	if (recipe || !program->reachable)
		return recipe;
	region = find_region(resolver, program, tick, ip);
	/* A deleted file can be the shared memory through which a JIT writes its code. */
	if (region && region->mapping.inode && !strstr(region->mapping.name, "(deleted)"))
		return recipes_learn(&program->file_code, resolver->platform, tick);
	return recipes_learn(&program->generated_code, resolver->platform, tick);
}

/* Returns how far the address can be trusted. */
static enum address_precision locate_tick(struct resolver *resolver, struct program *program,
					  struct event *tick)
{
	const struct recipe *recipe = find_recipe(resolver, program, tick);
	struct access access = { .op = OP_UNRESOLVED };

	if (recipe)
		access = resolver->platform->locate(recipe, tick->sample.regs);
	if (op_is_memory(access.op) && (!access.address || address_is_kernel(access.address)))
		access = (struct access){ .op = OP_UNRESOLVED };
	tick->sample.op = access.op;
	tick->sample.addr = access.address;
	tick->sample.level = LEVEL_TICK;
	tick->sample.ip -= access.back;
	if (access.modifies)
		tick->sample.flags |= SAMPLE_MODIFIES;
	if (access.precision != ADDRESS_EXACT)
		tick->sample.flags |= SAMPLE_INEXACT;

	return access.precision;
}

static const struct mapping *find_mapping(void *maps, uint64_t address)
{
	const struct region *region = maps_find(maps, address);

	return region ? &region->mapping : NULL;
}

/* The kernel's part of the chain stays, and the user's is worked out from the copied stack. */
static void unwind(struct resolver *resolver, struct program *program, struct sample *sample)
{
	uint64_t *chain = arena_alloc(
		&resolver->chains, ((size_t)sample->depth + 1 + DEEPEST_UNWIND) * sizeof(*chain));
	struct unwind_input input = { .pid = program->pid,
				      .layout = resolver->platform->registers,
				      .regs = sample->regs,
				      .stack = sample->stack,
				      .stack_size = sample->stack_size,
				      .find = find_mapping,
				      .context = &program->maps };

	if (!resolver->unwinder)
		resolver->unwinder = unwinder_new();
	if (sample->depth)
		memcpy(chain, sample->chain, sample->depth * sizeof(*chain));
	chain[sample->depth++] = PERF_CONTEXT_USER;
	sample->depth += (uint16_t)unwinder_run(resolver->unwinder, &input, chain + sample->depth,
						DEEPEST_UNWIND);
	sample->chain = chain;
}

/* Returns whether the page's node has yet to be asked for. */
static bool resolve(struct resolver *resolver, struct program *program, struct event *event)
{
	struct sample *sample = &event->sample;
	const bool tick =
		sample->op == OP_UNRESOLVED && sample->regs && !(sample->flags & SAMPLE_KERNEL);
	const enum address_precision precision =
		tick ? locate_tick(resolver, program, event) : ADDRESS_EXACT;
	struct region *region = NULL;

	if (sample->stack && sample->regs)
		unwind(resolver, program, sample);
	if (!op_is_memory(sample->op))
		return false;
	if (!address_is_kernel(sample->addr))
		region = find_region(resolver, program, event, sample->addr);
	if (precision != ADDRESS_EXACT && !(region && region->readable)) {
		sample->op = OP_UNRESOLVED;
		return false;
	}
	if (region)
		maps_announce(region, event, &resolver->sink);

	if (resolver->sole_node != NO_NODE)
		sample->node = (int16_t)resolver->sole_node;
	else if (!tick)
		sample->node = (int16_t)physmap_node(&resolver->physmap, sample->phys);
	else if (program->reachable && precision == ADDRESS_BASE)
		sample->node = (int16_t)page_nodes_of_region(event, region);
	else
		return program->reachable;
	return false;
}

static void flush(struct resolver *resolver, struct program *program)
{
	const struct event *change = intmap_get(&resolver->replaced, (uint32_t)program->pid);
	VEC(struct sample *) asking = { 0 };

	if (!program->pending.count)
		return;
	program->sampled_at = vec_last(&program->pending)->time;
	program->reachable = !change || program->sampled_at >= change->time;
	reread_maps(resolver, program, vec_last(&program->pending), MAPS_LIFE_NS, REST_WHEN_STALE);

	resolver->pages.count = 0;
	vec_each(event, &program->pending) {
		if (resolve(resolver, program, event)) {
			vec_add(&asking, &event->sample);
			vec_add(&resolver->pages, (void *)event->sample.addr);
		}
	}
	vec_reserve(&resolver->nodes, asking.count);
	page_nodes_query(vec_last(&program->pending), asking.count, resolver->pages.items,
			 resolver->nodes.items);
	for (size_t i = 0; i < asking.count; i++)
		asking.items[i]->node = (int16_t)resolver->nodes.items[i];

	vec_each(event, &program->pending)
		sink_put(&resolver->sink, event);
	program->pending.count = 0;
	recipes_clear(&program->generated_code);
	arena_reset(&resolver->chains);
	vec_free(&asking);
}

static void hold(struct resolver *resolver, const struct event *event)
{
	struct program *program = intmap_get(&resolver->programs, (uint32_t)event->pid);

	if (!program) {
		program = xcalloc(1, sizeof(*program));
		program->pid = event->pid;
		intmap_put(&resolver->programs, (uint32_t)event->pid, program);
	}
	if (!program->waiting)
		vec_add(&resolver->waiting, program);
	program->waiting = true;
	vec_add(&program->pending, *event);
}

static bool replaces_program(const struct event *event)
{
	return event->type == EVENT_EXEC || (event->type == EVENT_FORK && event->tid == event->pid);
}

static void note_change(struct resolver *resolver, const struct event *event)
{
	struct program *program = intmap_get(&resolver->programs, (uint32_t)event->pid);
	const struct region *region;

	if (!program)
		return;
	if (replaces_program(event) || (event->type == EVENT_EXIT && !event->tid)) {
		flush(resolver, program);
		program_forget(program);
		program->sampled_at = 0;
	} else if (event->type == EVENT_MAP) {
		/* New code where there was other code. */
		region = maps_find(&program->maps, event->mapping.start);
		if (event->mapping.inode || (region && region->mapping.inode))
			recipes_clear(&program->file_code);
	}
}

static void take(void *context, const struct event *event)
{
	struct resolver *resolver = context;

	if (event->type != EVENT_SAMPLE) {
		note_change(resolver, event);
	} else if (event->pid > 0 && event->tid > 0 &&
		   (event->sample.ip || op_is_memory(event->sample.op))) {
		hold(resolver, event);
		return;
	}
	sink_put(&resolver->sink, event);
}

struct sink resolver_sink(struct resolver *resolver)
{
	return (struct sink){ take, resolver };
}

void resolver_begin_round(struct resolver *resolver, const struct sequence *events)
{
	vec_each(event, &events->events)
		if (replaces_program(*event))
			intmap_put(&resolver->replaced, (uint32_t)(*event)->pid, *event);
}

void resolver_end_round(struct resolver *resolver)
{
	vec_each(program, &resolver->waiting) {
		flush(resolver, *program);
		(*program)->waiting = false;
	}
	resolver->waiting.count = 0;
	intmap_clear(&resolver->replaced, NULL);
}

void resolver_expire(struct resolver *resolver)
{
	const uint64_t now = clock_now();
	VEC(struct program *) stale = { 0 };
	struct program *program;

	intmap_each(program, &resolver->programs)
		if (!program->sampled_at || program->sampled_at + PROGRAM_LIFE_NS < now)
			vec_add(&stale, program);
	vec_each(each, &stale) {
		maps_update(&(*each)->maps, NULL, (*each)->pid, &resolver->sink);
		program_free(intmap_remove(&resolver->programs, (uint32_t)(*each)->pid));
	}
	vec_free(&stale);
}
