#include "common/perfdata/catalog.h"

#include "common/perfdata/format.h"

#define BLOCKS_LIMIT ((size_t)1 << 18)
#define BUILD_ID_HAS_SIZE (1U << 15)

bool catalog_add_event(struct catalog *catalog, struct bytes attr, struct bytes ids)
{
	struct file_event *event;

	catalog->ids += ids.left / 8;
	if (catalog->events.count >= CATALOG_EVENTS_LIMIT || catalog->ids > CATALOG_IDS_LIMIT) {
		catalog->excess = "is past the limit of 4096 perf events, with 524288 ids in all";
		return false;
	}
	/* An attr only ever grows, and what an older one lacks is zero. */
	event = xcalloc(1, sizeof(*event));
	if (attr.left)
		memcpy(&event->attr, attr.at, MIN(attr.left, sizeof(event->attr)));
	vec_add(&catalog->events, event);
	while (ids.left >= 8)
		intmap_put(&catalog->by_id, bytes_number(&ids, 8), event);
	return true;
}

static uint64_t id_of(uint64_t type, const struct perf_event_header *record)
{
	const uint64_t *words = (const void *)record;
	const size_t count = record->size / 8;
	const uint64_t before =
		PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	size_t at;

	if (type & PERF_SAMPLE_IDENTIFIER)
		return record_identifier(record);
	if (!(type & PERF_SAMPLE_ID))
		return 0;
	if (record->type == PERF_RECORD_SAMPLE)
		at = 1 + (size_t)__builtin_popcountll(type & before);
	else
		at = count - 1 -
		     (size_t)__builtin_popcountll(type & (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
	return at < count ? words[at] : 0;
}

/* perf gives all events of a file their ids in the same place. The records that it makes up have
 * none. */
struct file_event *catalog_event_of(const struct catalog *catalog,
				    const struct perf_event_header *record)
{
	struct file_event *first = catalog->events.count ? catalog->events.items[0] : NULL, *event;
	uint64_t id;

	if (catalog->events.count <= 1)
		return first;
	id = id_of(first->attr.sample_type, record);
	event = intmap_get(&catalog->by_id, id);
	return event || (id && record->type == PERF_RECORD_SAMPLE) ? event : first;
}

static void read_event_names(struct catalog *catalog, struct bytes data)
{
	const uint64_t count = bytes_number(&data, 4), attr_size = bytes_number(&data, 4);

	for (size_t i = 0; i < MIN(count, catalog->events.count); i++) {
		uint64_t ids;
		const char *name;

		bytes_take(&data, attr_size);
		ids = bytes_number(&data, 4);
		name = bytes_string(&data);
		bytes_take(&data, ids * 8);
		if (!data.overrun && !catalog->events.items[i]->name)
			catalog->events.items[i]->name = arena_text(&catalog->text, name);
	}
}

void catalog_update_event(struct catalog *catalog, struct bytes body)
{
	const uint64_t kind = bytes_number(&body, 8);
	struct file_event *event = intmap_get(&catalog->by_id, bytes_number(&body, 8));

	if (event && kind == UPDATE_NAME && !event->name)
		event->name = arena_text(&catalog->text, bytes_as_text(body));
}

bool catalog_admit_cpu(struct catalog *catalog, uint64_t id)
{
	if (id >= CATALOG_CPUS_LIMIT)
		catalog->excess = "is past the limit of 8192 CPUs";
	return id < CATALOG_CPUS_LIMIT;
}

/* The numbers are looked at first, since a short list can name many CPUs many times over. */
bool catalog_read_cpus(struct catalog *catalog, struct idset *cpus, const char *list)
{
	uint64_t named = 0, last = 0;

	for (const char *at = list; *(at += strcspn(at, "0123456789"));) {
		const bool ends_range = at > list && at[-1] == '-';
		char *end;
		const uint64_t id = strtoull(at, &end, 10);

		named += ends_range ? id - MIN(id, last) : 1;
		if (!catalog_admit_cpu(catalog, id) ||
		    !catalog_admit_cpu(catalog, MAX(named, 1) - 1))
			return false;
		last = id;
		at = end;
	}
	return idset_parse_list(cpus, list) == 0;
}

bool catalog_admit_node(struct catalog *catalog, uint64_t id)
{
	if (id >= CATALOG_NODES_LIMIT)
		catalog->excess = "is past the limit of 1024 nodes";
	return id < CATALOG_NODES_LIMIT;
}

static void read_nodes(struct catalog *catalog, struct bytes data)
{
	struct topology *topology = &catalog->topology;
	const uint64_t count = bytes_number(&data, 4);

	for (uint64_t i = 0; i < count && !data.overrun; i++) {
		struct node node = { .id = (int)bytes_number(&data, 4), .socket = NO_SOCKET };

		node.memory.known = true;
		node.memory.total = bytes_number(&data, 8) * 1024;
		node.memory.free = bytes_number(&data, 8) * 1024;
		data.overrun |= !catalog_read_cpus(catalog, &node.cpus, bytes_string(&data)) ||
				!catalog_admit_node(catalog, (uint64_t)node.id) ||
				topology_find(topology, node.id) != NO_NODE;
		vec_add(&topology->nodes, node);
	}
	if (data.overrun)
		topology_free(topology);
	vec_sort_by(&topology->nodes, id);
}

/* It starts with the CPUs of each socket. */
static void read_sockets(struct catalog *catalog, struct bytes data)
{
	const uint64_t count = bytes_number(&data, 4);

	for (size_t socket = 0; socket < MIN(count, CATALOG_NODES_LIMIT) && !data.overrun;
	     socket++) {
		AUTO_FREE struct idset cpus = { 0 };

		catalog_read_cpus(catalog, &cpus, bytes_string(&data));
		idset_each(cpu, &cpus)
			intmap_put_index(&catalog->sockets, (uint64_t)cpu, socket);
	}
}

static void read_pmus(struct catalog *catalog, struct bytes data)
{
	for (uint64_t count = bytes_number(&data, 4); count && !data.overrun; count--) {
		const uint64_t type = bytes_number(&data, 4);

		intmap_put(&catalog->pmus, type, arena_text(&catalog->text, bytes_string(&data)));
	}
}

/* A bitmap of memory blocks for each node. */
static void read_memory_blocks(struct catalog *catalog, struct bytes data)
{
	const uint64_t version = bytes_number(&data, 8), block = bytes_number(&data, 8);
	struct claims claims = { 0 };

	for (uint64_t count = bytes_number(&data, 8); version == 1 && count && !data.overrun;
	     count--) {
		const uint64_t node = bytes_number(&data, 8);
		struct bytes bitmap;

		bytes_number(&data, 8);
		bitmap = bytes_take(&data, howmany(bytes_number(&data, 8) & UINT32_MAX, 64) * 8);
		for (uint64_t bit = 0; bit < bitmap.left * 8 && !data.overrun; bit++) {
			if (bitmap.at[bit / 8] >> bit % 8 & 1)
				physmap_claim(&claims, (int)(node % CATALOG_NODES_LIMIT),
					      bit * block, block);
			data.overrun = claims.edges.count > 2 * BLOCKS_LIMIT;
		}
	}
	if (data.overrun)
		claims.edges.count = 0;
	physmap_settle(&catalog->physmap, &claims);
}

void catalog_add_build_ids(struct catalog *catalog, struct bytes records)
{
	while (records.left) {
		struct bytes header = bytes_take(&records, sizeof(struct perf_event_header));
		const uint64_t misc = bytes_number(&header, 6) >> 32,
			       size = bytes_number(&header, 2);
		struct bytes body = bytes_take(&records, size - sizeof(struct perf_event_header));
		struct file_id id;
		struct bytes digits;

		bytes_take(&body, 4);
		digits = bytes_take(&body, 24);
		if (digits.overrun)
			return;
		id = file_id_of(digits.at, misc & BUILD_ID_HAS_SIZE
						   ? (uint8_t)digits.at[FILE_ID_BYTES]
						   : FILE_ID_BYTES);
		intmap_put(&catalog->build_ids, hash_text(0, bytes_as_text(body)),
			   arena_copy(&catalog->text, &id, sizeof(id)));
	}
}

static void read_clock(struct catalog *catalog, struct bytes data)
{
	const uint64_t version = (uint32_t)bytes_number(&data, 8), wall = bytes_number(&data, 8);

	catalog->wall_offset = wall - bytes_number(&data, 8);
	catalog->has_clock = version == 1 && !data.overrun;
}

void catalog_add_feature(struct catalog *catalog, uint64_t id, struct bytes data)
{
	if (id == FEATURE_BUILD_ID)
		catalog_add_build_ids(catalog, data);
	else if (id == FEATURE_CPUID && !catalog->cpuid)
		catalog->cpuid = arena_text(&catalog->text, bytes_string(&data));
	else if (id == FEATURE_EVENT_DESC)
		read_event_names(catalog, data);
	else if (id == FEATURE_CPU_TOPOLOGY && !catalog->sockets.count)
		read_sockets(catalog, data);
	else if (id == FEATURE_NUMA_TOPOLOGY && !catalog->topology.nodes.count &&
		 !catalog->topology.distances)
		read_nodes(catalog, data);
	else if (id == FEATURE_PMU_MAPPINGS && !catalog->pmus.count)
		read_pmus(catalog, data);
	else if (id == FEATURE_MEM_TOPOLOGY && !catalog->physmap.ranges.count)
		read_memory_blocks(catalog, data);
	else if (id == FEATURE_CLOCK_DATA)
		read_clock(catalog, data);
}

void catalog_finish_topology(struct catalog *catalog)
{
	struct topology *topology = &catalog->topology;

	topology->distances = xcalloc(topology->nodes.count * topology->nodes.count, sizeof(int));
	vec_each(node, &topology->nodes)
		if (node->socket == NO_SOCKET)
			node->socket = (int)intmap_get_index(&catalog->sockets,
							     (uint64_t)idset_next(&node->cpus, 0));
}

void catalog_free(struct catalog *catalog)
{
	vec_each(event, &catalog->events)
		free(*event);
	vec_free(&catalog->events);
	intmap_clear(&catalog->by_id, NULL);
	intmap_clear(&catalog->sockets, NULL);
	intmap_clear(&catalog->pmus, NULL);
	intmap_clear(&catalog->build_ids, NULL);
	topology_free(&catalog->topology);
	physmap_free(&catalog->physmap);
	arena_free(&catalog->text);
}
