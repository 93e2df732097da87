#include "common/perfdata/note.h"

#include "common/perfdata/bytes.h"
#include "common/perfdata/format.h"

#include <math.h>

_Static_assert(MEASURE_TICKS == 16 && OP_PREFETCH == 4 && LEVEL_UNCACHED == 13 &&
		       SAMPLE_MODIFIES == 32 && BALANCING_ON == 2 && CAN_TELL_LEVEL == 1 << 20 &&
		       CAN_TELL_MODE == 1 << 26 && OBJECT_LOSS == 8 &&
		       OBJECT_FAULTS_SKIPPED == 16 && END_FAILED == 2 && GAP_DENIED == 3,
	       "recordings store these numbers: add new ones at the end");

enum type {
	TYPE_FLAG,
	TYPE_I32,
	TYPE_U32,
	TYPE_U64,
	TYPE_REAL,
	TYPE_TEXT,
	TYPE_CHARS,
	TYPE_COVERAGE,
	TYPE_CHAIN, /* Its field is the whole struct object_change. */
	TYPE_FILE_ID
};

struct member {
	const char *key;
	enum type type;
	size_t offset, size;
	bool sparse; /* A uint64_t that is left out if it is 0. */
};

/* clang-format off */
#define MEMBER(key, type, path) \
	{ key, TYPE_##type, offsetof(struct note, path), sizeof(((struct note *)0)->path) }
#define SPARSE(key, path) { key, TYPE_U64, offsetof(struct note, path), sizeof(uint64_t), true }
#define MEMBERS(...) (const struct member[]){ __VA_ARGS__, { 0 } }
#define TIME MEMBER("time", U64, event.time)
#define TASK TIME, MEMBER("pid", I32, event.pid), MEMBER("tid", I32, event.tid)
#define NAME MEMBER("name", TEXT, event.name)
#define RANGE MEMBER("start", U64, event.mapping.start), MEMBER("end", U64, event.mapping.end)
#define COUNT(key, counter) MEMBER(key, REAL, state.counts[counter])
#define POOL(number) MEMBER("pool" #number "_page", U64, state.pools[number].page_bytes), \
	MEMBER("pool" #number "_total", U64, state.pools[number].total), \
	MEMBER("pool" #number "_free", U64, state.pools[number].free)

static const struct note_shape {
	const char *name;
	enum note_kind kind;
	enum event_type type;
	const struct member *members;
} shapes[] = {
	{ "start", NOTE_START, .members = MEMBERS(MEMBER("version", I32, start.version),
		MEMBER("source", CHARS, start.origin.source), MEMBER("measures", CHARS, start.origin.measures),
		MEMBER("fills", CHARS, start.origin.fills), MEMBER("caveat", CHARS, start.origin.caveat),
		MEMBER("filter", CHARS, start.origin.filter), MEMBER("retuned", CHARS, start.origin.retuned),
		MEMBER("bias", CHARS, start.origin.bias), MEMBER("abilities", U32, start.origin.abilities),
		MEMBER("unprivileged", FLAG, start.origin.unprivileged),
		MEMBER("no_ptrace", FLAG, start.origin.no_ptrace),
		MEMBER("misses_guests", FLAG, start.origin.misses_guests),
		MEMBER("surroundings_known", FLAG, start.origin.surroundings_known),
		MEMBER("in_guest", FLAG, start.origin.in_guest), MEMBER("contained", FLAG, start.origin.contained),
		MEMBER("own_pid", I32, start.origin.own_pid),
		MEMBER("sealed", FLAG, start.sealed), MEMBER("page_size", U64, start.page_bytes)) },
	{ "node", NOTE_NODE, .members = MEMBERS(MEMBER("node", I32, node.node.id),
		MEMBER("socket", I32, node.node.socket), MEMBER("cpus", TEXT, node.cpus),
		MEMBER("distances", TEXT, node.distances), MEMBER("known", FLAG, node.node.memory.known),
		MEMBER("total", U64, node.node.memory.total), MEMBER("free", U64, node.node.memory.free)) },
	{ "cache", NOTE_CACHE, .members = MEMBERS(MEMBER("cpus", TEXT, cache.cpus),
		MEMBER("bytes", U64, cache.bytes)) },
	{ "interval", NOTE_INTERVAL, .members = MEMBERS(MEMBER("length_ns", U64, interval.length_ns),
		MEMBER("wall_ns", U64, interval.wall_ns)) },
	{ "end", NOTE_END, .members = MEMBERS(MEMBER("how", U32, end)) },
	{ "fork", NOTE_EVENT, EVENT_FORK, MEMBERS(TASK, MEMBER("parent_pid", I32, event.parent.pid),
		MEMBER("parent_tid", I32, event.parent.tid)) },
	{ "name", NOTE_EVENT, EVENT_NAME, MEMBERS(TASK, NAME) },
	{ "exec", NOTE_EVENT, EVENT_EXEC, MEMBERS(TASK, NAME) },
	{ "exit", NOTE_EVENT, EVENT_EXIT, MEMBERS(TASK) },
	{ "cgroup", NOTE_EVENT, EVENT_CGROUP, MEMBERS(TASK, NAME) },
	{ "rank", NOTE_EVENT, EVENT_RANK, MEMBERS(TASK, MEMBER("rank", I32, event.rank.number),
		MEMBER("size", I32, event.rank.size), MEMBER("local_rank", I32, event.rank.local),
		MEMBER("local_size", I32, event.rank.local_size)) },
	{ "map", NOTE_EVENT, EVENT_MAP, MEMBERS(TASK, RANGE, MEMBER("offset", U64, event.mapping.offset),
		MEMBER("inode", U64, event.mapping.inode), MEMBER("device", U32, event.mapping.device),
		MEMBER("executable", FLAG, event.mapping.executable),
		MEMBER("shared", FLAG, event.mapping.shared), MEMBER("name", TEXT, event.mapping.name),
		MEMBER("file", TEXT, event.mapping.file), MEMBER("base", U64, event.mapping.base),
		MEMBER("build_id", FILE_ID, event.mapping.id)) },
	{ "unmap", NOTE_EVENT, EVENT_UNMAP, MEMBERS(TASK, RANGE) },
	{ "runtime", NOTE_EVENT, EVENT_RUNTIME, MEMBERS(TASK, MEMBER("ns", U64, event.runtime.ns),
		MEMBER("partial", FLAG, event.runtime.partial), SPARSE("kernel_ns", event.runtime.kernel_ns),
		SPARSE("reaped_ns", event.runtime.reaped_ns)) },
	{ "lost", NOTE_EVENT, EVENT_LOST, MEMBERS(TIME, MEMBER("count", U64, event.lost)) },
	{ "throttle", NOTE_EVENT, EVENT_THROTTLE, MEMBERS(TIME) },
	{ "cpu", NOTE_EVENT, EVENT_CPU, MEMBERS(TIME, MEMBER("cpu", I32, event.cpu),
		MEMBER("node", I32, event.report.node), MEMBER("online", FLAG, event.report.online),
		MEMBER("sampled", FLAG, event.report.sampled), MEMBER("busy_ns", U64, event.report.busy_ns),
		MEMBER("known_ns", U64, event.report.known_ns), MEMBER("clock_hz", REAL, event.report.clock_hz),
		MEMBER("coverage", COVERAGE, event.report.coverage)) },
	{ "memory", NOTE_EVENT, EVENT_MEMORY, MEMBERS(TIME, MEMBER("node", I32, event.memory.node),
		MEMBER("known", FLAG, event.memory.figures.known), MEMBER("total", U64, event.memory.figures.total),
		MEMBER("free", U64, event.memory.figures.free), MEMBER("active", U64, event.memory.figures.active),
		MEMBER("inactive", U64, event.memory.figures.inactive), MEMBER("dirty", U64, event.memory.figures.dirty),
		MEMBER("writeback", U64, event.memory.figures.writeback),
		MEMBER("mapped", U64, event.memory.figures.mapped)) },
	{ "traffic", NOTE_EVENT, EVENT_TRAFFIC, MEMBERS(TIME, MEMBER("node", I32, event.traffic.node),
		MEMBER("read", REAL, event.traffic.figures.read), MEMBER("written", REAL, event.traffic.figures.written),
		MEMBER("total", REAL, event.traffic.figures.total),
		MEMBER("whole_socket", FLAG, event.traffic.figures.whole_socket)) },
	{ "probe", NOTE_EVENT, EVENT_PROBE, MEMBERS(TIME, MEMBER("cpu_node", I32, event.probe.cpu_node),
		MEMBER("mem_node", I32, event.probe.mem_node), MEMBER("ns", REAL, event.probe.ns),
		MEMBER("bytes_per_ns", REAL, event.probe.bytes_per_ns),
		MEMBER("cache_bytes", REAL, event.probe.cache_bytes)) },
	{ "census", NOTE_EVENT, EVENT_CENSUS, MEMBERS(TIME, MEMBER("processes", U32, event.census.processes),
		MEMBER("threads", U32, event.census.threads),
		MEMBER("unsampled_threads", U32, event.census.unsampled_threads),
		MEMBER("silent_counters", U32, event.census.silent_counters),
		MEMBER("balancing", U32, event.census.balancing),
		MEMBER("watched_ns", U64, event.census.watched_ns), MEMBER("narrow", FLAG, event.census.narrow),
		MEMBER("withheld", FLAG, event.census.withheld)) },
	{ "object", NOTE_EVENT, EVENT_OBJECT, MEMBERS(TASK, MEMBER("cpu", I32, event.cpu),
		MEMBER("event", U32, event.object.event), MEMBER("address", U64, event.object.address),
		MEMBER("size", U64, event.object.size), MEMBER("weight", U32, event.object.weight),
		SPARSE("lasted_ns", event.object.lasted_ns), SPARSE("from", event.object.from),
		MEMBER("chain", CHAIN, event.object)) },
	{ "node_state", NOTE_EVENT, EVENT_NODE_STATE, MEMBERS(TIME, MEMBER("node", I32, state.node),
		MEMBER("anonymous", REAL, state.anonymous), MEMBER("slab", REAL, state.slab),
		MEMBER("page_cache", REAL, state.page_cache), MEMBER("shared", REAL, state.shared),
		MEMBER("tier", REAL, state.tier), MEMBER("zone_reclaim_mode", REAL, state.zone_reclaim_mode),
		MEMBER("balancing_mode", REAL, state.balancing_mode), MEMBER("ksm_run", REAL, state.ksm_run),
		MEMBER("ksm_across", REAL, state.ksm_across), MEMBER("spare", REAL, state.spare),
		MEMBER("seconds", REAL, state.seconds), COUNT("refaulted", VM_REFAULTED),
		COUNT("swap_refaulted", VM_SWAP_REFAULTED), COUNT("paged_out", VM_PAGED_OUT),
		COUNT("numa_miss", VM_NUMA_MISS), COUNT("numa_foreign", VM_NUMA_FOREIGN),
		COUNT("promoted", VM_PROMOTED), COUNT("demoted", VM_DEMOTED),
		COUNT("hint_faults", VM_HINT_FAULTS), COUNT("local_hint_faults", VM_LOCAL_HINT_FAULTS),
		COUNT("migrated", VM_MIGRATED), COUNT("reclaimed", VM_RECLAIMED),
		COUNT("directly_reclaimed", VM_DIRECTLY_RECLAIMED), COUNT("swapped_in", VM_SWAPPED_IN),
		COUNT("swapped_out", VM_SWAPPED_OUT), COUNT("stalls", VM_STALLS),
		COUNT("oom_kills", VM_OOM_KILLS), POOL(0), POOL(1), POOL(2), POOL(3)) },
};
/* clang-format on */

static json_object *coverage_to_json(const float *coverage)
{
	json_object *array = xcheck(json_object_new_array());

	for (int measure = 0; measure < MEASURE_COUNT; measure++)
		json_object_array_add(array, xcheck(json_object_new_double(coverage[measure])));
	return array;
}

static json_object *chain_to_json(const struct object_change *change)
{
	json_object *array = xcheck(json_object_new_array());

	for (uint32_t i = 0; i < change->depth; i++)
		json_object_array_add(array, xcheck(json_object_new_uint64(change->chain[i])));
	return array;
}

/* NULL is JSON's null. */
static json_object *to_json(const struct member *member, const void *field)
{
	const char *const *text = field;

	switch (member->type) {
	case TYPE_FLAG:
		return xcheck(json_object_new_boolean(*(const bool *)field));
	case TYPE_I32:
		return xcheck(json_object_new_int(*(const int *)field));
	case TYPE_U32:
		return xcheck(json_object_new_uint64(*(const uint32_t *)field));
	case TYPE_U64:
		return xcheck(json_object_new_uint64(*(const uint64_t *)field));
	case TYPE_REAL:
		return isfinite(*(const double *)field)
			       ? xcheck(json_object_new_double(*(const double *)field))
			       : NULL;
	case TYPE_TEXT:
		return *text ? xcheck(json_object_new_string(*text)) : NULL;
	case TYPE_CHARS:
		return xcheck(json_object_new_string(field));
	case TYPE_COVERAGE:
		return coverage_to_json(field);
	case TYPE_CHAIN:
		return chain_to_json(field);
	default:
		return xcheck(json_object_new_string(file_id_format(field).text));
	}
}

/* These sentences are shown as our own words, which are plain ASCII. */
static void copy_plain(char *field, size_t size, const char *text)
{
	snprintf(field, size, "%s", text);
	for (; *field; field++)
		if (*field < ' ' || *field > '~')
			*field = '?';
}

static void from_json(const struct member *member, struct note *note, json_object *value)
{
	void *field = (char *)note + member->offset;
	const char *text =
		json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
	const size_t items =
		json_object_is_type(value, json_type_array) ? json_object_array_length(value) : 0;

	switch (member->type) {
	case TYPE_FLAG:
		*(bool *)field = json_object_get_boolean(value);
		break;
	case TYPE_I32:
		*(int *)field =
			json_object_is_type(value, json_type_int) ? json_object_get_int(value) : 0;
		break;
	case TYPE_U32:
		*(uint32_t *)field = json_object_is_type(value, json_type_int)
					     ? (uint32_t)json_object_get_uint64(value)
					     : 0;
		break;
	case TYPE_U64:
		*(uint64_t *)field = json_object_is_type(value, json_type_int)
					     ? json_object_get_uint64(value)
					     : 0;
		break;
	case TYPE_REAL:
		*(double *)field = value ? json_object_get_double(value) : NAN;
		break;
	case TYPE_TEXT:
		*(const char **)field = text || strcmp(member->key, "file") == 0 ? text : "";
		break;
	case TYPE_CHARS:
		copy_plain(field, member->size, text ? text : "");
		break;
	case TYPE_COVERAGE:
		for (size_t i = 0; i < MIN(items, MEASURE_COUNT); i++)
			((float *)field)[i] = (float)fmin(
				fmax(json_object_get_double(json_object_array_get_idx(value, i)),
				     0),
				MOST_COVERAGE);
		break;
	case TYPE_CHAIN:
		note->event.object.chain = note->chain;
		note->event.object.depth = (uint32_t)MIN(items, OBJECT_FRAMES);
		for (size_t i = 0; i < note->event.object.depth; i++)
			note->chain[i] =
				json_object_get_uint64(json_object_array_get_idx(value, i));
		break;
	case TYPE_FILE_ID:
		*(struct file_id *)field = file_id_parse(text ? text : "");
		break;
	}
}

char *note_format(const struct note *note)
{
	for (const struct note_shape *shape = shapes; shape < shapes + ARRAY_SIZE(shapes);
	     shape++) {
		json_object *object;
		char *text;

		if (shape->kind != note->kind ||
		    (note->kind == NOTE_EVENT && shape->type != note->event.type))
			continue;
		object = xcheck(json_object_new_object());
		json_object_object_add(object, "note", xcheck(json_object_new_string(shape->name)));
		for (const struct member *member = shape->members; member->key; member++) {
			const void *field = (const char *)note + member->offset;

			if (!member->sparse || *(const uint64_t *)field)
				json_object_object_add(object, member->key, to_json(member, field));
		}
		text = xstrdup(xcheck((char *)json_object_to_json_string_ext(
			object, JSON_C_TO_STRING_NOSLASHESCAPE)));
		json_object_put(object);
		return text;
	}
	return NULL;
}

static void complete_state(struct note *note)
{
	struct node_state *state = &note->state;

	state->intervals = 1;
	while (state->pool_count < MOST_HUGE_POOLS && state->pools[state->pool_count].page_bytes)
		state->pool_count++;
	note->event.node_state = state;
}

const char *note_text(const struct perf_event_header *record)
{
	struct bytes body = { (const char *)(record + 1), record->size - sizeof(*record), false };

	return record->type == RECORD_EVENT_TYPE && bytes_number(&body, 8) == NOTE_MAGIC
		       ? bytes_as_text(body)
		       : NULL;
}

json_object *note_parse(struct note *note, const char *text)
{
	json_object *object = json_tokener_parse(text);
	const char *name = json_object_get_string(json_object_object_get(object, "note"));

	memset(note, 0, sizeof(*note));
	for (const struct note_shape *shape = shapes; name && shape < shapes + ARRAY_SIZE(shapes);
	     shape++) {
		if (strcmp(shape->name, name) != 0)
			continue;
		note->kind = shape->kind;
		if (shape->kind == NOTE_EVENT)
			note->event.type = shape->type;
		for (const struct member *member = shape->members; member->key; member++)
			from_json(member, note, json_object_object_get(object, member->key));
	}
	if (note->kind == NOTE_EVENT && note->event.type == EVENT_NODE_STATE)
		complete_state(note);
	return object;
}

uint64_t note_pack_sample(const struct sample *sample)
{
	return (uint16_t)sample->node | (uint64_t)sample->measure << 16 |
	       (uint64_t)sample->op << 24 | (uint64_t)sample->level << 32 |
	       (uint64_t)sample->flags << 40 | (uint64_t)sample->array_start << 48 |
	       (uint64_t)sample->gap << 46 | (uint64_t)sample->pace.waiting << 49 |
	       (uint64_t)sample->pace.doubt << 55 | (uint64_t)sample->pace.rate << 59;
}

bool note_unpack_sample(struct sample *sample, uint64_t word)
{
	sample->node = (int16_t)word;
	sample->measure = (uint8_t)(word >> 16);
	sample->op = (uint8_t)(word >> 24);
	sample->level = (uint8_t)(word >> 32);
	sample->flags = (uint8_t)(word >> 40) & (2 * SAMPLE_MODIFIES - 1);
	sample->array_start = word >> 48 & 1;
	sample->gap = word >> 46 & 3;
	sample->pace = (struct tick_pace){ word >> 49 & 63, word >> 55 & 15, word >> 59 & 31 };
	return sample->measure < MEASURE_COUNT && sample->op <= OP_PREFETCH &&
	       sample->level < LEVEL_COUNT;
}
