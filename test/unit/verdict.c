/* The verdict line of the home window. */
#include "common/ui/verdict.h"

#include "common/model/inventory.h"
#include "common/util/clock.h"
#include "test/unit/scene.h"

#define HEAP UINT64_C(0x7f0000000000)

static void take_inventory(unsigned int parts, int pid)
{
	struct inventory *inventory = inventory_new();

	inventory->parts = parts;
	vec_add(&inventory->processes,
		(struct inventory_process){ pid, .in_scope = true, .name = "till" });
	scene_event(EVENT_INVENTORY, .inventory = inventory);
	inventory_release(inventory);
}

/* A process keeps a CPU of node 0 busy, and all of its loads go to `node`. */
static void run(int pid, const char *name, int loads, int node)
{
	scene_name(pid, name);
	scene_event(EVENT_RUNTIME, .pid = pid, .runtime = { NS_PER_S });
	scene_spray(loads, HEAP, 0, 128,
		    (struct scene_sample){ .pid = pid, .node = node, .latency = 600 });
}

static void assert_line(const char *doubt, enum verdict verdict, const char *subject,
			const char *text)
{
	struct table_builder builder = { 0 };
	struct verdict_line line;

	verdict_line_make(&line, &builder, scene_close(), doubt);
	assert_has(line.text, text);
	ck_assert_int_eq(line.verdict, verdict);
	ck_assert_pstr_eq(line.subject, subject);
	verdict_line_free(&line);
	builder_free(&builder);
}

TEST(the_line_is_healthy_only_with_all_that_a_check_reads)
{
	scene_start(WITH_IBS);
	run(SCENE_PID, "till", 1000, 0);
	assert_line(NULL, VERDICT_UNKNOWN, NULL, "has not been read");

	take_inventory(INVENTORY_NAMES, SCENE_PID);
	run(SCENE_PID, "till", 1000, 0);
	assert_line(NULL, VERDICT_UNKNOWN, NULL, "has not been read");

	take_inventory(view_advice.needs.inventory, SCENE_PID);
	run(SCENE_PID, "till", 1000, 0);
	assert_line(NULL, VERDICT_HEALTHY, NULL, "not hurting");

	run(SCENE_PID, "till", 1000, 0);
	assert_line("It was too short.", VERDICT_UNKNOWN, NULL, "too short");

	run(SCENE_PID + 1, "newcomer", 1000, 0);
	assert_line(NULL, VERDICT_UNKNOWN, NULL, "has not been read");
}

TEST(the_line_names_the_service_that_loses_most_and_keeps_its_name_inert)
{
	struct cpu_report report = scene_report(0);

	scene_start(WITH_IBS);
	report.clock_hz = 3e9;
	scene_event(EVENT_CPU, .report = report);
	run(SCENE_PID, "till", 500, 1);
	run(SCENE_PID + 1, "two\nlines", 2000, 1);
	assert_line(NULL, VERDICT_FINDINGS, "two\\nlines", "CPUs lost; 1 more.");
}
