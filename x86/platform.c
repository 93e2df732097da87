#include "x86/platform.h"

#include "x86/counters.h"
#include "x86/insn.h"
#include "x86/timer.h"
#include "x86/zen.h"

#include <emmintrin.h>
#include <errno.h>

static int plan_source(const char *source, const char *root, struct plan *plan, struct error *error)
{
	const struct cpu_id cpu = cpu_identify(root);
	int status = 0;

	*plan = (struct plan){ 0 };
	if (strcmp(source, "ibs") == 0)
		status = zen_plan_ibs(&cpu, root, plan, error);
	else if (strcmp(source, "timer") == 0)
		timer_plan(plan);
	else
		status = error_set(error, ENODEV, "this version of numatop does not have it");
	if (status == 0)
		counters_plan(&cpu, root, plan);
	return status;
}

static char *describe(const char *root)
{
	const struct cpu_id cpu = cpu_identify(root);

	return xasprintf("%s (family %Xh, model %Xh)%s", cpu.name, (unsigned int)cpu.family,
			 (unsigned int)cpu.model, cpu.in_guest ? ", under a hypervisor" : "");
}

static void flush(void *const *lines, size_t count)
{
	for (size_t i = 0; i < count; i++)
		_mm_clflush(lines[i]);
	_mm_mfence();
}

const struct platform x86_platform = {
	.sources = (const char *const[]){ "ibs", "timer", NULL },
	.plan = plan_source,
	.describe = describe,
	.decode = timer_decode,
	.locate = insn_locate,
	.flush = flush,
};
