#include "common/collect/resolver.h"

#include "common/collect/excerpt.h"
#include "common/util/clock.h"

#define PROGRAM_LIFE_NS (30 * NS_PER_S)
#define MOST_BLOCKED 256
/* Excerpts of stacks take up much more room here than in the journal. */
#define MOST_PENDING_BYTES ((size_t)512 << 10)
/* What all programs together may keep of their code, in a run that stays small. */
#define CACHED_BYTES ((size_t)2 << 20)
#define CACHED_BYTES_PER_CPU ((size_t)256 << 10)

void resolver_free(struct resolver *resolver)
{
	struct resolver_thread *thread;

	intmap_each(thread, &resolver->blocked)
		resolver_thread_free(thread);
	intmap_clear(&resolver->blocked, NULL);
	resolver_thread_free(resolver->thread);
	intmap_clear(&resolver->programs, program_free);
	intmap_clear(&resolver->replaced, NULL);
	vec_free(&resolver->waiting);
}

static struct resolver_thread *thread_of(struct resolver *resolver)
{
	if (!resolver->thread)
		resolver->thread = resolver_thread_new(resolver->platform, resolver->topology,
						       resolver->follows_mappings);
	return resolver->thread;
}

static void pass_unresolved(struct resolver *resolver, struct event event)
{
	if (event.type >= EVENT_OBJECT) {
		/* The change is at the start of both. */
		event.type = EVENT_OBJECT;
		event.object.depth = 0;
		sink_put(&resolver->sink, &event);
	}
	if (event.type != EVENT_SAMPLE)
		return;
	event.sample.node = (int16_t)program_known_node(resolver_thread_tools(thread_of(resolver)),
							&event.sample);
	sink_put(&resolver->sink, &event);
}

static void pass_resolved(struct resolver *resolver, struct program *program)
{
	vec_each(event, &program->resolved.events) {
		resolver->samples += event->type == EVENT_SAMPLE;
		sink_put(&resolver->sink, event);
	}
	resolver->late += program->late;
	program->late = 0;
	program->has_objects = false;
	eventbuf_reset(&program->pending);
	eventbuf_reset(&program->resolved);
}

/* What the model was told of the process's mappings can no longer be kept up to date. */
static void give_up_on(struct resolver *resolver, const struct program *program)
{
	intmap_put(&resolver->blocked, (uint32_t)program->pid, resolver->thread);
	intmap_remove(&resolver->programs, (uint32_t)program->pid);
	resolver->thread = NULL;
	vec_each(event, &program->pending.events)
		pass_unresolved(resolver, *event);
	sink_put(&resolver->sink, &(struct event){ .type = EVENT_UNMAP,
						   .time = vec_last(&program->pending.events)->time,
						   .pid = program->pid,
						   .mapping = { 0, GUEST_ADDRESS, .name = "" } });
}

static void flush(struct resolver *resolver, struct program *const *programs, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct event *change =
			intmap_get(&resolver->replaced, (uint32_t)programs[i]->pid);

		programs[i]->reachable =
			!change || vec_last(&programs[i]->pending.events)->time >= change->time;
	}
	for (size_t at = 0; at < count;) {
		const size_t done =
			at + resolver_thread_run(thread_of(resolver), programs + at, count - at,
						 resolver->blocked.count < MOST_BLOCKED);

		for (; at < done; at++)
			pass_resolved(resolver, programs[at]);
		if (at < count)
			give_up_on(resolver, programs[at++]);
	}
}

static bool has_excerpt(const struct event *event)
{
	return event->type == EVENT_OBJECT && event->object.depth;
}

static void hold(struct resolver *resolver, const struct event *event)
{
	struct program *program = intmap_get(&resolver->programs, (uint32_t)event->pid);

	if (intmap_get(&resolver->blocked, (uint32_t)event->pid)) {
		pass_unresolved(resolver, *event);
		return;
	}
	if (!program) {
		program = xcalloc(1, sizeof(*program));
		program->pid = event->pid;
		intmap_put(&resolver->programs, (uint32_t)event->pid, program);
	}
	if (!program->pending.events.count)
		vec_add(&resolver->waiting, program);
	if (event->type != EVENT_MAP)
		program->sampled_at = event->time;
	program->watched_since = resolver->watched_since;
	program->has_objects |= event->type >= EVENT_OBJECT;
	if (has_excerpt(event))
		excerpt_add(&program->pending, event);
	else
		eventbuf_add(&program->pending, event);
}

static bool replaces_program(const struct event *event)
{
	return event->type == EVENT_EXEC || (event->type == EVENT_FORK && event->tid == event->pid);
}

static void flush_now(struct resolver *resolver, int pid)
{
	struct program *program = intmap_get(&resolver->programs, (uint32_t)pid);

	if (!program || !program->pending.events.count)
		return;
	vec_each(each, &resolver->waiting)
		if (*each == program)
			*each = resolver->waiting.items[--resolver->waiting.count];
	if (program->sampled_at)
		flush(resolver, &program, 1);
}

static void flush_objects(struct resolver *resolver, int pid, size_t least_bytes)
{
	const struct program *program = intmap_get(&resolver->programs, (uint32_t)pid);

	if (program && program->has_objects && eventbuf_bytes(&program->pending) >= least_bytes)
		flush_now(resolver, pid);
}

static void end_program(struct resolver *resolver, int pid)
{
	flush_now(resolver, pid);
	program_free(intmap_remove(&resolver->programs, (uint32_t)pid));
}

static void take(void *context, const struct event *event)
{
	struct resolver *resolver = context;

	if (event->type == EVENT_SAMPLE && event->pid > 0 && event->tid > 0 &&
	    (event->sample.ip || op_is_memory(event->sample.op))) {
		hold(resolver, event);
		return;
	}
	if (event->type >= EVENT_OBJECT && event->pid > 0) {
		hold(resolver, event);
		flush_objects(resolver, event->pid, MOST_PENDING_BYTES);
		return;
	}
	if (event->type == EVENT_OBJECT && event->object.event == OBJECT_WATCHING)
		resolver->watched_since = clock_read(CLOCK_REALTIME);
	/* A child inherits what the model knows of its parent's objects at the fork. */
	if (event->type == EVENT_FORK && event->tid == event->pid)
		flush_objects(resolver, event->parent.pid, 0);
	if (replaces_program(event) || (event->type == EVENT_EXIT && !event->tid))
		end_program(resolver, event->pid);
	if (event->type == EVENT_MAP &&
	    (!event->mapping.executable || intmap_get(&resolver->programs, (uint32_t)event->pid)))
		hold(resolver, event);
	/* The model hears of data only once it is sampled. */
	if (event->type != EVENT_MAP || event->mapping.executable)
		sink_put(&resolver->sink, event);
}

struct sink resolver_sink(struct resolver *resolver)
{
	return (struct sink){ take, resolver };
}

static void reap_threads(struct resolver *resolver)
{
	AUTO_FREE VEC(uint64_t) pids = { 0 };

	for (size_t i = 0; i < resolver->blocked.capacity; i++) {
		const struct intmap_slot *slot = &resolver->blocked.slots[i];

		if (slot->value && resolver_thread_has_ended(slot->value))
			vec_add(&pids, slot->key);
	}
	vec_each(pid, &pids)
		resolver_thread_free(intmap_remove(&resolver->blocked, *pid));
}

void resolver_begin_round(struct resolver *resolver, const struct sequence *events)
{
	reap_threads(resolver);
	vec_each(event, &events->events)
		if (replaces_program(*event))
			intmap_put(&resolver->replaced, (uint32_t)(*event)->pid, *event);
}

/* A program that waits for memory does so in few places. The largest has its ticks all over. */
static void limit_caches(struct resolver *resolver)
{
	const size_t most = CACHED_BYTES +
			    CACHED_BYTES_PER_CPU * (size_t)topology_cpu_count(resolver->topology);

	for (;;) {
		struct program *program, *largest = NULL;
		size_t total = 0, largest_bytes = 0;

		intmap_each(program, &resolver->programs) {
			const size_t bytes = program_cached_bytes(program);

			total += bytes;
			largest = bytes > largest_bytes ? program : largest;
			largest_bytes = MAX(bytes, largest_bytes);
		}
		if (total <= most)
			return;
		program_forget(largest);
	}
}

void resolver_end_round(struct resolver *resolver)
{
	flush(resolver, resolver->waiting.items, resolver->waiting.count);
	resolver->waiting.count = 0;
	intmap_clear(&resolver->replaced, NULL);
	if (resolver->stays_small)
		limit_caches(resolver);
}

static void follow_memory(struct resolver *resolver)
{
	struct program_tools *tools = resolver_thread_tools(resolver->thread);

	if (topology_sole_memory(resolver->topology) != NO_NODE)
		return;
	tools->sole_node = NO_NODE;
	physmap_refresh(&tools->physmap, "", resolver->topology);
}

void resolver_tidy(struct resolver *resolver)
{
	const uint64_t now = clock_now();
	AUTO_FREE VEC(struct program *) stale = { 0 };
	struct program *program;

	intmap_each(program, &resolver->programs)
		if (!program->sampled_at || program->sampled_at + PROGRAM_LIFE_NS < now)
			vec_add(&stale, program);
	vec_each(each, &stale) {
		maps_update(&(*each)->maps, NULL, (*each)->pid, &resolver->sink);
		program_free(intmap_remove(&resolver->programs, (uint32_t)(*each)->pid));
	}
	if (resolver->thread)
		follow_memory(resolver);
}
