/* How the advice view and the others go together. test/advice/ has the tests of advice itself. */
#include "test/unit/scene.h"

#define HEAP UINT64_C(0x7f0000000000)

static void start(unsigned int abilities)
{
	scene_start(abilities);
	scene_map(HEAP, HEAP + (512 << 20), "");
}

TEST(only_advice_adds_up_the_samples_of_earlier_intervals)
{
	start(WITH_IBS);
	for (int i = 0; i < 5; i++) {
		scene_spray(12, HEAP, 0, 512, (struct scene_sample){ .node = 1 });
		scene_close();
		scene_show(view_advice);
	}
	assert_shown(0, COL_CAUSE, "misplaced");
	assert_figure(0, COL_REMOTE, 60);
	assert_figure(0, COL_RMA, 12 * SCENE_PERIOD);
	assert_unmeasured(0, COL_COMMAND);
	scene_show(view_processes);
	assert_figure(0, COL_REMOTE, 12);
}

TEST(only_advice_goes_by_added_ticks)
{
	start(WITH_IBS | CAN_ADD_TICKS);
	scene_spray(170, HEAP, 0, 512,
		    (struct scene_sample){ .measure = MEASURE_TICKS,
					   .level = LEVEL_TICK,
					   .node = 1,
					   .period = 5000000 });
	scene_loads(1, .addr = HEAP, .node = 1);
	scene_loads(250, .addr = HEAP, .level = LEVEL_L1);
	scene_close();
	scene_show(view_advice);
	assert_figure(0, COL_REMOTE, 170);
	scene_show(view_processes);
	assert_figure(0, COL_REMOTE, 1);
	assert_figure(0, COL_SAMPLES, 251);
}

TEST(the_screen_shows_the_fills_until_there_are_samples)
{
	start(WITH_COUNTERS);
	scene_samples(80, .measure = MEASURE_RMA);
	scene_samples(20, .measure = MEASURE_LMA);
	scene_loads(2, .addr = HEAP, .node = 0);
	scene_close();
	assert_has(scene_show(view_advice)->notice, "(100) looks 80% remote");
	scene_show(view_processes);
	assert_figure(0, COL_FILLS_REMOTE_PCT, 80);
	assert_figure(0, COL_REMOTE_PCT, 0);
	scene_show(view_processes, .on_screen = true);
	assert_shown(0, COL_REMOTE_PCT, "~80.0");
}
