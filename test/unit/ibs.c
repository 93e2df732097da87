/* The IBS registers, from raw data to the figures. */
#include "common/perf/ibs.h"

#include "test/unit/builder.h"
#include "test/unit/machines.h"
#include "test/unit/scene.h"

#define OLD 0x3ff
#define ZEN4 0xbff
#define ZEN5 0x81bff
#define MILAN (IBS_STALE_SOURCE | IBS_NO_HIT_STATE | IBS_NO_ICACHE_MISS)

/* IbsOpData3, with both addresses valid. */
#define HIT 0x060001
#define MISS 0x160081
#define PREFETCH 0x200000
#define JOINED 0x010000
#define CYCLES(count) ((uint64_t)(count) << 32)

#define LINEAR 0x7f0000001040
#define PHYSICAL 0x12345040

static struct ibs_op decode(unsigned int quirks, uint32_t caps, uint64_t data2, uint64_t data3)
{
	const uint64_t words[] = {
		PAIR(60, caps), 0, 0, 0, data2, data3, LINEAR, PHYSICAL | UINT64_C(0xfff) << 52
	};
	struct ibs_op op;

	ck_assert(ibs_decode_op(quirks, (const char *)words + 4, 60, &op));
	return op;
}

static const struct {
	unsigned int quirks;
	uint32_t caps;
	uint64_t data2, data3, data_src;
} rows[] = {
	{ 0, ZEN4, 0x03, 0x160080, SOURCE_NO_MEMORY },
	{ 0, OLD, 0x03, MISS, SOURCE_LOCAL_DRAM },
	{ 0, ZEN4, 0x03, MISS, SOURCE_LOCAL_DRAM },
	{ 0, OLD, 0x13, MISS, SOURCE_REMOTE_DRAM },
	{ 0, ZEN4, 0x13, MISS, SOURCE_REMOTE_DRAM },
	{ 0, ZEN4, 0x13, MISS | 2, SOURCE_REMOTE_DRAM }, /* A load and a store */
	{ 0, ZEN4, 0x22, MISS, SOURCE_NEAR_CCX },
	{ 0, ZEN4, 0x02, MISS, 0x83629808042 },	    /* The same, modified */
	{ 0, ZEN4, 0x13, HIT, 0x229080142 },	    /* L1 */
	{ 0, ZEN4, 0x01, HIT | 0x80, 0x429080442 }, /* L2 */
	{ 0, ZEN4, 0x21, MISS, 0x629080842 },	    /* L3 */
	{ 0, OLD, 0x22, MISS, 0x81629088842 },	    /* A cache in this node */
	{ 0, ZEN4, 0x35, MISS, 0x103629090042 },    /* A cache in another */
	{ 0, OLD, 0x14, MISS, 0x103629090042 },
	{ 0, ZEN4, 0x06, MISS, 0x1c29080002 }, /* PMEM */
	{ 0, ZEN4, 0x40, MISS, 0x1229080002 }, /* CXL */
	{ 0, ZEN4, 0x50, MISS, 0x103229080002 },
	{ 0, OLD, 0x43, MISS, SOURCE_LOCAL_DRAM },	/* The high bits are not there yet. */
	{ 0, ZEN4, 0x17, MISS | 0x4000, 0x14290a0042 }, /* I/O */
	{ 0, ZEN4, 0x03, MISS | 0x4000, 0x10290c0042 }, /* Uncached */
	{ 0, ZEN4, 0x00, MISS | JOINED, 0x1829080242 }, /* Fill buffer */
	{ 0, ZEN4, 0x44, MISS, 0x1e29080022 },		/* Peer agent: no level */
	{ 0, ZEN4, 0x13, 0x31960092, 0x1e29080024 },	/* A store: no level */
	{ 0, ZEN4, 0x03, MISS | 0x4, 0x1a49081042 },	/* L2 TLB hit */
	{ 0, ZEN4, 0x03, MISS | 0xc, 0x1a51081042 },	/* Page walk */
	{ 0, ZEN4, 0x03, MISS | 0x8000, 0x1a2a081042 }, /* Locked */
	{ 0, ZEN4, 0x03, 0x140081, 0x1a05081042 },	/* No linear address */
	{ 0, ZEN4, 0x03, 0x120081, SOURCE_LOCAL_DRAM }, /* No physical one */
	{ 0, ZEN5, 0x03, 0x120081, 0x1a05081042 },
	{ 0, OLD, 0x13, MISS | JOINED, SOURCE_REMOTE_DRAM },
	{ MILAN, OLD, 0x13, MISS, SOURCE_REMOTE_DRAM },
	{ MILAN, OLD, 0x13, MISS | JOINED, 0x1829080242 },
	{ MILAN, OLD, 0x13, HIT | 0x80 | JOINED, 0x1829080242 },
	{ MILAN, OLD, 0x13, MISS | PREFETCH, 0x1e29080022 },
	{ 0, OLD, 0x02, MISS, 0x81629808842 },
	{ IBS_NO_HIT_STATE, OLD, 0x02, MISS, 0x81629088842 },
};

TEST_EACH(registers_give_the_data_src_that_linux_gives, rows)
{
	const struct ibs_op op =
		decode(rows[_i].quirks, rows[_i].caps, rows[_i].data2, rows[_i].data3);

	ck_assert_msg(op.data_src == rows[_i].data_src, "it is %#lx", op.data_src);
}

TEST(the_weight_and_addresses_are_taken_only_where_valid)
{
	const struct ibs_op op = decode(0, ZEN4, 3, MISS | CYCLES(0x7777ffff));

	ck_assert(op.weight == 0xffff && op.addr == LINEAR && op.phys == PHYSICAL);
	ck_assert_uint_eq(decode(0, ZEN4, 3, HIT | CYCLES(9)).weight, 0);
	ck_assert_uint_eq(decode(0, ZEN4, 3, 0x160082 | CYCLES(9)).weight, 0);
	ck_assert_uint_eq(decode(0, ZEN4, 3, 0x140081).addr, 0);
	ck_assert_uint_eq(decode(0, ZEN4, 3, 0x120081).phys, 0);
}

static const struct {
	const char *vendor;
	int family, model;
	unsigned int quirks;
} errata[] = {
	{ AMD, 0x17, 0x01 },
	{ HYGON, 0x18, 0x01 },
	{ AMD, 0x19, 0x00, MILAN },
	{ AMD, 0x19, 0x0f, MILAN },
	{ AMD, 0x19, 0x10 },
	{ AMD, 0x19, 0x1f },
	{ AMD, 0x19, 0x20, IBS_NO_HIT_STATE },
	{ AMD, 0x19, 0x5f, IBS_NO_HIT_STATE },
	{ AMD, 0x19, 0x60 },
	{ AMD, 0x1a, 0x02 },
};

TEST_EACH(errata_go_by_family_and_model, errata)
{
	machine_zen(errata[_i].vendor, errata[_i].family, errata[_i].model, 0);
	ck_assert_uint_eq(machine_plan("ibs", (struct event_settings){ 0 }).raw.quirks,
			  errata[_i].quirks);
	ck_assert_uint_eq(machine_plan("ibs-fetch", (struct event_settings){ 0 }).raw.quirks,
			  errata[_i].quirks);
}

static void start_record(union built *record, uint64_t addr, bool has_addr)
{
	build_start(record, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
	build_words(record, 1, 0x401000, PAIR(SCENE_PID, SCENE_PID), 99);
	if (has_addr)
		build_word(record, addr);
	build_words(record, 0, 4096, 2, PERF_CONTEXT_USER, 0x402000);
}

static struct event parse(const char *source, const union built *record)
{
	const struct plan plan = machine_plan(source, (struct event_settings){ 0 });
	const struct perf_event_attr attr =
		pf_attr(&plan.events[MEASURE_MEMORY], (struct pf_where){ 0, -1 }, 4096);
	struct event event;

	ck_assert_int_eq(record_parse(&(struct record_format){ &attr, MEASURE_MEMORY, plan.raw },
				      &record->header, &event),
			 1);
	return event;
}

/* As a kernel before 6.1 delivers it, with nothing decoded. It lasts until the next. */
static struct event old_op(uint64_t data2, uint64_t data3)
{
	static union built record;

	start_record(&record, 0, true);
	build_words(&record, PAIR(68, OLD), 0xe0100, 0x401000, 0, data2, data3, LINEAR, PHYSICAL,
		    0);
	build_words(&record, 0, 0x05080021, 0);
	return parse("ibs", &record);
}

TEST(a_record_from_an_old_kernel_is_completed_from_its_registers)
{
	struct sample sample;

	machine_zen(AMD, 0x17, 0x31, 0);
	sample = old_op(0x13, MISS | 0xc | CYCLES(612)).sample;
	ck_assert(sample.op == OP_LOAD && sample.level == LEVEL_DRAM);
	ck_assert(sample.addr == LINEAR && sample.phys == PHYSICAL && sample.latency == 612);
	ck_assert(sample.ip == 0x401000 && sample.depth == 2 && sample.period == 4096);
	ck_assert_int_eq(sample.flags, SAMPLE_SAID_REMOTE | SAMPLE_TLB_MISS);
	ck_assert_int_eq(old_op(0x13, 0x160080).sample.op, OP_OTHER);
	ck_assert_int_eq(old_op(0x13, 0x140081).sample.op, OP_OTHER);
	ck_assert_uint_eq(old_op(3, MISS | 0x4000 | CYCLES(900)).sample.latency, 0);
}

TEST(a_software_prefetch_stays_out_of_the_share_and_the_latency)
{
	union built record;

	machine_zen(AMD, 0x17, 0x31, 0);
	scene_start(WITH_IBS);
	scene_put(old_op(0x03, MISS | CYCLES(300)));
	scene_put(old_op(0x13, MISS | CYCLES(500)));
	scene_put(old_op(0x13, MISS | PREFETCH | CYCLES(9000)));
	/* A later kernel calls it a load. */
	start_record(&record, LINEAR, true);
	build_words(&record, PAIR(60, OLD), 0, 0, 0, 3, MISS | PREFETCH | CYCLES(9000), LINEAR,
		    PHYSICAL);
	build_words(&record, 9000, SOURCE_LOCAL_DRAM, PHYSICAL);
	scene_put(parse("ibs", &record));
	scene_close();
	scene_show(view_processes);
	assert_figure(0, COL_LOCAL, 1);
	assert_figure(0, COL_REMOTE, 1);
	assert_figure(0, COL_LATENCY_CYCLES, 400);
	assert_figure(0, COL_P99_CYCLES, 500);
}

TEST(short_raw_data_is_not_read_and_leaves_what_the_kernel_decoded)
{
	for (size_t size = 0; size < 60; size++) {
		AUTO_FREE char *raw = memset(xcalloc(1, size + 1), 0xff, size + 1);
		struct sample blank = { .data_src = 0x05080021 }, fetch = { 0 };
		struct sample decoded = { .data_src = SOURCE_LOCAL_DRAM,
					  .addr = 8,
					  .latency = 300 };

		ibs_read_op(0, raw + 1, size, &blank);
		ck_assert(blank.op == OP_OTHER && !blank.addr);
		ibs_read_op(0, raw + 1, size, &decoded);
		ck_assert(decoded.op == OP_LOAD && decoded.level == LEVEL_DRAM);
		ck_assert(decoded.addr == 8 && decoded.latency == 300);
		ibs_read_fetch(0, raw + 1, size, &fetch);
		ck_assert_int_eq(fetch.op, size < 28 ? OP_OTHER : OP_LOAD);
	}
}

/* Bits 63:48 of IbsFetchCtl. */
enum { DONE = 0x4, IC_MISS = 0x8, PLACED = 0x10, WALK = 0x100, L2_MISS = 0x400, L3_MISS = 0x2000 };

static const struct {
	int model;
	uint32_t caps;
	uint64_t bits;
	enum level level; /* Unknown for no memory sample. */
} fetches[] = {
	{ 0x11, ZEN4, DONE | PLACED },
	{ 0x11, ZEN4, IC_MISS | L2_MISS | L3_MISS },
	{ 0x11, ZEN4, DONE | IC_MISS, LEVEL_L2 },
	{ 0x11, ZEN4, DONE | PLACED | IC_MISS | L2_MISS, LEVEL_L3 },
	{ 0x11, ZEN4, DONE | PLACED | IC_MISS | L2_MISS | L3_MISS | WALK, LEVEL_BEYOND },
	{ 0x21, OLD, DONE | PLACED | IC_MISS | L2_MISS, LEVEL_BEYOND },
	{ 0x21, OLD, DONE | PLACED | IC_MISS | L3_MISS, LEVEL_L2 },
	/* Erratum 1238. */
	{ 0x01, OLD, DONE | PLACED | IC_MISS },
	{ 0x01, OLD, DONE | PLACED | L2_MISS, LEVEL_BEYOND },
};

TEST_EACH(a_fetch_that_missed_is_a_load_of_its_code, fetches)
{
	const __auto_type fetch = &fetches[_i];
	union built record;
	struct sample sample;

	machine_zen(AMD, 0x19, fetch->model, 0);
	start_record(&record, 0, false);
	build_words(&record, PAIR(36, fetch->caps), (fetch->bits | 3) << 48 | CYCLES(444), LINEAR,
		    PHYSICAL, 0);
	sample = parse("ibs-fetch", &record).sample;
	ck_assert_int_eq(sample.level, fetch->level);
	ck_assert_int_eq(sample.op, fetch->level ? OP_LOAD : OP_OTHER);
	if (!fetch->level)
		return;
	ck_assert(sample.ip == LINEAR && sample.addr == LINEAR && sample.latency == 444);
	ck_assert_uint_eq(sample.phys, fetch->bits & PLACED ? PHYSICAL : 0);
	ck_assert_int_eq(sample.flags, fetch->bits & WALK ? SAMPLE_TLB_MISS : 0);
}
