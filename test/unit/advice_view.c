/* What the advice view shows of a finding that rests on placement. */
#include "common/model/inventory.h"
#include "common/util/clock.h"
#include "test/unit/scene.h"

/* It keeps one thread running on these CPUs, and has its memory on that node. */
static void add_process(struct inventory *inventory, int pid, const char *cpus, int node)
{
	struct inventory_process entry = { pid, .in_scope = true, .name = "till",
					   .footprint.known = true };

	idset_add(&entry.runs_on, 0);
	node_bytes_add(&entry.footprint.resident[MEMORY_PRIVATE], (unsigned long)node, 128 << 20);
	vec_add(&entry.threads, (struct inventory_thread){ pid, .running = true });
	idset_parse_list(&entry.threads.items->affinity, cpus);
	vec_add(&inventory->processes, entry);
	scene_event(EVENT_RUNTIME, .pid = pid, .runtime = { NS_PER_S / 2 });
}

/* The misplaced process can lose half a CPU at most, and the queue loses what node 1 has idle. */
TEST(a_finding_about_the_machine_takes_its_place_by_cost_and_has_no_pid)
{
	struct inventory *inventory = inventory_new();

	scene_start(0);
	add_process(inventory, SCENE_PID, "0", 1);
	add_process(inventory, SCENE_PID + 1, "0", 0);
	inventory->parts = view_advice.needs.inventory;
	scene_event(EVENT_INVENTORY, .inventory = inventory);
	inventory_release(inventory);
	scene_close();
	scene_show(view_advice);
	ck_assert_uint_eq(scene_rows(), 2);
	assert_shown(0, COL_CAUSE, "queueing");
	assert_figure(0, COL_LOST, 1);
	assert_unmeasured(0, COL_PID);
	assert_unmeasured(0, COL_REMOTE_PCT);
	assert_shown(1, COL_CAUSE, "misplaced");
}

TEST(a_finding_by_placement_has_no_figure_that_takes_samples)
{
	struct inventory_process entry = { SCENE_PID, .in_scope = true, .name = "till",
					   .footprint.known = true };
	struct inventory *inventory = inventory_new();

	scene_start(0);
	idset_add(&entry.runs_on, 0);
	node_bytes_add(&entry.footprint.resident[MEMORY_PRIVATE], 1, 128 << 20);
	inventory->parts = view_advice.needs.inventory;
	vec_add(&inventory->processes, entry);
	scene_event(EVENT_RUNTIME, .pid = SCENE_PID, .runtime = { NS_PER_S });
	scene_event(EVENT_INVENTORY, .inventory = inventory);
	inventory_release(inventory);
	scene_close();
	scene_show(view_advice);
	ck_assert_uint_eq(scene_rows(), 1);
	assert_shown(0, COL_CAUSE, "misplaced");
	assert_shown(0, COL_BASIS, "placement");
	assert_unmeasured(0, COL_LOST);
	assert_unmeasured(0, COL_REMOTE_PCT);
	assert_figure(0, COL_PREDICTED_PCT, 0);
	assert_figure(0, COL_FLOOR_PCT, 0);
}
