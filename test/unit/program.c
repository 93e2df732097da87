/* Resolving samples of this very process. */
#include "common/collect/program.h"
#include "common/platform.h"
#include "common/util/clock.h"
#include "test/unit/builder.h"
#include "test/unit/scene.h"

#include <ucontext.h>
#include <unistd.h>

static struct program_tools tools = { { &this_platform }, .sole_node = 0 };

static const struct sample *resolve(struct event event)
{
	static struct program program;

	program.pid = event.pid = event.tid = getpid();
	program.reachable = true;
	event.time = clock_now();
	eventbuf_add(&program.pending, &event);
	program_resolve(&program, &tools);
	return &vec_last(&program.resolved.events)->sample;
}

/* At its first instruction nothing has been pushed, unlike where the interrupt lands. */
__attribute__((noinline)) static void sampled_earlier(void)
{
	__asm__ volatile("");
}

__attribute__((noinline, no_sanitize("address"))) static void interrupted(void)
{
	const struct register_layout *layout = this_platform.registers;
	uint64_t regs[UNWIND_REGS] = { 0 }, chain[] = { PERF_CONTEXT_USER, 0 };
	static char stack[4096];
	const struct sample *sample;
	ucontext_t context;

	getcontext(&context);
	for (size_t i = 0; i < sizeof(stack); i++)
		stack[i] = ((volatile char *)context.uc_mcontext.gregs[REG_RSP])[i];
	chain[1] = (uint64_t)context.uc_mcontext.gregs[REG_RIP];
	regs[layout->in_sample[layout->stack_pointer]] =
		(uint64_t)context.uc_mcontext.gregs[REG_RSP];
	regs[layout->in_sample[layout->frame_pointer]] =
		(uint64_t)context.uc_mcontext.gregs[REG_RBP];
	regs[layout->in_sample[layout->count - 1]] = (uintptr_t)sampled_earlier;
	sample = resolve((struct event){ .sample = { .ip = (uintptr_t)sampled_earlier,
						     .chain = chain,
						     .depth = 2,
						     .regs = regs,
						     .reg_count = layout->count,
						     .stack = stack,
						     .stack_size = sizeof(stack) } });
	ck_assert_uint_ge(sample->depth, 3);
	ck_assert_uint_eq(sample->chain[2], (uintptr_t)__builtin_return_address(0));
}

TEST(a_stack_is_unwound_from_where_the_interrupt_landed)
{
	interrupted();
}

static const uint16_t guest_modes[] = { PERF_RECORD_MISC_GUEST_USER,
					PERF_RECORD_MISC_GUEST_KERNEL };

TEST_EACH(a_sample_in_a_virtual_machine_keeps_its_node_and_loses_its_addresses, guest_modes)
{
	static char ours[4096];
	union built record;
	struct event event;

	build_ibs(&record, (struct ibs_sample){ .depth = 5,
						.addr = (uintptr_t)ours,
						.latency = 400,
						.data_src = SOURCE_REMOTE_DRAM });
	record.header.misc = guest_modes[_i];
	ck_assert_int_eq(record_parse(&ibs_format, &record.header, &event), 1);
	tools.sole_node = 1;
	event.sample = *resolve(event);
	event.pid = event.tid = SCENE_PID;
	scene_start(WITH_IBS);
	scene_map(0x1000, UINT64_C(1) << 47, "/usr/bin/qemu");
	scene_put(event);
	ck_assert_uint_eq(scene_close()->cells[BY_SPOT].count, 0);
	scene_show(view_areas);
	assert_shown(0, COL_NAME, "[guest]");
	assert_figure(0, COL_REMOTE_PCT, 100);
	assert_figure(0, COL_LATENCY_CYCLES, 400);
	scene_show(view_callchains);
	ck_assert_uint_eq(scene_rows(), 1);
	assert_shown(0, COL_MODULE, "[guest]");
}
