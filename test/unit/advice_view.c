/* What the advice view shows of a finding that rests on placement. */
#include "common/model/inventory.h"
#include "common/util/clock.h"
#include "test/unit/scene.h"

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
