/*
 * Fixture: drives a model with events and reads the views' figures. Each event comes a
 * microsecond after the last unless it has a time; an interval is one second.
 */
#pragma once

#include "common/model/model.h"
#include "common/table/table.h"
#include "common/views/views.h"
#include "test/unit/unit.h"

#define WITH_IBS (CAN_SAMPLE | CAN_TELL_LEVEL | CAN_TELL_MODE | CAN_SCALE)
#define WITH_COUNTERS (WITH_IBS | CAN_COUNT_ANY)
#define WITH_TIMER (CAN_SAMPLE | CAN_TELL_TIME)

/* Lists of these end with an empty one. */
struct scene_node {
	int id;
	const char *cpus;
	int socket;
	bool no_memory;
};

/* Two sockets: node 0 has CPUs 0 and 1, and node 1 has CPUs 2 and 3. */
void scene_start(unsigned int abilities);
void scene_start_on(unsigned int abilities, const struct scene_node *nodes);
/* The same two sockets, with a plan's source running and none of its counters. */
void scene_start_from(struct origin origin);
/* Runs after every test. */
void scene_end(void);

#define SCENE_PID 100
#define SCENE_PERIOD 1000

/* Left at 0, pid is SCENE_PID, tid the pid, period SCENE_PERIOD and level DRAM (or a tick). */
struct scene_sample {
	enum op op;
	enum measure measure;
	int pid, tid, cpu, node;
	uint64_t time, period, addr, phys, ip;
	const uint64_t *chain; /* It ends with 0. */
	uint32_t latency;
	enum level level;
	uint8_t flags;
};

#define CHAIN(...) ((const uint64_t[]){ __VA_ARGS__, 0 })

void scene_feed(int count, struct scene_sample sample);
#define scene_samples(count, ...) scene_feed(count, (struct scene_sample){ __VA_ARGS__ })
#define scene_loads(count, ...) scene_samples(count, .op = OP_LOAD, __VA_ARGS__)

void scene_put(struct event event);
#define scene_event(kind, ...) scene_put((struct event){ .type = (kind), __VA_ARGS__ })
void scene_wait(uint64_t ns);
/* The views then ask the real machine. */
void scene_use_lookups(void);
void scene_depth(enum depth depth);
struct sink scene_sink(void);
void scene_name(int pid, const char *name);
void scene_fork(int pid, int parent);
/* Loads at random places in a range of MiB from `base`. */
void scene_spray(int count, uint64_t base, uint64_t from, uint64_t size,
		 struct scene_sample sample);
void scene_map(uint64_t start, uint64_t end, const char *name);
void scene_map_code(uint64_t start, uint64_t end, const char *name);
/* A CPU's report, with full coverage, for the caller to change and hand to scene_event(). */
struct cpu_report scene_report(int node);

/* Each ends the interval. The snapshot lasts until the next. */
const struct snapshot *scene_close(void);
const struct snapshot *scene_accumulate(void);
const struct snapshot *scene_snapshot(void);
/* For what a fixture keeps beside the scene. */
void scene_at_end(void (*release)(void));
/* Builds a table of the last snapshot. It lasts until the next, and the calls below read it. */
const struct table *scene_query(struct query query);
#define scene_show(shown, ...) scene_query((struct query){ .view = &(shown), __VA_ARGS__ })

size_t scene_rows(void);
/* The position of the one row in which a column reads `text` for people. */
size_t scene_find(enum column_id column, const char *text);
struct value scene_value(size_t row, enum column_id column);
/* NAN if not measured. */
double scene_number(size_t row, enum column_id column);
double scene_sum(enum column_id column);
/* Lasts until the next call. */
const char *scene_text(size_t row, enum column_id column);

#define assert_figure(row, column, wanted) assert_near(scene_number(row, column), wanted)
#define assert_unmeasured(row, column) ck_assert(!scene_value(row, column).known)
#define assert_shown(row, column, wanted) ck_assert_str_eq(scene_text(row, column), wanted)
