/* What ties a process to a device, on constructed trees. */
#include "common/inventory/device_users.h"
#include "common/sys/constraints.h"
#include "test/unit/scene.h"
#include "test/unit/tree.h"

#include <unistd.h>

#define MIB (UINT64_C(1) << 20)

static const char *root;

static void put_link(const char *target, const char *folder, const char *name)
{
	AUTO_FREE char *path = xasprintf("%s/%s/%s", root, folder, name);

	tree_put("", "%s/.keep", folder);
	ck_assert_int_eq(symlink(target, path), 0);
}

static const struct {
	const char *file;
	uint64_t pinned_mib;
} locked[] = { { "/dev/vfio/15", 96 }, { "/dev/vfio/vfio", 0 }, { "/var/lib/store", 0 } };

TEST_EACH(locked_memory_is_pinned_only_in_the_holder_of_a_vfio_group, locked)
{
	struct constraints *constraints;

	root = tree_new();
	tree_add_node(0, "0-1", 1 << 20);
	tree_put("Name:\tqemu\nVmLck:\t98304 kB\nVmPin:\t0 kB\nVmRSS:\t131072 kB\n",
		 "proc/100/status");
	tree_put("7f0000000000 default anon=32768 N0=32768 kernelpagesize_kB=4\n",
		 "proc/100/numa_maps");
	put_link(locked[_i].file, "proc/100/fd", "9");
	constraints = constraints_read(root, 100, UINT64_MAX);
	ck_assert_uint_eq(constraints->pinned_bytes, locked[_i].pinned_mib * MIB);
	constraints_free(constraints);
}

static const char *const groups[] = { "5", "noiommu-5" };

/* /dev/null and /dev/zero stand for the files of the groups 5 and 15. */
TEST_EACH(a_device_belongs_to_the_holder_of_its_own_iommu_group, groups)
{
	struct scan scan = { root = tree_new(), .inventory = inventory_new() };
	const struct device *device;

	tree_put("1:3\n", "sys/class/vfio/%s/dev", groups[_i]);
	tree_put("1:5\n", "sys/class/vfio/15/dev");
	put_link("../../../kernel/iommu_groups/5", "sys/bus/pci/devices/0000:01:00.0",
		 "iommu_group");
	put_link("/dev/null", "proc/2/fd", "3");
	put_link("/dev/zero", "proc/3/fd", "3");
	vec_add(&scan.inventory->processes, (struct inventory_process){ 2 });
	vec_add(&scan.inventory->processes, (struct inventory_process){ 3 });
	vec_add(&scan.inventory->devices,
		(struct device){ DEVICE_GPU, "gpu", "0000:01:00.0", "vfio-pci" });
	device_users_find(&scan);

	device = scan.inventory->devices.items;
	ck_assert_uint_eq(device->users.count, 1);
	ck_assert_int_eq(device->users.items[0], 2);
	scan_free(&scan);
}

/* A job on node 0 has the GPU of node 1 open, and perhaps that of node 0 too. */
static size_t show_far_gpu(bool has_both)
{
	struct inventory *inventory = inventory_new();
	struct inventory_process job = { SCENE_PID, .name = "job" };

	scene_start(WITH_IBS);
	inventory->parts = INVENTORY_DEVICES;
	idset_add(&job.runs_on, 0);
	vec_add(&inventory->processes, job);
	for (int node = 0; node < 2; node++) {
		struct device gpu = { DEVICE_GPU, node ? "far" : "near", NULL, "nvidia",
				      node,	  .users_known = true };

		if (node || has_both)
			vec_add(&gpu.users, SCENE_PID);
		vec_add(&inventory->devices, gpu);
	}
	scene_event(EVENT_INVENTORY, .inventory = inventory);
	inventory_release(inventory);
	scene_close();
	scene_show(view_devices);
	return scene_find(COL_DEVICE, "far");
}

TEST(a_job_that_has_every_gpu_open_is_not_said_to_cross_to_any)
{
	size_t row = show_far_gpu(true);

	assert_unmeasured(row, COL_USERS_CROSS);
	assert_shown(row, COL_USER_NAMES, "job(100)?");
	row = show_far_gpu(false);
	assert_figure(row, COL_USERS_CROSS, 1);
	assert_shown(row, COL_USER_NAMES, "job(100)");
}
