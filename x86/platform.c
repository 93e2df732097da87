#include "x86/platform.h"

#include "x86/counters.h"
#include "x86/insn.h"
#include "x86/timer.h"
#include "x86/zen.h"

#include <emmintrin.h>
#include <errno.h>

static void ask_for_stack(struct perf_event_attr *attr, uint32_t bytes)
{
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = INSN_REGS_MASK;
	attr->sample_stack_user = bytes;
	attr->exclude_callchain_user = 1;
}

static int plan_source(const char *source, const char *root, const struct wishes *wishes,
		       struct plan *plan, struct error *error)
{
	const struct cpu_id cpu = cpu_identify(root);
	int status = 0;

	*plan = (struct plan){ 0 };
	if (strcmp(source, "ibs") == 0)
		status = zen_plan_ibs(&cpu, root, wishes, plan, error);
	else if (strcmp(source, "timer") == 0)
		timer_plan(plan);
	else
		status = error_set(error, ENODEV, "this version of numatop does not have it");
	if (status)
		return status;
	counters_plan(&cpu, root, plan);
	for (int measure = 0; wishes->stack_bytes && measure < MEASURE_COUNT; measure++)
		ask_for_stack(&plan->events[measure].attr, wishes->stack_bytes);
	if (wishes->stack_bytes && !*plan->origin.retuned)
		snprintf(plan->origin.retuned, sizeof(plan->origin.retuned),
			 "Each sample copies up to %u bytes of stack for unwinding, which costs "
			 "more.",
			 wishes->stack_bytes);
	return 0;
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
	.prepare_unwind = insn_prepare_unwind,
	.flush = flush,
};
