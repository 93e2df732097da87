#include "common/perfdata/trailer.h"

#include "common/util/file.h"

#include <unistd.h>

#define PUT(out, type, ...) \
	fwrite((const type[]){ __VA_ARGS__ }, sizeof((type[]){ __VA_ARGS__ }), 1, out)

static void put_string(FILE *out, const char *text)
{
	PUT(out, uint32_t, (uint32_t)strlen(text) + 1);
	fwrite(text, strlen(text) + 1, 1, out);
}

static void put_event_names(FILE *out, const struct trailer *trailer)
{
	PUT(out, uint32_t, (uint32_t)trailer->events.count, STORED_ATTR_BYTES);
	vec_each(event, &trailer->events) {
		fwrite(&event->attr, STORED_ATTR_BYTES, 1, out);
		PUT(out, uint32_t, 1);
		put_string(out, event->name);
		PUT(out, uint64_t, event->id);
	}
}

/* perf indexes its tables by CPU, and one may have come online during the run. */
static void put_cpu_counts(FILE *out, const struct trailer *trailer)
{
	long possible = sysconf(_SC_NPROCESSORS_CONF);

	vec_each(node, &trailer->topology.nodes)
		idset_each(cpu, &node->cpus)
			possible = MAX(possible, cpu + 1);
	PUT(out, uint32_t, (uint32_t)possible, (uint32_t)topology_cpu_count(&trailer->topology));
}

static void put_nodes(FILE *out, const struct trailer *trailer)
{
	PUT(out, uint32_t, (uint32_t)trailer->topology.nodes.count);
	vec_each(node, &trailer->topology.nodes) {
		AUTO_FREE char *cpus = idset_format(&node->cpus);

		PUT(out, uint32_t, (uint32_t)node->id);
		PUT(out, uint64_t, node->memory.total / 1024, node->memory.free / 1024);
		put_string(out, cpus);
	}
}

/* A bitmap of memory blocks for each node, by which perf finds the node of a physical address. */
static void put_memory_blocks(FILE *out, const struct trailer *trailer)
{
	AUTO_FREE char *size = file_read("/sys/devices/system/memory/block_size_bytes");

	PUT(out, uint64_t, 1, size ? strtoull(size, NULL, 16) : 0, trailer->topology.nodes.count);
	vec_each(node, &trailer->topology.nodes) {
		AUTO_FREE struct numbers blocks = { 0 };
		AUTO_FREE struct idset map = { 0 };

		file_list_numbered(&blocks, "memory", "/sys/devices/system/node/node%d", node->id);
		vec_extend(&map.words, 1);
		vec_each(block, &blocks.list)
			idset_add(&map, (int)*block);
		PUT(out, uint64_t, (uint64_t)node->id, 64 * map.words.count, 64 * map.words.count);
		fwrite(map.words.items, 8, map.words.count, out);
	}
}

static void put_compression(FILE *out, const struct trailer *trailer)
{
	(void)trailer;
	fwrite(COMPRESSION_FEATURE, sizeof(COMPRESSION_FEATURE), 1, out);
}

/* By ascending id, which is the order of their table. */
static const struct {
	enum feature_id id;
	void (*put)(FILE *out, const struct trailer *trailer);
} features[] = {
	{ FEATURE_NRCPUS, put_cpu_counts },	 { FEATURE_EVENT_DESC, put_event_names },
	{ FEATURE_NUMA_TOPOLOGY, put_nodes },	 { FEATURE_MEM_TOPOLOGY, put_memory_blocks },
	{ FEATURE_COMPRESSED, put_compression },
};

struct file_header trailer_write(const struct trailer *trailer, struct section data, FILE *out)
{
	struct section table[ARRAY_SIZE(features)];
	const uint64_t start = data.offset + data.size + sizeof(table),
		       count = trailer->events.count;
	const uint64_t each = STORED_ATTR_BYTES + sizeof(struct section);
	struct file_header header = {
		FILE_MAGIC, sizeof(header), each, { start + 8 * count, each * count }, data
	};
	AUTO_FREE char *bytes = NULL;
	struct membuf body;

	membuf_open(&body);
	vec_each(event, &trailer->events)
		PUT(body.stream, uint64_t, event->id);
	for (uint64_t i = 0; i < count; i++) {
		fwrite(&trailer->events.items[i].attr, STORED_ATTR_BYTES, 1, body.stream);
		PUT(body.stream, uint64_t, start + 8 * i, 8);
	}
	for (size_t i = ARRAY_SIZE(features); i--;) {
		table[i].offset = start + (uint64_t)ftell(body.stream);
		features[i].put(body.stream, trailer);
		table[i].size = start + (uint64_t)ftell(body.stream) - table[i].offset;
		header.features[0] |= UINT64_C(1) << features[i].id;
	}
	bytes = membuf_close(&body);
	fwrite(table, sizeof(table), 1, out);
	fwrite(bytes, body.size, 1, out);
	return header;
}

void trailer_free(struct trailer *trailer)
{
	vec_free(&trailer->events);
	topology_free(&trailer->topology);
}
