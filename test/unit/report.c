/* What --migrate says of several rounds of moves. */
#include "common/migrate/report.h"
#include "test/unit/unit.h"

#include <errno.h>

#define MIB (UINT64_C(1) << 20)

static void assert_tells(const struct report *report, const char *wanted)
{
	AUTO_FREE char *line = report_format(report, false);

	ck_assert_str_eq(line, wanted);
}

TEST(a_later_success_does_not_hide_a_failure)
{
	struct report report = { 7, "load", .before_pct = NAN };

	ck_assert(report_add(&report, &(struct moves){ { 4 * MIB, 2 * MIB }, .error = EBUSY }));
	ck_assert(report_add(&report, &(struct moves){ { 6 * MIB } }));
	assert_tells(&report,
		     "load (7): moved 10.0 MiB; 2.0 MiB failed (Device or resource busy).");
	ck_assert(!report_add(&report, &(struct moves){ { 0, MIB }, .error = EBUSY }));
	assert_tells(&report,
		     "load (7): moved 10.0 MiB; 3.0 MiB failed (Device or resource busy).");
}

TEST(there_is_no_before_and_after_when_nothing_moved_but_there_is_a_reason)
{
	struct report report = { 7, "load", .before_pct = 33.6, .after_pct = 4.8 };

	report_add(&report, &(struct moves){ 0 });
	assert_tells(&report, "load (7): moved 0.0 MiB; no page was found away from the node that "
			      "uses it.");
}

TEST(what_is_left_in_each_round_counts_once)
{
	const struct moves left = { { [OUTCOME_NO_ROOM] = 8 * MIB } };
	struct report report = { 7, "load", .before_pct = NAN };

	ck_assert(report_add(&report, &left));
	ck_assert(!report_add(&report, &left));
	assert_tells(&report, "load (7): moved 0.0 MiB; left 8.0 MiB for want of room.");
}
