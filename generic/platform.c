/* For any little-endian 64-bit Linux. It has no source, which leaves placement and replays. */
#include "common/platform.h"

#include <sys/utsname.h>

_Static_assert(sizeof(void *) == 8 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
	       "numatop needs a little-endian 64-bit processor");

static void plan_traffic(const char *root, struct traffic_plan *plan)
{
	(void)root;
	*plan = (struct traffic_plan){ 0 };
}

static char *warn(const char *root)
{
	(void)root;
	return xstrdup("This build is for the generic platform, which has no source of samples and "
		       "reads no counters.\n");
}

/* Each architecture has its own /proc/cpuinfo, and many do not name the processor. */
static char *describe(const char *root)
{
	struct utsname system;

	return xstrdup(!*root && uname(&system) == 0 ? system.machine : "unknown processor");
}

const struct platform this_platform = {
	.sources = (const char *const[]){ NULL },
	.plan_traffic = plan_traffic,
	.warn = warn,
	.describe = describe,
};
