/* Hooks for the calls by which a program gives up something that the library relies on. */
#include "preload/pages.h"
#include "preload/writer.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

/* These two take a variable number of integers, which are passed like a fixed number. */
EXPORTED int hook_prctl(int option, long a, long b, long c, long d) __asm__("prctl");
EXPORTED long hook_syscall(long number, long a, long b, long c, long d, long e,
			   long f) __asm__("syscall");

static bool confines(int option)
{
	return option == PR_SET_SECCOMP || option == PR_SET_TSC;
}

int hook_prctl(int option, long a, long b, long c, long d)
{
	if (confines(option))
		writer_confine();
	return NEXT(prctl)(option, a, b, c, d);
}

long hook_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	if (number == SYS_seccomp || (number == SYS_prctl && confines((int)a)))
		writer_confine();
	return NEXT(syscall)(number, a, b, c, d, e, f);
}

/* The kernel compares the size of all mappings with the limit, ours included. */
EXPORTED int mlockall(int flags)
{
	const int saved = errno;

	if (!writer_is_confined()) {
		if (NEXT(mlockall)(flags) == 0) {
			writer_unlock();
			pages_note_locking(flags, __builtin_frame_address(0));
			return 0;
		}
		if (errno != ENOMEM)
			return -1;
	}
	writer_leave();
	errno = saved;
	return NEXT(mlockall)(flags);
}

static void before_becoming(uid_t user)
{
	if (user != (uid_t)-1 && user != getauxval(AT_UID))
		writer_hold_journal();
}

EXPORTED int setuid(uid_t user)
{
	before_becoming(user);
	return NEXT(setuid)(user);
}

EXPORTED int setreuid(uid_t real, uid_t effective)
{
	before_becoming(real);
	return NEXT(setreuid)(real, effective);
}

EXPORTED int setresuid(uid_t real, uid_t effective, uid_t saved)
{
	before_becoming(real);
	return NEXT(setresuid)(real, effective, saved);
}
