#include "common/sys/procfs.h"
#include "common/util/clock.h"
#include "test/unit/tree.h"
#include "test/unit/unit.h"

#include <sys/prctl.h>
#include <unistd.h>

/* Above the highest pid_max. */
#define NO_SUCH_PID 4194305

static const char *const names[] = { "a) b", ") 1 2 3 4 5 (", "two\nlines\n", " PPid: 1",
				     "数\xe6" };

TEST_EACH(a_name_is_read_whole_and_imitates_nothing, names)
{
	const char *root = tree_new();
	AUTO_FREE char *stat =
		xasprintf("7 (%s) R 1 7 7 0 -1 4194304 90 0 0 0 150 50 999 999 20 0", names[_i]);
	char name[NAME_SIZE];

	tree_put(stat, "proc/7/task/7/stat");
	ck_assert_uint_eq(procfs_thread_runtime(root, 7, 7), 2 * NS_PER_S);
	ck_assert(procfs_is_alive(root, 7, 7) && !procfs_is_asleep(root, 7, 7));
	ck_assert_int_eq(prctl(PR_SET_NAME, names[_i]), 0);
	ck_assert(procfs_name("", getpid(), gettid(), name));
	ck_assert_str_eq(name, names[_i]);
	ck_assert_int_eq(procfs_ids("", getpid()).parent, getppid());
}

TEST(run_time_agrees_with_the_clock_of_the_process)
{
	const uint64_t before = clock_read(CLOCK_PROCESS_CPUTIME_ID);
	const uint64_t ns = procfs_process_runtime(getpid());

	ck_assert_uint_ge(ns, before);
	ck_assert_uint_le(ns, clock_read(CLOCK_PROCESS_CPUTIME_ID));
	ck_assert_int_eq(procfs_brief("", getpid()).threads, 1);
}

TEST(a_task_that_has_gone_is_unknown)
{
	const char *root = tree_new();
	char name[NAME_SIZE];

	ck_assert(!procfs_name("", NO_SUCH_PID, NO_SUCH_PID, name));
	ck_assert_int_eq(procfs_brief("", NO_SUCH_PID).threads, 0);
	ck_assert_uint_eq(procfs_process_runtime(NO_SUCH_PID), RUNTIME_UNKNOWN);
	ck_assert_uint_eq(procfs_thread_runtime("", NO_SUCH_PID, NO_SUCH_PID), RUNTIME_UNKNOWN);
	tree_put("7 (cut) R 1", "proc/7/task/7/stat");
	ck_assert_uint_eq(procfs_thread_runtime(root, 7, 7), RUNTIME_UNKNOWN);
}
