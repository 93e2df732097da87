#include "common/sys/identity.h"

#include "common/sys/procfs.h"
#include "common/util/clock.h"
#include "test/unit/unit.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* Of an interval of an hour that ends so many seconds from now, and has that process. */
static bool vouches(double seconds, const char *name)
{
	struct snap_task task = { .id = getpid(), .name = name };
	const struct snapshot snapshot = {
		.boot_ns = clock_read(CLOCK_BOOTTIME) + (uint64_t)(seconds * NS_PER_S),
		.seconds = 3600,
		.intervals = 1,
		.processes = { &task, 1 },
	};
	struct identity identity;

	return identity_of_judged(&identity, &snapshot, getpid());
}

TEST(a_snapshot_vouches_only_for_a_process_that_is_older_than_its_interval_and_has_its_name)
{
	char name[NAME_SIZE];

	ck_assert(procfs_name("", getpid(), getpid(), name));
	ck_assert(vouches(3600, name));
	ck_assert(!vouches(0, name));
	ck_assert(!vouches(3600, "another"));
}

TEST(an_exec_ends_the_memory_and_an_exit_the_process)
{
	const pid_t child = fork();
	struct identity identity;

	if (!child)
		_exit(raise(SIGSTOP) || execl("/bin/sh", "sh", "-c", "kill -STOP $$", NULL));
	ck_assert_int_eq(waitpid(child, NULL, WUNTRACED), child);
	ck_assert(identity_read(&identity, child) && identity_keeps_memory(&identity));
	kill(child, SIGCONT);
	ck_assert_int_eq(waitpid(child, NULL, WUNTRACED), child);
	ck_assert(identity_lives(&identity) && !identity_keeps_memory(&identity));
	kill(child, SIGKILL);
	ck_assert_int_eq(waitid(P_PID, (id_t)child, &(siginfo_t){ 0 }, WEXITED | WNOWAIT), 0);
	ck_assert(!identity_lives(&identity));
	ck_assert_int_eq(waitpid(child, NULL, 0), child);
}
