#include "common/sys/resctrl.h"
#include "common/util/clock.h"
#include "common/util/file.h"
#include "test/unit/tree.h"
#include "test/unit/unit.h"

/* NOLINTNEXTLINE(bugprone-suspicious-include): the command-line tests build it by itself. */
#include "test/fixtures/resctrl.c"

#include <glob.h>
#include <pthread.h>

/* Above the kernel's highest pid. */
#define NOBODY "4194304"

static struct resctrl resctrl;
static struct cache_use use;

static void start(void)
{
	resctrl = (struct resctrl){ .root = tree_new() };
	tree_put("256\n", "info/L3_MON/num_rmids");
	tree_put("1\n", "tasks");
	tree_put("1\n", "mon_groups/theirs/tasks");
	tree_put("2\n", "gold/tasks");
	tree_put("2\n", "gold/mon_groups/theirs/tasks");
}

static void put_self(const char *path)
{
	AUTO_FREE char *text = xasprintf("2\n%d\n", getpid());

	tree_put(text, "%s", path);
}

static size_t count_groups(void)
{
	AUTO_FREE char *pattern = xasprintf("%s/{,*/}mon_groups/*", resctrl.root);
	glob_t found = { 0 };
	size_t count;

	glob(pattern, GLOB_BRACE, NULL, &found);
	count = found.gl_pathc;
	globfree(&found);
	return count;
}

static void assert_file(const char *path, const char *wanted)
{
	AUTO_FREE char *text = file_read("%s/%s", resctrl.root, path);

	ck_assert_pstr_eq(text, wanted);
}

static void assert_members(const char *parent, const char *wanted)
{
	AUTO_FREE char *path = xasprintf("%s/mon_groups/numatop-%d/tasks", parent, getpid());

	assert_file(path, wanted);
}

static void put_event(const char *text, const char *domain, const char *event)
{
	tree_put(text, "mon_groups/numatop-%d/mon_data/mon_L3_%s/%s", getpid(), domain, event);
}

static pthread_barrier_t barrier;

static void *stand_by(void *tid)
{
	*(int *)tid = gettid();
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	return NULL;
}

TEST(all_threads_of_a_process_join_and_a_thread_joins_alone)
{
	char wanted[32];
	pthread_t thread;
	int tid;

	start();
	pthread_barrier_init(&barrier, NULL, 2);
	ck_assert_int_eq(pthread_create(&thread, NULL, stand_by, &tid), 0);
	pthread_barrier_wait(&barrier);
	resctrl_read(&resctrl, getpid(), 0, &use);
	sprintf(wanted, "%d\n%d", MIN(getpid(), tid), MAX(getpid(), tid));
	assert_members(".", wanted);

	resctrl_read(&resctrl, getpid(), tid, &use);
	sprintf(wanted, "%d", tid);
	assert_members(".", wanted);
	ck_assert_uint_eq(count_groups(), 3);
	resctrl_release(&resctrl);
	ck_assert_uint_eq(count_groups(), 2);
	assert_file("tasks", "1");
	assert_file("mon_groups/theirs/tasks", "1");
	assert_file("gold/mon_groups/theirs/tasks", "2");
	pthread_barrier_wait(&barrier);
	pthread_join(thread, NULL);
}

TEST(the_group_goes_under_the_control_group_of_the_task)
{
	AUTO_FREE char *self = xasprintf("%d", getpid());

	start();
	put_self("gold/tasks");
	resctrl_read(&resctrl, getpid(), 0, &use);
	assert_members("gold", self);
	assert_members(".", NULL);
	resctrl_release(&resctrl);
	ck_assert_uint_eq(count_groups(), 2);
}

TEST(figures_are_summed_over_the_cache_domains)
{
	const uint64_t before = clock_now();

	start();
	resctrl_read(&resctrl, getpid(), 0, &use);
	assert_near(use.occupancy, 3.5 * (1 << 20));
	ck_assert(isnan(use.total_rate) && isnan(use.local_rate));

	put_event("4000", "00", "mbm_total_bytes");
	put_event("6000", "08", "mbm_total_bytes");
	put_event("3000", "08", "mbm_local_bytes");
	resctrl_read(&resctrl, getpid(), 0, &use);
	assert_near(use.total_rate / use.local_rate, 4);
	ck_assert_double_ge(use.total_rate, 8000.0 * NS_PER_S / (double)(clock_now() - before));

	put_event("Error", "08", "llc_occupancy");
	put_event("0", "08", "mbm_total_bytes");
	resctrl_read(&resctrl, getpid(), 0, &use);
	ck_assert(isnan(use.occupancy) && isnan(use.total_rate));
	assert_near(use.local_rate, 0);
	resctrl_release(&resctrl);
}

TEST(a_domain_that_the_task_is_not_in_adds_nothing)
{
	start();
	resctrl_read(&resctrl, getpid(), 0, &use);
	put_event("Unavailable\n", "08", "llc_occupancy");
	put_event("Unavailable\n", "08", "mbm_total_bytes");
	put_event("4000", "00", "mbm_total_bytes");
	put_event("2000", "00", "mbm_local_bytes");
	resctrl_read(&resctrl, getpid(), 0, &use);
	assert_near(use.occupancy, 1.5 * (1 << 20));
	assert_near(use.total_rate / use.local_rate, 3);

	put_event("Unavailable\n", "00", "mbm_total_bytes");
	put_event("3000", "08", "mbm_total_bytes");
	put_event("2000", "08", "mbm_local_bytes");
	resctrl_read(&resctrl, getpid(), 0, &use);
	assert_near(use.total_rate / use.local_rate, 2);

	put_event("Unavailable\n", "08", "mbm_total_bytes");
	resctrl_read(&resctrl, getpid(), 0, &use);
	ck_assert(isnan(use.total_rate));
	resctrl_release(&resctrl);
}

TEST(a_task_in_another_monitoring_group_is_left_there)
{
	start();
	put_self("gold/mon_groups/theirs/tasks");
	resctrl_read(&resctrl, getpid(), 0, &use);
	assert_has(use.problem.text, "'theirs'");
	ck_assert(isnan(use.occupancy));
	ck_assert_uint_eq(count_groups(), 2);
}

TEST(only_the_group_of_a_killed_numatop_is_cleared_away)
{
	start();
	put_self("mon_groups/numatop-" NOBODY "/tasks");
	tree_put("3\n", "mon_groups/numatop-1/tasks");
	tree_put("4\n", "mon_groups/numatop-" NOBODY "x/tasks");
	resctrl_read(&resctrl, getpid(), 0, &use);
	ck_assert_str_eq(use.problem.text, "");
	resctrl_release(&resctrl);
	assert_file("mon_groups/numatop-" NOBODY "/tasks", NULL);
	ck_assert_uint_eq(count_groups(), 4);
}

TEST(a_group_left_under_the_same_pid_is_replaced)
{
	AUTO_FREE char *self = xasprintf("%d", getpid());

	start();
	tree_put("3\n", "mon_groups/numatop-%s/tasks", self);
	resctrl_read(&resctrl, getpid(), 0, &use);
	assert_members(".", self);
	resctrl_release(&resctrl);
}

TEST(what_is_missing_is_named)
{
	resctrl = (struct resctrl){ .root = tree_new() };
	resctrl_read(&resctrl, getpid(), 0, &use);
	assert_has(use.problem.text, "not mounted");
	tree_put("16\n", "info/L3/num_closids");
	resctrl_read(&resctrl, getpid(), 0, &use);
	assert_has(use.problem.text, "does not monitor");
	start();
	resctrl_read(&resctrl, (int)strtol(NOBODY, NULL, 10), 0, &use);
	assert_has(use.problem.text, "exited");
	ck_assert_uint_eq(count_groups(), 2);
}
