#include "test/unit/builder.h"
#include "test/unit/scene.h"

#include <errno.h>
#include <sys/mman.h>

static const struct ibs_sample load = { .pid = 7,
					.tid = 8,
					.cpu = 3,
					.time = 99,
					.addr = 0x7000,
					.period = 4096,
					.latency = 500,
					.data_src = SOURCE_REMOTE_DRAM,
					.phys = 0x123000 };

/* In the order of perf_event_open(2), for the attr of the test below. */
static const struct sample_field {
	uint64_t flag;
	size_t count;
	uint64_t words[10];
} fields[] = {
	{ PERF_SAMPLE_IDENTIFIER, 1, { 1 } },
	{ PERF_SAMPLE_IP, 1, { 0x401000 } },
	{ PERF_SAMPLE_TID, 1, { PAIR(7, 8) } },
	{ PERF_SAMPLE_TIME, 1, { 99 } },
	{ PERF_SAMPLE_ADDR, 1, { 0x7000 } },
	{ PERF_SAMPLE_ID, 1, { 2 } },
	{ PERF_SAMPLE_STREAM_ID, 1, { 3 } },
	{ PERF_SAMPLE_CPU, 1, { PAIR(5, 0xdead) } },
	{ PERF_SAMPLE_PERIOD, 1, { 4096 } },
	{ PERF_SAMPLE_READ, 6, { 2, 10, 11, 12, 13, 14 } },
	{ PERF_SAMPLE_CALLCHAIN, 3, { 2, PERF_CONTEXT_USER, 0x402000 } },
	{ PERF_SAMPLE_RAW, 8, { PAIR(60, 0x3ff) } },
	{ PERF_SAMPLE_BRANCH_STACK, 7, { 2, 21, 22, 23, 24, 25, 26 } },
	{ PERF_SAMPLE_REGS_USER, 3, { PERF_SAMPLE_REGS_ABI_64, 31, 32 } },
	{ PERF_SAMPLE_STACK_USER, 4, { 16, 41, 42, 16 } },
	{ PERF_SAMPLE_WEIGHT, 1, { 500 } },
	{ PERF_SAMPLE_DATA_SRC, 1, { SOURCE_REMOTE_DRAM } },
	{ PERF_SAMPLE_TRANSACTION, 1, { 51 } },
	{ PERF_SAMPLE_REGS_INTR, 4, { PERF_SAMPLE_REGS_ABI_64, 61, 62, 63 } },
	{ PERF_SAMPLE_PHYS_ADDR, 1, { 0x123000 } },
	{ PERF_SAMPLE_CGROUP, 1, { 71 } },
	{ PERF_SAMPLE_DATA_PAGE_SIZE, 1, { 4096 } },
};

static bool reads_back(uint64_t type)
{
	const struct perf_event_attr attr = {
		.sample_type = type,
		.sample_period = 160,
		.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_ID,
		.sample_regs_user = 0x101,
		.sample_regs_intr = 0x7,
	};
	union built record;
	struct event event;
	const struct sample *sample = &event.sample;

	build_start(&record, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (type & fields[i].flag)
			build_array(&record, fields[i].words, fields[i].count);

	return record_parse(&(struct record_format){ &attr }, &record.header, &event) == 1 &&
	       sample->addr == 0x7000 && sample->level == LEVEL_DRAM &&
	       sample->ip == (type & PERF_SAMPLE_IP ? 0x401000 : 0) &&
	       event.pid == (type & PERF_SAMPLE_TID ? 7 : 0) &&
	       event.tid == (type & PERF_SAMPLE_TID ? 8 : 0) &&
	       event.time == (type & PERF_SAMPLE_TIME ? 99 : 0) &&
	       event.cpu == (type & PERF_SAMPLE_CPU ? 5 : NO_CPU) &&
	       sample->period == (type & PERF_SAMPLE_PERIOD ? 4096 : 160) &&
	       sample->depth == (type & PERF_SAMPLE_CALLCHAIN ? 2 : 0) &&
	       sample->latency == (type & PERF_SAMPLE_WEIGHT ? 500 : 0) &&
	       sample->phys == (type & PERF_SAMPLE_PHYS_ADDR ? 0x123000 : 0);
}

TEST(fields_are_found_whichever_others_are_present)
{
	uint64_t all = 0;

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		all |= fields[i].flag;
	ck_assert(reads_back(all));
	/* Each pair of fields, on its own and left out. */
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		for (size_t j = 0; j <= i; j++) {
			const uint64_t needed = PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC;
			const uint64_t pair = fields[i].flag | fields[j].flag;

			ck_assert_msg(reads_back(needed | pair), "with %zu and %zu", i, j);
			ck_assert_msg(reads_back(needed | (all & ~pair)), "without %zu and %zu", i,
				      j);
		}
	}
}

TEST(empty_variable_fields_take_one_word_each)
{
	const struct perf_event_attr attr = {
		.sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW |
			       PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER |
			       PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT_STRUCT |
			       PERF_SAMPLE_DATA_SRC,
		.sample_regs_user = 0xff,
	};
	union built record;
	struct event event;

	build_start(&record, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
	build_words(&record, 0x7000, 0, PAIR(4, 0), 0, PERF_SAMPLE_REGS_ABI_NONE, 0, PAIR(500, 620),
		    SOURCE_LOCAL_DRAM);
	ck_assert_int_eq(record_parse(&(struct record_format){ &attr }, &record.header, &event), 1);
	ck_assert_uint_eq(event.sample.latency, 500);
	ck_assert_int_eq(event.sample.level, LEVEL_DRAM);
}

TEST(the_deepest_chain_leaves_latency_and_source_right)
{
	struct ibs_sample deep = load;
	union built record;
	struct event event;

	deep.depth = 127;
	deep.kernel = true;
	build_ibs(&record, deep);
	ck_assert_int_eq(record_parse(&ibs_format, &record.header, &event), 1);
	ck_assert_uint_eq(event.sample.depth, 127);
	ck_assert_uint_eq(event.sample.chain[126], 0x402000 + 126);
	ck_assert_uint_eq(event.sample.latency, 500);
	ck_assert_uint_eq(event.sample.phys, 0x123000);
	ck_assert_int_eq(event.sample.flags, SAMPLE_KERNEL | SAMPLE_SAID_REMOTE);
}

/* Each cut is parsed from an allocation of just its size, so a sanitizer sees any overrun. */
static void assert_every_cut_is_refused(union built *record)
{
	while ((record->header.size -= 8)) {
		AUTO_FREE struct perf_event_header *cut = xmemdup(record, record->header.size);
		struct event event;

		ck_assert_int_eq(record_parse(&ibs_format, cut, &event), -EINVAL);
	}
}

TEST(a_truncated_sample_is_refused)
{
	struct ibs_sample deep = load;
	union built record;

	deep.depth = 5;
	build_ibs(&record, deep);
	assert_every_cut_is_refused(&record);
}

static const uint64_t absurd_depths[] = { 4, 65536, UINT64_C(1) << 61, UINT64_MAX };

TEST_EACH(a_chain_longer_than_its_record_is_refused, absurd_depths)
{
	union built record;
	struct event event;

	build_ibs(&record, load);
	record.words[8] = absurd_depths[_i];
	ck_assert_int_eq(record_parse(&ibs_format, &record.header, &event), -EINVAL);
}

static void feed(struct ibs_sample sample)
{
	union built record;
	struct event event;

	build_ibs(&record, sample);
	ck_assert_int_eq(record_parse(&ibs_format, &record.header, &event), 1);
	scene_put(event);
}

TEST(a_sample_of_a_released_task_is_counted_and_harms_no_other)
{
	struct ibs_sample released = load;
	const struct snapshot *snapshot;

	released.pid = released.tid = (int)0xffffffff;
	scene_start(WITH_IBS);
	feed(released);
	feed(load);
	snapshot = scene_close();
	ck_assert_uint_eq(snapshot->counts.total, 2);
	ck_assert_uint_eq(snapshot->counts.unresolved, 1);
	scene_show(view_processes);
	ck_assert_uint_eq(scene_rows(), 1);
	assert_figure(0, COL_PID, 7);
	assert_figure(0, COL_REMOTE, 1);
	assert_figure(0, COL_LATENCY_CYCLES, 500);
}

TEST(only_loads_and_stores_of_a_task_with_an_address_are_memory_samples)
{
	struct ibs_sample samples[] = { load, load, load, load, load, load };
	const struct snapshot *snapshot;

	samples[0].data_src = SOURCE_NO_MEMORY;
	samples[1].data_src = 0x05080021; /* The same before Linux 6.6. */
	samples[2].data_src = PERF_MEM_S(OP, EXEC) | PERF_MEM_S(LVL, LOC_RAM);
	samples[3].addr = 0;
	samples[4].pid = samples[4].tid = 0;
	scene_start(WITH_IBS);
	for (size_t i = 0; i < ARRAY_SIZE(samples); i++)
		feed(samples[i]);
	snapshot = scene_close();
	ck_assert_uint_eq(snapshot->counts.total, 6);
	ck_assert_uint_eq(snapshot->counts.memory, 1);
	scene_show(view_processes);
	ck_assert_uint_eq(scene_rows(), 1);
	assert_figure(0, COL_SAMPLES, 1);
}

TEST(a_neighbouring_core_complex_is_not_remote)
{
	struct ibs_sample near = load, local = load;

	near.data_src = SOURCE_NEAR_CCX;
	local.data_src = SOURCE_LOCAL_DRAM;
	local.latency = 300;
	scene_start_on(WITH_IBS, (struct scene_node[]){ { 0, "0-15" }, { 0 } });
	feed(near);
	feed(local);
	scene_close();
	scene_show(view_processes);
	assert_figure(0, COL_SAMPLES, 2);
	assert_figure(0, COL_REMOTE_PCT, 0);
	assert_figure(0, COL_REMOTE_CACHE, 0);
	assert_figure(0, COL_LATENCY_CYCLES, 300);
}

static const struct {
	uint16_t mode;
	uint64_t abi;
	bool usable;
} ticks[] = {
	{ PERF_RECORD_MISC_USER, PERF_SAMPLE_REGS_ABI_64, true },
	{ PERF_RECORD_MISC_USER, PERF_SAMPLE_REGS_ABI_32, true },
	{ PERF_RECORD_MISC_KERNEL, PERF_SAMPLE_REGS_ABI_64, false },
	{ PERF_RECORD_MISC_GUEST_USER, PERF_SAMPLE_REGS_ABI_64, false },
};

TEST_EACH(a_tick_keeps_its_registers_only_in_user_mode, ticks)
{
	const struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_REGS_USER,
					      .sample_regs_user = 0x101 };
	union built record;
	struct event event;

	build_start(&record, PERF_RECORD_SAMPLE, ticks[_i].mode);
	build_words(&record, ticks[_i].abi, 31, 32);
	ck_assert_int_eq(record_parse(&(struct record_format){ &attr }, &record.header, &event), 1);
	ck_assert_int_eq(event.sample.op, OP_UNRESOLVED);
	ck_assert_ptr_eq(event.sample.regs, ticks[_i].usable ? &record.words[2] : NULL);
	ck_assert_int_eq(event.sample.reg_count, ticks[_i].usable ? 2 : 0);
	ck_assert_int_eq(event.sample.narrow, ticks[_i].abi == PERF_SAMPLE_REGS_ABI_32);
}

/* Adds the sample_id trailer. The running task in it is not the one that the record is about. */
static struct event finish(union built *record, enum event_type type)
{
	struct event event;

	build_words(record, PAIR(1, 1), 777, PAIR(3, 0), 42);
	ck_assert_uint_eq(record_identifier(&record->header), 42);
	ck_assert_int_eq(record_parse(&ibs_format, &record->header, &event), 1);
	ck_assert_int_eq(event.type, type);
	ck_assert_uint_eq(event.time, 777);
	ck_assert_int_eq(event.cpu, 3);
	return event;
}

TEST(a_fork_names_child_and_parent)
{
	union built record;
	struct event event;

	build_start(&record, PERF_RECORD_FORK, 0);
	build_words(&record, PAIR(10, 20), PAIR(11, 21), 777);
	event = finish(&record, EVENT_FORK);
	ck_assert(event.pid == 10 && event.tid == 11);
	ck_assert(event.parent.pid == 20 && event.parent.tid == 21);
	assert_every_cut_is_refused(&record);

	build_start(&record, PERF_RECORD_EXIT, 0);
	build_words(&record, PAIR(10, 20), PAIR(11, 21), 777);
	ck_assert_int_eq(finish(&record, EVENT_EXIT).tid, 11);
}

TEST(an_exec_is_told_from_a_rename)
{
	union built record;
	struct event event;

	for (int exec = 0; exec <= 1; exec++) {
		build_start(&record, PERF_RECORD_COMM, exec ? PERF_RECORD_MISC_COMM_EXEC : 0);
		build_word(&record, PAIR(10, 11));
		build_text(&record, "8 bytes!");
		event = finish(&record, exec ? EVENT_EXEC : EVENT_NAME);
		ck_assert_int_eq(event.tid, 11);
		ck_assert_str_eq(event.name, "8 bytes!");
	}
	/* Without its NUL, the name would run into the trailer. */
	record.words[3] = UINT64_MAX;
	ck_assert_int_eq(record_parse(&ibs_format, &record.header, &event), -EINVAL);
}

TEST(both_kinds_of_mapping_record_are_read)
{
	union built record;
	struct mapping mapping;

	build_start(&record, PERF_RECORD_MMAP2, 0);
	build_words(&record, PAIR(10, 11), 0x400000, 0x3000, 0x1000, PAIR(259, 2), 1234, 0,
		    PAIR(PROT_READ | PROT_EXEC, MAP_PRIVATE));
	build_text(&record, "/bin/sh");
	mapping = finish(&record, EVENT_MAP).mapping;
	ck_assert(mapping.start == 0x400000 && mapping.end == 0x403000 && mapping.offset == 0x1000);
	ck_assert(mapping.device == (259 << 20 | 2) && mapping.inode == 1234 && mapping.executable);
	ck_assert_str_eq(mapping.name, "/bin/sh");
	assert_every_cut_is_refused(&record);

	build_start(&record, PERF_RECORD_MMAP, PERF_RECORD_MISC_MMAP_DATA);
	build_words(&record, PAIR(10, 11), 0x400000, 0x3000, 0);
	build_text(&record, "//anon");
	mapping = finish(&record, EVENT_MAP).mapping;
	ck_assert(mapping.end == 0x403000 && !mapping.executable);
	ck_assert_str_eq(mapping.name, "");
}

TEST(losses_and_throttling_reach_the_snapshot)
{
	const struct snapshot *snapshot;
	union built record;

	scene_start(WITH_IBS);
	build_start(&record, PERF_RECORD_LOST, 0);
	build_words(&record, 42, 300);
	scene_put(finish(&record, EVENT_LOST));
	build_start(&record, PERF_RECORD_LOST_SAMPLES, 0);
	build_word(&record, 5);
	scene_put(finish(&record, EVENT_LOST));
	build_start(&record, PERF_RECORD_THROTTLE, 0);
	build_words(&record, 777, 42, 42);
	scene_put(finish(&record, EVENT_THROTTLE));
	build_start(&record, PERF_RECORD_UNTHROTTLE, 0);
	build_words(&record, 777, 42, 42);
	scene_put(finish(&record, EVENT_UNTHROTTLE));
	snapshot = scene_close();
	ck_assert_uint_eq(snapshot->counts.lost, 305);
	ck_assert_uint_eq(snapshot->counts.throttled, 1);
}

TEST(a_record_of_an_unknown_type_is_skipped)
{
	union built record;
	struct event event;

	build_start(&record, 999, 0);
	ck_assert_int_eq(record_parse(&ibs_format, &record.header, &event), 0);
}
