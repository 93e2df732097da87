#include "test/unit/scene.h"

#include "common/table/builder.h"
#include "common/util/clock.h"

/* 2027-01-05T10:00:02Z */
#define WALL_NS (1799143202 * NS_PER_S)

static struct scene {
	struct model *model;
	unsigned int abilities;
	uint64_t now;
	struct snapshot *snapshot;
	struct table_builder builder;
	struct table table;
	char *text;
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
	table_free(&scene.table);
	snapshot_release(scene.snapshot);
	builder_free(&scene.builder);
	model_free(scene.model);
	free(scene.text);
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

void scene_use_lookups(void)
{
	scene.builder.lookups = lookups_new();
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
	table_free(&scene.table);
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

const struct table *scene_query(struct query query)
{
	table_free(&scene.table);
	builder_build_complete(&scene.builder, &scene.table, scene.snapshot, &query);
	return &scene.table;
}

size_t scene_rows(void)
{
	return scene.table.rows.count;
}

struct value scene_value(size_t row, enum column_id column)
{
	ck_assert_uint_lt(row, scene_rows());
	return column_read(column, &scene.table, scene.table.rows.items[row]);
}

double scene_number(size_t row, enum column_id column)
{
	const struct value value = scene_value(row, column);

	return value.known ? value.number : NAN;
}

double scene_sum(enum column_id column)
{
	double sum = 0;

	for (size_t row = 0; row < scene_rows(); row++)
		sum += scene_number(row, column);
	return sum;
}

const char *scene_text(size_t row, enum column_id column)
{
	free(scene.text);
	scene.text = column_format(column, scene_value(row, column));
	return scene.text;
}

size_t scene_find(enum column_id column, const char *text)
{
	size_t found = 0, count = 0;

	for (size_t row = 0; row < scene_rows(); row++) {
		if (strcmp(scene_text(row, column), text) == 0) {
			found = row;
			count++;
		}
	}
	ck_assert_msg(count == 1, "%zu rows have %s '%s'", count, column_get(column)->key, text);
	return found;
}
