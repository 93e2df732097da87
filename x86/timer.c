#include "x86/timer.h"

#include "common/util/clock.h"
#include "x86/insn.h"

#include <cpuid.h>

/* Of the stack: the variables that unoptimised code makes its addresses from. */
#define FRAME_BYTES 256

struct event_plan timer_event(const char *name)
{
	return (struct event_plan){
		.name = name,
		.attr = { .type = PERF_TYPE_SOFTWARE,
			  .config = PERF_COUNT_SW_CPU_CLOCK,
			  .exclude_idle = 1,
			  .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
			  .sample_stack_user = FRAME_BYTES,
			  .sample_regs_user = INSN_REGS_MASK },
		.min_period = NS_PER_MS / 10,
		.max_period = NS_PER_S,
		.period_step = 1,
		.peak_rate = NS_PER_S,
	};
}

void timer_plan(struct plan *plan)
{
	plan->origin = (struct origin){ .source = "timer",
					.measures = "time at memory instructions",
					.abilities = CAN_TELL_TIME };
	plan->events[MEASURE_MEMORY] = timer_event("cpu-clock");
	plan->events[MEASURE_MEMORY].twinned = true;
}

/* QEMU's emulator takes interrupts before a block of code, not after a stalled load; and its
 * instructions do not take the time that they do on a processor. */
static bool is_emulated(void)
{
	unsigned int leaves, signature[3];

	__cpuid(0x40000000, leaves, signature[0], signature[1], signature[2]);
	return leaves && memcmp(signature, "TCGTCGTCGTCG", sizeof(signature)) == 0;
}

struct recipe timer_decode(const struct code *code, struct core_speeds *speeds,
			   struct arena *memory)
{
	/* CPUID traps in a virtual machine, so each thread asks once. */
	static _Thread_local int emulated = -1;
	struct code visible = *code;

	if (emulated < 0)
		emulated = is_emulated();
	if (emulated)
		visible.before = 0;
	return insn_decode(&visible, emulated ? NULL : speeds, memory);
}
