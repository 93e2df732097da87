/* Which steps stay, and which findings are left alone. test/slow/days.bats has whole days. */
#include "common/act/account.h"
#include "common/app/options.h"
#include "test/unit/tree.h"
#include "test/unit/unit.h"

#define MIB (1 << 20)

enum { SERVICE = 1, NEIGHBOUR };

static struct pilot pilot = { .bytes_per_s = 64 * MIB };
static double now_s;

/* One window. Shares that are not given are 0. */
struct pilot_window {
	double seconds, samples;
	double remote, waiting, neighbour_remote, neighbour_waiting, reclaim;
	double away; /* If it is set, the finding rests on it. */
	bool pins;
};

static void add_party(struct reading *reading, int key, struct estimate remote, double waiting)
{
	struct party_reading *party = reading_add(reading, (struct party){ (uint64_t)key, key }, 1);

	party->gauges[GAUGE_SAMPLES] = remote;
	party->gauges[GAUGE_WAITING] = estimate_exact(waiting);
}

static enum decision decide(struct pilot_window window)
{
	const double seconds = window.seconds ?: 3, samples = window.samples ?: 1000;
	AUTO(reading_free) struct reading reading = { now_s += seconds, seconds, true };

	add_party(&reading, SERVICE, estimate_share(window.remote, samples), window.waiting);
	vec_last(&reading.parties)->gauges[GAUGE_PLACEMENT] = estimate_exact(window.away);
	add_party(&reading, NEIGHBOUR, estimate_share(window.neighbour_remote, 1000),
		  window.neighbour_waiting);
	reading_add(&reading, (struct party){ MACHINE_KEY }, NAN)->gauges[GAUGE_RECLAIM] =
		estimate_exact(window.reclaim);
	if (window.remote > 0.5 || window.away > 0.5)
		vec_add(&reading.proposals,
			(struct proposal){ { SERVICE, SERVICE },
					   window.away ? GAUGE_PLACEMENT : GAUGE_SAMPLES,
					   window.away ?: window.remote,
					   64 * MIB,
					   window.pins });
	return pilot_decide(&pilot, &reading);
}

#define DECIDE(...) decide((struct pilot_window){ __VA_ARGS__ })

static void take_step(struct pilot_window before)
{
	ck_assert_int_eq(decide(before), DECIDE_BEGIN);
	pilot_acted(&pilot, 64 * MIB, true, false);
}

/* clang-format off */
static const struct {
	struct pilot_window before, after;
	enum ruling ruling;
	int about;
} trials[] = {
	{ { .remote = 0.9 }, { .remote = 0.05 }, RULING_HELPED, SERVICE },
	{ { .remote = 0.9 }, { 2, .remote = 0.05 }, RULING_PENDING },
	{ { .remote = 0.9 }, { .remote = 0.9 }, RULING_USELESS, SERVICE },
	{ { .remote = 0.6 }, { .remote = 0.9 }, RULING_HARMED, SERVICE },
	{ { .remote = 0.9 }, { 3, 2, .remote = 0.5 }, RULING_PENDING, SERVICE },
	{ { .remote = 0.9 }, { 30, 2, .remote = 0.5 }, RULING_UNPROVEN, SERVICE },
	{ { .remote = 0.9 }, { 30, -1 }, RULING_UNPROVEN, SERVICE },
	{ { .remote = 0.9 }, { .neighbour_remote = 0.3 }, RULING_HARMED, NEIGHBOUR },
	{ { .remote = 0.9 }, { .reclaim = 5 * MIB }, RULING_HARMED, MACHINE_KEY },
	{ { .remote = 0.9, .reclaim = 5 * MIB }, { .reclaim = 5 * MIB }, RULING_HELPED, SERVICE },
	{ { .remote = 0.9, .pins = true }, { .neighbour_waiting = 0.5 }, RULING_HARMED, NEIGHBOUR },
	{ { .remote = 0.9, .pins = true }, { .waiting = 0.5 }, RULING_HARMED, SERVICE },
	{ { .remote = 0.9 }, { .neighbour_waiting = 0.5 }, RULING_HELPED, SERVICE },
	{ { 3, -1, .away = 0.9 }, { 3, -1 }, RULING_HELPED, SERVICE },
	{ { .remote = 0.4, .away = 0.9 }, { .remote = 0.4 }, RULING_USELESS, SERVICE },
};
/* clang-format on */

TEST_EACH(only_a_proven_gain_with_no_harm_keeps_a_step, trials)
{
	const enum ruling ruling = trials[_i].ruling;

	take_step(trials[_i].before);
	ck_assert_int_eq(decide(trials[_i].after), ruling == RULING_HELPED ? DECIDE_KEEP
						   : ruling		   ? DECIDE_TAKE_BACK
									   : DECIDE_WAIT);
	ck_assert_int_eq(pilot.judgement.ruling, ruling);
	ck_assert_int_eq(pilot.judgement.party.pid, trials[_i].about);
}
END_TEST

TEST(no_step_is_taken_whose_gain_could_not_be_shown)
{
	ck_assert_int_eq(DECIDE(3, 4, 0.75), DECIDE_WAIT);
	ck_assert_int_eq(DECIDE(30, 4, 0.75), DECIDE_FINISH);
}
END_TEST

TEST_TIMES(a_useless_step_is_followed_by_another_only_if_its_pages_were_stuck, 2)
{
	ck_assert_int_eq(DECIDE(.remote = 0.9), DECIDE_BEGIN);
	pilot_acted(&pilot, MIB, true, _i);
	ck_assert_int_eq(DECIDE(.remote = 0.9), DECIDE_TAKE_BACK);
	pilot_restored(&pilot, MIB);
	ck_assert_int_eq(pilot_found_stuck(&pilot, SERVICE), _i);
	ck_assert_int_eq(DECIDE(.remote = 0.9), _i ? DECIDE_BEGIN : DECIDE_FINISH);
}
END_TEST

/* How long the same window has to repeat before anything is decided. */
static double wait_for(enum decision wanted, struct pilot_window window)
{
	const double from_s = now_s;
	enum decision decision;

	while ((decision = decide(window)) == DECIDE_NEW_WINDOW && now_s < from_s + 10000)
		continue;
	ck_assert_int_eq(decision, wanted);
	return now_s - from_s;
}

TEST(each_step_that_is_taken_back_makes_the_next_wait_longer)
{
	static const double waits_s[] = { 3, 60, 300, 1500 };

	pilot.stays_on = true;
	for (size_t i = 0; i < ARRAY_SIZE(waits_s); i++) {
		assert_near(wait_for(DECIDE_BEGIN, (struct pilot_window){ .remote = 0.9 }),
			    waits_s[i]);
		pilot_acted(&pilot, MIB, true, false);
		ck_assert_int_eq(DECIDE(.remote = 0.9), DECIDE_TAKE_BACK);
		pilot_restored(&pilot, MIB);
	}
}
END_TEST

TEST(a_pin_is_released_once_the_service_queues_for_its_cpus)
{
	pilot.stays_on = true;
	take_step((struct pilot_window){ .remote = 0.9, .pins = true });
	ck_assert_int_eq(DECIDE(0), DECIDE_KEEP);
	ck_assert(pilot_has_pinned(&pilot, SERVICE));
	for (int i = 0; i < 10; i++)
		ck_assert_int_eq(DECIDE(.waiting = 0.05), DECIDE_NEW_WINDOW);
	assert_near(wait_for(DECIDE_RELEASE, (struct pilot_window){ .waiting = 0.5 }), 12);
	ck_assert(!pilot_has_pinned(&pilot, SERVICE));
}
END_TEST

#define NO_POLICY "{\"policyName\":\"none\",\"defaultCpuSet\":\"\",\"checksum\":1}"
#define STATIC_POLICY "{\"policyName\":\"static\",\"defaultCpuSet\":\"0-3\",\"checksum\":1}"

/* clang-format off */
static const struct {
	struct action action;
	enum cause cause;
	const char *bystander, *pod, *cpu_state, *memory_state;
	const char *objection; /* Of --auto. --apply has one only for the last. */
} findings[] = {
	{ { ACTION_MOVE_ALL_PAGES }, CAUSE_MISPLACED },
	{ { ACTION_MOVE_ALL_PAGES }, CAUSE_MISPLACED, "numad", .objection = "numad" },
	{ { ACTION_MOVE_ALL_PAGES }, CAUSE_MISPLACED, .pod = "a/b", .objection = "kubelet" },
	{ { ACTION_MOVE_ALL_PAGES }, CAUSE_MISPLACED, .pod = "a/b", STATIC_POLICY, .objection = "kubelet" },
	{ { ACTION_MOVE_ALL_PAGES }, CAUSE_MISPLACED, .pod = "a/b", NO_POLICY, "{\"policyName\":\"Static\"}", "kubelet" },
	{ { ACTION_MOVE_ALL_PAGES }, CAUSE_MISPLACED, .pod = "a/b", NO_POLICY, "{\"policyName\":\"None\"}" },
	{ { ACTION_MOVE_ALL_PAGES }, CAUSE_MISPLACED, .cpu_state = STATIC_POLICY },
	{ { ACTION_PIN_PROCESSES }, CAUSE_POLICY, .objection = "on purpose" },
	{ { ACTION_SET_CPUSET_NODES }, CAUSE_MISPLACED, .objection = "on purpose" },
	{ { ACTION_MIGRATE, .mode = MIGRATE_FORCE }, CAUSE_MISPLACED, .objection = "on purpose" },
	{ { ACTION_SHOW }, CAUSE_KERNEL, .objection = "no step" },
};
/* clang-format on */

TEST_TIMES(what_others_have_placed_is_left_alone_unless_the_user_asks, 2 * ARRAY_SIZE(findings))
{
	const __auto_type given = &findings[_i / 2];
	const bool objects = given->objection && (_i % 2 || given->action.kind == ACTION_SHOW);
	const struct finding finding = { .symptom.cause = given->cause, .actions = &given->action };
	const struct snap_task process = { .id = 7, .name = "db" };
	struct workload workload = { SERVICE, .busiest = &process, .finding = &finding };
	struct inventory inventory = { 0 };
	struct advice advice = { &(struct snapshot){ .inventory = &inventory } };
	AUTO(reading_free) struct reading reading = { 0 };
	AUTO(candidates_free) struct candidates candidates;
	const char *root = tree_new();

	if (given->cpu_state)
		tree_put(given->cpu_state, "var/lib/kubelet/cpu_manager_state");
	if (given->memory_state)
		tree_put(given->memory_state, "var/lib/kubelet/memory_manager_state");
	vec_add(&inventory.processes,
		(struct inventory_process){ 7, .name = "db", .names.pod = given->pod });
	vec_add(&inventory.processes,
		(struct inventory_process){ 8, .name = given->bystander ?: "sh" });
	vec_add(&workload.entries, inventory.processes.items);
	vec_add(&advice.advised, (struct assessment){ &workload, .share = estimate_exact(0.9) });
	pilot.stays_on = _i % 2;
	candidates_find(&candidates, &reading, &advice, &(struct remit){ &pilot, true, root });
	ck_assert_uint_eq(reading.proposals.count, !objects);
	if (objects)
		assert_has(candidates.list.items->objection, given->objection);
	vec_free(&inventory.processes);
	vec_free(&workload.entries);
	vec_free(&advice.advised);
}
END_TEST

/* These are only parsed, so that a lost check cannot make the tests act on the machine. */
static const char *const command_lines[][2] = {
	{ "--apply -p 1 --dry-run --migrate-rate 5 --source none -t 9 --format json" },
	{ "--auto" },
	{ "--apply", "needs to be told what to mend" },
	{ "--apply --auto -p 1", "Give --apply to act once" },
	{ "--auto -- true", "runs no command" },
	{ "--auto -n 3", "-n does not go with --apply or --auto" },
	{ "--auto --check", "--check does not go" },
	{ "--auto --migrate", "--migrate does not go" },
	{ "--auto -i file", "--auto does not go with -i" },
	{ "--auto --undo", "--auto does not go with --undo" },
	{ "--auto --format csv", "prints text or json" },
	{ "--auto --source none -s high", "-s does not go with --source none" },
};

TEST_EACH(no_option_is_accepted_that_acting_would_ignore, command_lines)
{
	AUTO_FREE char *line = xstrdup(command_lines[_i][0]);
	char *words[16] = { "numatop" }, *rest = line;
	AUTO(options_free) struct options options;
	struct error error;
	int count = 1;

	while (rest)
		words[count++] = strsep(&rest, " ");
	ck_assert_int_eq(options_parse(&options, count, words, &error),
			 command_lines[_i][1] ? -EINVAL : 0);
	if (command_lines[_i][1])
		assert_has(error.text, command_lines[_i][1]);
}
END_TEST
