/* What the machine's health is read from. */
#include "common/sys/vmstat.h"
#include "common/sys/nodes.h"
#include "common/sys/surroundings.h"
#include "test/unit/scene.h"
#include "test/unit/tree.h"

#include <unistd.h>

static void put_zones(int free_on_first)
{
	static const char zone[] = "  pages free     %d\n        boost    0\n        min      10\n"
				   "        low      20\n        high     30\n"
				   "        protection: (0, %d, 100, 0)\n  pagesets\n    cpu: 0\n"
				   "              count: 5\n              high:  900\n";
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);
	AUTO_FREE char *text = NULL;

	fputs("Node 0, zone      DMA\n  per-node stats\n      nr_inactive_anon 7\n", out);
	fprintf(out, zone, 500, 2000);
	fputs("Node 0, zone   Normal\n", out);
	fprintf(out, zone, free_on_first, 0);
	fputs("Node 1, zone   Normal\n", out);
	fprintf(out, zone, 1130, 0);
	text = membuf_close(&buffer);
	tree_put(text, "proc/zoneinfo");
}

TEST(what_a_node_has_to_spare_is_the_least_that_was_free_above_its_watermarks)
{
	const char *root = tree_new();
	const struct snapshot *snapshot;
	struct vmstat vmstat = { 0 };
	struct topology topology;
	struct error error;
	struct sink sink;

	tree_add_node(0, "0-1", 1 << 20);
	tree_add_node(1, "2-3", 1 << 20);
	ck_assert_int_eq(nodes_read(&topology, root, &error), 0);
	scene_start(WITH_IBS);
	sink = scene_sink();
	put_zones(140);
	tree_put("workingset_refault_anon 1\nworkingset_refault_file 10",
		 TREE_NODE "/node0/vmstat");
	vmstat_report(&vmstat, root, &topology, NULL);
	put_zones(9000);
	tree_put("workingset_refault_anon 4\nworkingset_refault_file 60",
		 TREE_NODE "/node0/vmstat");
	vmstat_report(&vmstat, root, &topology, &sink);
	snapshot = scene_close();
	assert_near(snapshot->nodes[0].recent.spare, 10 * 4096);
	assert_near(snapshot->nodes[1].recent.spare, 1000 * 4096);
	assert_near(snapshot->nodes[0].recent.counts[VM_REFAULTED], 50);
	assert_near(snapshot->nodes[0].recent.counts[VM_SWAP_REFAULTED], 3);
	ck_assert_double_nan(snapshot->nodes[1].recent.counts[VM_REFAULTED]);
	vmstat_free(&vmstat);
	topology_free(&topology);
}

TEST(a_hypervisor_and_a_namespace_are_noticed)
{
	const char *root = tree_new();
	AUTO_FREE char *link = xasprintf("%s/proc/self/ns/pid", root);
	struct origin origin = { 0 };

	tree_add_cpuinfo("AuthenticAMD", 25, 1, "fpu ibs");
	tree_put("", "proc/self/ns/other");
	ck_assert_int_eq(symlink("pid:[4026531836]", link), 0);
	surroundings_read(&origin, root);
	ck_assert(origin.surroundings_known && !origin.in_guest && !origin.contained);

	tree_put("KVM Virtual Machine", "sys/class/dmi/id/product_name");
	ck_assert(unlink(link) == 0 && symlink("pid:[4026532201]", link) == 0);
	surroundings_read(&origin, root);
	ck_assert(origin.in_guest && origin.contained);
}

TEST(memory_that_the_kernel_has_yet_to_initialise_is_to_spare)
{
	const char *root = tree_new();
	AUTO(vmstat_free) struct vmstat vmstat = { 0 };
	AUTO(topology_free) struct topology topology;
	struct error error;

	tree_add_node(0, "0-1", 4UL * 5000);
	tree_put("Node 0, zone Normal\n pages free 130\n high 30\n managed 1000\n",
		 "proc/zoneinfo");
	ck_assert_int_eq(nodes_read(&topology, root, &error), 0);
	vmstat_report(&vmstat, root, &topology, NULL);
	assert_near(vec_last(&vmstat.states)->spare, (100 + 4000) * 4096);
}
