/* Nodes, and the physical addresses that they own, from sysfs. */
#include "common/sys/nodes.h"
#include "common/sys/physmap.h"
#include "test/mgen/random.h"
#include "test/unit/tree.h"
#include "test/unit/unit.h"

#include <errno.h>
#include <unistd.h>

#define MIB (UINT64_C(1) << 20)

static struct topology read_nodes(const char *root)
{
	struct error error = { "" };
	struct topology topology;

	ck_assert_msg(nodes_read(&topology, root, &error) == 0, "%s", error.text);
	return topology;
}

/* Each node as "id:cpus:kilobytes;". */
static void assert_nodes(const char *root, const char *wanted)
{
	struct topology topology = read_nodes(root);
	AUTO_FREE char *text = NULL;
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);

	vec_each(node, &topology.nodes) {
		AUTO_FREE char *cpus = idset_format(&node->cpus);

		fprintf(out, "%d:%s:%lu;", node->id, cpus, node->memory.total / 1024);
	}
	text = membuf_close(&buffer);
	topology_free(&topology);
	ck_assert_str_eq(text, wanted);
}

TEST(sparse_ids_are_kept_in_numeric_order)
{
	const char *root = tree_new();

	tree_add_node(33, "8-11", 3000);
	tree_add_node(4, "12", 4000);
	tree_add_node(2, "4-7", 2000);
	tree_add_node(0, "0-3", 1000);
	tree_put("0,2,4,33\n", TREE_NODE "/online");
	assert_nodes(root, "0:0-3:1000;2:4-7:2000;4:12:4000;33:8-11:3000;");
}

TEST(the_only_node_need_not_be_0_or_small)
{
	const char *root = tree_new();

	tree_add_node(1, "0-511", 17179869184);
	assert_nodes(root, "1:0-511:17179869184;");
}

TEST(a_node_may_lack_cpus_or_memory)
{
	const char *root = tree_new();
	struct topology topology;

	tree_add_node(0, "0", 0);
	tree_add_node(1, "1", 0);
	tree_add_node(5, "", 1000);
	assert_nodes(root, "0:0:0;1:1:0;5::1000;");

	tree_put("0\n", TREE_CPU "/cpu0/topology/physical_package_id");
	tree_put("1\n", TREE_CPU "/cpu1/topology/physical_package_id");
	tree_put("10 21 24\n", TREE_NODE "/node0/distance");
	tree_put("21 10 14\n", TREE_NODE "/node1/distance");
	tree_put("24 14 10\n", TREE_NODE "/node5/distance");
	tree_put("0-1\n", TREE_CPU "/online");
	topology = read_nodes(root);
	ck_assert_int_eq(topology_sole_memory(&topology), 2);
	ck_assert_int_eq(topology.nodes.items[0].socket, 0);
	ck_assert_int_eq(topology.nodes.items[2].socket, 1);
	topology_free(&topology);
}

TEST(a_kernel_without_numa_has_one_node)
{
	const char *root = tree_new();

	tree_put("0-3\n", TREE_CPU "/online");
	tree_put("MemTotal:        8000 kB\nMemFree:         100 kB\n", "proc/meminfo");
	assert_nodes(root, "0:0-3:8000;");
}

TEST(offline_cpus_are_left_out)
{
	const char *root = tree_new();

	tree_add_node(0, "0-2", 1000);
	tree_add_node(1, "3", 1000);
	tree_put("0\n", TREE_CPU "/cpu0/topology/physical_package_id");
	for (int cpu = 1; cpu <= 3; cpu++)
		tree_put(cpu == 2 ? "1\n" : "0\n", TREE_CPU "/cpu%d/online", cpu);
	assert_nodes(root, "0:0,2:1000;1::1000;");
	tree_put("0-1,3\n", TREE_CPU "/online");
	assert_nodes(root, "0:0-1:1000;1:3:1000;");
}

TEST(a_mask_serves_where_there_is_no_list)
{
	const char *root = tree_new();

	tree_put("1,80000000,0000000f\n", TREE_NODE "/node0/cpumap");
	assert_nodes(root, "0:0-3,63-64:0;");
}

TEST(nul_bytes_are_ignored)
{
	const char *root = tree_new();

	tree_add_node(0, "", 1000);
	tree_put_bytes(TREE_NODE "/node0/cpulist", "0-3\n\0\0", 6);
	tree_put_bytes(TREE_CPU "/online", "0-2\0\n", 5);
	assert_nodes(root, "0:0-2:1000;");
}

TEST(meminfo_keys_are_matched_whole)
{
	const char *root = tree_new();
	struct node_memory memory;

	tree_put("\nNode 0 Unheard Of:  7 parsecs\nNode 0 MemTotal: 900 kB\n"
		 "Node 0 Active(anon): 1 kB\nNode 0 Inactive: 2 kB\nNode 0 Active: 3 kB\n"
		 "Node 0 WritebackTmp: 4 kB\nNode 0 Writeback: 5 kB\n"
		 "Node 0 FilePmdMapped: 6 kB\nNode 0 Mapped: 7 kB\nNode 0 HugePages_Total: 8\n",
		 TREE_NODE "/node0/meminfo");
	memory = nodes_read_memory(root, 0);
	ck_assert(memory.known && memory.total == 921600 && memory.inactive == 2048);
	ck_assert(memory.active == 3072 && memory.writeback == 5120 && memory.mapped == 7168);
}

TEST(a_damaged_or_empty_tree_is_named_in_the_error)
{
	const char *root = tree_new();
	struct topology topology;
	struct error error;

	ck_assert_int_eq(nodes_read(&topology, root, &error), -ENOENT);
	assert_has(error.text, root);
	tree_add_node(0, "0-3", 1000);
	tree_add_node(1, "4-99999999999", 1000);
	ck_assert_int_eq(nodes_read(&topology, root, &error), -EINVAL);
	assert_has(error.text, "node1/cpulist");
}

static struct physmap read_physmap(const char *root)
{
	struct topology topology = read_nodes(root);
	struct physmap map;

	physmap_read(&map, root, &topology);
	topology_free(&topology);
	return map;
}

TEST(memory_blocks_place_a_physical_address)
{
	static const int blocks[][2] = { { 0, 0 },  { 0, 1 },	{ 0, 2 }, { 33, 2 },
					 { 33, 3 }, { 33, 40 }, { 0, 41 } };
	const char *root = tree_new();
	struct physmap map;

	tree_add_node(0, "0", 1000);
	tree_add_node(33, "1", 1000);
	tree_put("8000000\n", "sys/devices/system/memory/block_size_bytes");
	tree_put("", TREE_NODE "/node0/memory_side_cache");
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		tree_put("", TREE_NODE "/node%d/memory%d", blocks[i][0], blocks[i][1]);
	map = read_physmap(root);
	ck_assert_int_eq(physmap_node(&map, 0), NO_NODE); /* The kernel's word for unknown. */
	ck_assert_int_eq(physmap_node(&map, 256 * MIB - 1), 0);
	ck_assert_int_eq(physmap_node(&map, 256 * MIB), NO_NODE); /* Both claim it. */
	ck_assert_int_eq(physmap_node(&map, 384 * MIB), 33);
	ck_assert_int_eq(physmap_node(&map, 512 * MIB), NO_NODE);
	ck_assert_int_eq(physmap_node(&map, 5120 * MIB), 33);
	ck_assert_int_eq(physmap_node(&map, 5248 * MIB), 0);
	ck_assert_int_eq(physmap_node(&map, 5376 * MIB), NO_NODE);
	physmap_free(&map);
}

/* Three blocks of 2 GiB, of which the second is in both nodes. */
static const char *start_two_nodes(void)
{
	const char *root = tree_new();

	tree_add_node(0, "0", 3 << 20);
	tree_add_node(1, "1", 3 << 20);
	tree_put("80000000\n", "sys/devices/system/memory/block_size_bytes");
	for (int block = 0; block < 2; block++) {
		tree_put("", TREE_NODE "/node0/memory%d", block);
		tree_put("", TREE_NODE "/node1/memory%d", block + 1);
	}
	return root;
}

TEST(zones_divide_a_block_that_is_in_two_nodes)
{
	const char *root = start_two_nodes();
	struct physmap map;

	/* Node 0 spans up to 3 GiB, and node 1 from 2.75 GiB to 5 GiB. */
	tree_put("Node 0, zone    DMA32\n        spanned  786431\n  start_pfn:           1\n"
		 "Node 1, zone   Normal\n        spanned  589824\n  start_pfn:           720896\n",
		 "proc/zoneinfo");
	map = read_physmap(root);
	ck_assert_int_eq(physmap_node(&map, 2048 * MIB), 0);
	ck_assert_int_eq(physmap_node(&map, 2816 * MIB - 1), 0);
	ck_assert_int_eq(physmap_node(&map, 2816 * MIB), NO_NODE);
	ck_assert_int_eq(physmap_node(&map, 3072 * MIB - 1), NO_NODE);
	ck_assert_int_eq(physmap_node(&map, 3072 * MIB), 1);
	/* A block of one node is that node's, whatever the zones span. */
	ck_assert_int_eq(physmap_node(&map, 6144 * MIB - 1), 1);
	physmap_free(&map);
}

TEST(the_map_follows_memory_that_goes_online_and_offline)
{
	const char *root = start_two_nodes();
	AUTO_FREE char *link = xasprintf("%s/" TREE_NODE "/node1/memory2", root);
	struct topology topology = read_nodes(root);
	struct physmap map = read_physmap(root);

	ck_assert(!physmap_refresh(&map, root, &topology));
	ck_assert_int_eq(physmap_node(&map, 8192 * MIB), NO_NODE);

	tree_put("", TREE_NODE "/node1/memory4");
	tree_add_node(1, "1", 5 << 20);
	ck_assert(physmap_refresh(&map, root, &topology));
	ck_assert_int_eq(physmap_node(&map, 8192 * MIB), 1);

	/* A block changes its node, and the machine's total stays the same. */
	ck_assert_int_eq(physmap_node(&map, 4096 * MIB), 1);
	ck_assert_int_eq(unlink(link), 0);
	tree_put("", TREE_NODE "/node0/memory2");
	tree_add_node(0, "0", 5 << 20);
	tree_add_node(1, "1", 3 << 20);
	ck_assert(physmap_refresh(&map, root, &topology));
	ck_assert_int_eq(physmap_node(&map, 4096 * MIB), 0);

	/* A new node is noticed at once, and placed when the topology has it. */
	tree_add_node(2, "", 2 << 20);
	tree_put("", TREE_NODE "/node2/memory8");
	ck_assert(physmap_refresh(&map, root, &topology));
	ck_assert_int_eq(physmap_node(&map, 16384 * MIB), NO_NODE);
	ck_assert(!physmap_refresh(&map, root, &topology));
	physmap_free(&map);
	map = read_physmap(root);
	ck_assert_int_eq(physmap_node(&map, 16384 * MIB), 2);
	physmap_free(&map);
	topology_free(&topology);
}

static const struct {
	const char *cpuinfo;
	long bit, node;
} tags[] = {
	{ "address sizes\t: 43 bits physical, 48 bits virtual\n", 47, 1 },
	{ "address sizes\t: 46 bits physical, 57 bits virtual\n", 51, 1 },
	/* Without encryption, it is an address where no node has memory. */
	{ "address sizes\t: 48 bits physical, 48 bits virtual\n", 47, NO_NODE },
	{ "address sizes\t: 0 bits physical\n", 47, NO_NODE },
	{ "", 47, NO_NODE },
};

TEST_EACH(the_encryption_bit_is_no_part_of_an_address, tags)
{
	const char *root = start_two_nodes();
	const uint64_t tag = UINT64_C(1) << tags[_i].bit;
	struct physmap map;

	tree_put(tags[_i].cpuinfo, "proc/cpuinfo");
	map = read_physmap(root);
	ck_assert_int_eq(physmap_node(&map, 4096 * MIB), 1);
	ck_assert_int_eq(physmap_node(&map, 4096 * MIB | tag), tags[_i].node);
	ck_assert_int_eq(physmap_node(&map, tag), NO_NODE);
	physmap_free(&map);
}

TEST(zones_serve_where_there_are_no_blocks)
{
	const char *root = tree_new();
	struct physmap map;

	tree_add_node(0, "0", 1000);
	tree_add_node(2, "1", 1000);
	tree_put("Node 0, zone    DMA32\n        spanned  1048575\n  start_pfn:           1\n"
		 "Node 0, zone  Movable\n        spanned  0\n"
		 "Node 2, zone   Normal\n        spanned  524288\n  start_pfn:           1048576\n"
		 "Node 2, zone  Movable\n        spanned  262144\n  start_pfn:           1310720\n",
		 "proc/zoneinfo");
	map = read_physmap(root);
	ck_assert_int_eq(physmap_node(&map, 4096 * MIB - 1), 0);
	ck_assert_int_eq(physmap_node(&map, 4096 * MIB), 2);
	ck_assert_int_eq(physmap_node(&map, 6144 * MIB - 1), 2);
	ck_assert_int_eq(physmap_node(&map, 6144 * MIB), NO_NODE);
	physmap_free(&map);
}

TEST(ranges_of_any_length_hold_their_first_and_last_address)
{
	uint64_t random = 1, starts[40], ends[40], at = 0;
	struct claims claims = { 0 };
	struct physmap map = { 0 };

	for (int node = 0; node < 40; node++) {
		random = random_next(random);
		starts[node] = at + 2 + random_below(random, 64 * MIB);
		random = random_next(random);
		ends[node] = at =
			starts[node] + 1 + random_below(random, (node % 2 ? 1 : 2048) * MIB);
		physmap_claim(&claims, node, starts[node], ends[node] - starts[node]);
	}
	physmap_settle(&map, &claims);
	for (int node = 0; node < 40; node++) {
		ck_assert_int_eq(physmap_node(&map, starts[node] - 1), NO_NODE);
		ck_assert_int_eq(physmap_node(&map, starts[node]), node);
		ck_assert_int_eq(physmap_node(&map, (starts[node] + ends[node]) / 2), node);
		ck_assert_int_eq(physmap_node(&map, ends[node] - 1), node);
		ck_assert_int_eq(physmap_node(&map, ends[node]), NO_NODE);
	}
	ck_assert_int_eq(physmap_node(&map, UINT64_MAX), NO_NODE);
	physmap_free(&map);
}

TEST(a_node_that_spans_two_sockets_names_neither)
{
	const char *root = tree_new();
	struct topology topology;
	struct error error;

	tree_add_node(0, "0-1", 1024);
	tree_add_node(1, "2-3", 1024);
	for (int cpu = 0; cpu < 4; cpu++)
		tree_put(cpu ? "1" : "0", TREE_CPU "/cpu%d/topology/physical_package_id", cpu);
	ck_assert_int_eq(nodes_read(&topology, root, &error), 0);
	ck_assert_int_eq(topology.nodes.items[0].socket, NO_SOCKET);
	ck_assert_int_eq(topology.nodes.items[1].socket, 1);
	topology_free(&topology);
}
