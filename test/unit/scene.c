#include "test/unit/scene.h"

#include "common/util/clock.h"
#include "test/mgen/random.h"

/* 2027-01-05T10:00:02Z */
#define WALL_NS (1799143202 * NS_PER_S)

static struct scene {
	struct model *model;
	unsigned int abilities;
	uint64_t now;
	struct snapshot *snapshot;
	void (*release)(void);
} scene;

void scene_start_on(unsigned int abilities, const struct scene_node *nodes)
{
	struct origin origin = { .abilities = abilities };
	struct topology topology = { 0 };

	for (; nodes->cpus; nodes++) {
		vec_add(&topology.nodes,
			(struct node){ .id = nodes->id,
				       .socket = nodes->socket,
				       .memory = { .total = nodes->no_memory ? 0 : 1 << 30,
						   .known = true } });
		ck_assert_int_eq(idset_parse_list(&vec_last(&topology.nodes)->cpus, nodes->cpus),
				 0);
	}
	topology.distances = xcalloc(topology.nodes.count * topology.nodes.count, sizeof(int));
	strcpy(origin.source, abilities & CAN_TELL_TIME ? "timer" : "ibs");
	scene_end();
	scene = (struct scene){ model_new(&topology, &origin), abilities, NS_PER_S };
	topology_free(&topology);
}

void scene_start(unsigned int abilities)
{
	scene_start_on(abilities, (struct scene_node[]){ { 0, "0-1", 0 }, { 1, "2-3", 1 }, { 0 } });
}

void scene_start_from(struct origin origin)
{
	origin.abilities |= CAN_SAMPLE;
	scene_start(origin.abilities);
	model_set_origin(scene.model, &origin);
}

void scene_end(void)
{
	if (scene.release)
		scene.release();
	snapshot_release(scene.snapshot);
	model_free(scene.model);

	scene = (struct scene){ 0 };
}

void scene_put(struct event event)
{
	scene.now += 1000;
	event.time = event.time ?: scene.now;
	model_take(scene.model, &event);
}

void scene_wait(uint64_t ns)
{
	scene.now += ns;
}

void scene_depth(enum depth depth)
{
	model_set_depth(scene.model, depth);
}

struct sink scene_sink(void)
{
	return model_sink(scene.model);
}

void scene_feed(int count, struct scene_sample sample)
{
	const enum level usual = scene.abilities & CAN_TELL_TIME ? LEVEL_TICK : LEVEL_DRAM;
	const int pid = sample.pid ?: SCENE_PID;
	uint16_t depth = 0;

	while (sample.chain && sample.chain[depth])
		depth++;
	while (count--)
		scene_event(EVENT_SAMPLE, .time = sample.time, .pid = pid, .tid = sample.tid ?: pid,
			    .cpu = sample.cpu,
			    .sample = { .period = sample.period ?: SCENE_PERIOD,
					.addr = sample.addr ?: 8,
					.ip = sample.ip,
					.phys = sample.phys,
					.chain = sample.chain,
					.depth = depth,
					.latency = sample.latency,
					.node = (int16_t)sample.node,
					.measure = sample.measure,
					.op = sample.op,
					.level = sample.level ?: usual,
					.flags = sample.flags });
}

void scene_spray(int count, uint64_t base, uint64_t from, uint64_t size, struct scene_sample sample)
{
	static uint64_t random;

	while (count--) {
		random = random_next(random);
		sample.op = OP_LOAD;
		sample.latency = 200;
		sample.addr = base + (from << 20) + (random >> 20) % (size << 20);
		scene_feed(1, sample);
	}
}

void scene_name(int pid, const char *name)
{
	scene_event(EVENT_NAME, .pid = pid, .tid = pid, .name = name);
}

void scene_fork(int pid, int parent)
{
	scene_event(EVENT_FORK, .pid = pid, .tid = pid, .parent = { parent, parent });
}

void scene_map(uint64_t start, uint64_t end, const char *name)
{
	scene_event(EVENT_MAP, .pid = SCENE_PID, .mapping = { start, end, .name = name });
}

void scene_map_code(uint64_t start, uint64_t end, const char *name)
{
	scene_event(EVENT_MAP, .pid = SCENE_PID,
		    .mapping = { start, end, .name = name, .executable = true });
}

struct cpu_report scene_report(int node)
{
	struct cpu_report report = { .node = node, .online = true, .sampled = true };

	for (int measure = 0; measure < MEASURE_COUNT; measure++)
		report.coverage[measure] = 1;
	return report;
}

static const struct snapshot *close_interval(bool accumulate)
{
	snapshot_release(scene.snapshot);
	scene.snapshot =
		model_close(scene.model, &(struct interval_end){ NS_PER_S, WALL_NS, accumulate });
	return scene.snapshot;
}

const struct snapshot *scene_close(void)
{
	return close_interval(false);
}

const struct snapshot *scene_accumulate(void)
{
	return close_interval(true);
}

const struct snapshot *scene_snapshot(void)
{
	return scene.snapshot;
}

void scene_at_end(void (*release)(void))
{
	scene.release = release;
}
