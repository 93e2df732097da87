/* When --check stops, and how it fits its findings on a screen. */
#include "common/app/check.h"

#include "common/table/builder.h"
#include "test/unit/scene.h"

#define HEAP UINT64_C(0x7f0000000000)

static struct check check;

static bool is_over_at(double seconds, struct advice advice)
{
	struct snapshot snapshot = { .seconds = seconds,
				     .origin = { "ibs", .abilities = WITH_IBS } };

	advice.snapshot = &snapshot;
	check_note_run(&check, &snapshot);
	return check_is_over(&check, &advice, false);
}

static struct advice with_reason(enum verdict verdict, enum reason reason)
{
	static struct unadvised unadvised;

	unadvised = (struct unadvised){ .reason = reason };
	return (struct advice){ .verdict = verdict, .unadvised = { &unadvised, 1 } };
}

TEST(a_check_waits_only_where_waiting_can_help)
{
	check = (struct check){ 0 };
	ck_assert(!is_over_at(0.1, with_reason(VERDICT_HEALTHY, REASON_LOCAL)));
	ck_assert(is_over_at(0.5, with_reason(VERDICT_HEALTHY, REASON_LOCAL)));
	ck_assert_int_eq(check_exit_status(&check), 0);
	ck_assert(!is_over_at(20, with_reason(VERDICT_UNKNOWN, REASON_TOO_FEW_SAMPLES)));
	ck_assert(is_over_at(0.5, with_reason(VERDICT_UNKNOWN, REASON_UNPLACED)));
	ck_assert(is_over_at(0.5, with_reason(VERDICT_UNKNOWN, REASON_NO_SAMPLES)));
	ck_assert_int_eq(check_exit_status(&check), 1);
}

TEST(a_first_finding_gives_the_other_services_a_little_time)
{
	check = (struct check){ 0 };
	ck_assert(!is_over_at(3, with_reason(VERDICT_FINDINGS, REASON_TOO_FEW_SAMPLES)));
	ck_assert(!is_over_at(4.5, with_reason(VERDICT_FINDINGS, REASON_TOO_FEW_SAMPLES)));
	ck_assert(is_over_at(4.5, with_reason(VERDICT_FINDINGS, REASON_LOCAL)));
	ck_assert(is_over_at(5, with_reason(VERDICT_FINDINGS, REASON_TOO_FEW_SAMPLES)));
	ck_assert_int_eq(check_exit_status(&check), 3);
}

TEST(a_provisional_finding_waits_for_samples_but_not_for_long)
{
	const struct advice provisional = { .verdict = VERDICT_FINDINGS, .provisional = true };

	check = (struct check){ 0 };
	ck_assert(!is_over_at(0.5, provisional));
	ck_assert(!is_over_at(6, provisional));
	ck_assert(is_over_at(6.5, provisional));
}

/* So many services run on node 0, and each has all of its accesses go to `node`. */
static char *print_services(int count, int node, size_t most_rows)
{
	struct table_builder builder = { 0 };
	struct membuf buffer;
	struct table table;

	scene_start(WITH_IBS);
	for (int pid = 1; pid <= count; pid++) {
		scene_name(pid, "two\nlines");
		scene_event(EVENT_RUNTIME, .pid = pid, .runtime = { NS_PER_S / 5 });
		scene_spray(500, HEAP, 0, 128, (struct scene_sample){ .pid = pid, .node = node });
	}
	builder_build_complete(&builder, &table, scene_close(),
			       &(struct query){ &view_advice, .most_rows = most_rows });
	print_check(membuf_open(&buffer), &table);
	table_free(&table);
	builder_free(&builder);
	return membuf_close(&buffer);
}

static int count_of(const char *text, const char *part)
{
	int count = 0;

	for (; (text = strstr(text, part)); text++)
		count++;
	return count;
}

TEST(many_findings_fit_one_screen_unless_rows_are_asked_for)
{
	AUTO_FREE char *fitted = print_services(30, 1, 0), *whole = print_services(30, 1, 30);

	ck_assert_int_lt(count_of(fitted, "\n"), 24);
	ck_assert_int_ge(count_of(fitted, " WHY "), 1);
	ck_assert_int_ge(count_of(fitted, "two\\nlines"), 4);
	ck_assert_ptr_nonnull(strstr(fitted, "--rows 30"));
	ck_assert_int_eq(count_of(whole, " WHY "), 30);
}

TEST(many_healthy_services_fit_one_screen)
{
	AUTO_FREE char *text = print_services(40, 0, 0);

	ck_assert_ptr_eq(strstr(text, "HEALTHY: "), text);
	ck_assert_int_lt(count_of(text, "\n"), 24);
	ck_assert_ptr_nonnull(strstr(text, " more services, which"));
}
