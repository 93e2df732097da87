#include "common/export/print.h"
#include "common/views/views.h"
#include "test/unit/scene.h"

#include <locale.h>

static const struct {
	const char *name, *csv, *folded, *label;
} names[] = {
	{ "a) b", "a) b", "a)_b", "a) b" },
	{ "%s%n", "%s%n", "%s%n", "%s%n" },
	{ "=1+1", "'=1+1", "=1+1", "=1+1" },
	{ " @x", "' @x", "_@x", " @x" },
	{ "-1;+2 3", "'-1;+2 3", "-1:+2_3", "-1;+2 3" },
	{ "q\",\\", "q\"\",\\", "q\",\\", "q\\\",\\\\" },
	{ "a\r\nb", "a\\x0d\\nb", "a\\x0d\\nb", "a\\\\x0d\\\\nb" },
	{ "\033[2J", "\\x1b[2J", "\\x1b[2J", "\\\\x1b[2J" },
	{ "数\xe6", "数\\xe6", "数\\xe6", "数\\\\xe6" },
	{ "数据库", "数据库", "数据库", "数据库" },
};

/* Lasts until the next. */
static struct membuf buffer;

static FILE *capture(void)
{
	free(buffer.text);
	return membuf_open(&buffer);
}

static const char *csv(const struct view *view)
{
	const struct table *table = scene_show(*view);
	FILE *out = capture();

	print_csv_header(out, table);
	print_csv(out, table);
	return membuf_close(&buffer);
}

static const char *folded(enum weight weight)
{
	print_folded(capture(), scene_show(view_callchains), weight);
	return membuf_close(&buffer);
}

static const char *exposition(const struct view *view, size_t top)
{
	print_prometheus(capture(), scene_show(*view, .focus.grouping = GROUP_COMM), top, NULL);
	return membuf_close(&buffer);
}

#define assert_lacks(text, part) ck_assert_ptr_null(strstr(text, part))

TEST_EACH(any_name_is_whole_and_inert_in_each_format, names)
{
	char wanted[128];

	ck_assert(setlocale(LC_CTYPE, "C.UTF-8"));
	scene_start(WITH_IBS);
	scene_name(SCENE_PID, names[_i].name);
	scene_map_code(0x1000, 0x2000, names[_i].name);
	scene_loads(2, .node = 1, .ip = 0x1100, .chain = CHAIN(0x1100));
	scene_close();

	snprintf(wanted, sizeof(wanted), ",ibs,processes,1.000,100,\"%s\",", names[_i].csv);
	assert_has(csv(&view_processes), wanted);
	snprintf(wanted, sizeof(wanted), "%s;%s 2\n", names[_i].folded, names[_i].folded);
	ck_assert_str_eq(folded(WEIGHT_DEFAULT), wanted);
	snprintf(wanted, sizeof(wanted),
		 "\nnumatop_process_remote_ratio{source=\"ibs\",pid=\"100\",comm=\"%s\"} 1\n",
		 names[_i].label);
	assert_has(exposition(&view_processes, 1), wanted);
}

TEST(csv_leaves_empty_what_was_not_measured)
{
	scene_start_on(WITH_IBS, (struct scene_node[]){ { 3, "0-1" }, { 0 } });
	scene_loads(4, .node = 3, .latency = 200);
	((struct snapshot *)scene_close())->wall_ns = 0;
	ck_assert_str_eq(csv(&view_matrix),
			 "time,source,view,interval_s,cpu_node,mem_node,access_pct,samples,"
			 "latency_ns,probe_ns,distance,local,remote,remote_pct,latency_cycles,"
			 "estimated,stall_pct,remote_stall_pct,unplaced,remote_low_pct,"
			 "remote_high_pct,stall_low_pct,stall_high_pct,remote_stall_low_pct,"
			 "remote_stall_high_pct\r\n"
			 ",ibs,matrix,1.000,3,3,100.00,4,,,,4,0,0.00,200.0,,,,0,0.00,0.00,,,,\r\n");
	assert_has(csv(&view_processes), ",false,rma lma rma_per_lma");
}

TEST(no_csv_header_repeats_a_key)
{
	for (const struct view *const *view = view_list(); *view; view++) {
		char field[64], *rest;

		print_csv_header(capture(),
				 &(struct table){ .query.view = *view, .slots = (*view)->slots });
		rest = membuf_close(&buffer);
		for (const char *key = strsep(&rest, ","); rest; key = strsep(&rest, ",")) {
			snprintf(field, sizeof(field), ",%s,", key);
			assert_lacks(rest, field);
		}
	}
}

static void start_chains(void)
{
	scene_name(SCENE_PID, "p");
	scene_map_code(0x1000, 0x2000, "/hot");
	scene_map_code(0xa000, 0xf000, "/callers");
}

TEST(folded_chains_start_at_the_root_and_count_once)
{
	scene_start(WITH_IBS);
	start_chains();
	scene_loads(5, .ip = 0x1100, .chain = CHAIN(0x1100, 0xa001), .latency = 100);
	scene_loads(3, .ip = 0x1100, .chain = CHAIN(0x1100, 0xa001, 0xc001), .node = 1,
		    .latency = 400);
	scene_loads(9, .ip = 0x1100, .chain = CHAIN(0x1100, 0xb001), .level = LEVEL_L1,
		    .latency = 4);
	scene_close();
	ck_assert_str_eq(folded(WEIGHT_DEFAULT), "p;0xc000;0xa000;[hot] 3\n");
	ck_assert_str_eq(folded(WEIGHT_LOCAL), "p;0xa000;[hot] 5\n");
	ck_assert_str_eq(folded(WEIGHT_ALL), "p;0xa000;[hot] 5\np;0xc000;0xa000;[hot] 3\n");
	ck_assert_str_eq(folded(WEIGHT_LATENCY),
			 "p;0xa000;[hot] 500\np;0xc000;0xa000;[hot] 1200\n");
}

TEST(folded_on_one_node_has_all_samples_by_their_periods)
{
	scene_start_on(WITH_IBS, (struct scene_node[]){ { 0, "0-1" }, { 0 } });
	start_chains();
	scene_loads(10, .ip = 0x1100, .chain = CHAIN(0x1100, 0xa001), .period = 3000);
	scene_loads(10, .ip = 0x1100, .chain = CHAIN(0x1100, 0xb001), .period = 1000);
	scene_close();
	ck_assert_str_eq(folded(WEIGHT_DEFAULT), "p;0xa000;[hot] 15\np;0xb000;[hot] 5\n");
	ck_assert_str_eq(folded(WEIGHT_REMOTE), "");
}

TEST(rows_past_the_cap_are_summed_with_their_periods)
{
	const char *text;

	scene_start(WITH_IBS);
	scene_name(1, "a");
	scene_name(2, "b");
	scene_name(3, "c");
	scene_loads(50, .pid = 1);
	scene_loads(3, .pid = 2);
	scene_loads(1, .pid = 3, .node = 1, .period = 9000);
	scene_close();
	text = exposition(&view_processes, 1);
	assert_has(text,
		   "# HELP numatop_process_remote_ratio Remote as a share of local plus remote.\n"
		   "# TYPE numatop_process_remote_ratio gauge\n"
		   "numatop_process_remote_ratio{source=\"ibs\",pid=\"1\",comm=\"a\"} 0\n"
		   "numatop_process_remote_ratio{source=\"ibs\",pid=\"[other]\",comm=\"[other]\"}"
		   " 0.75\n#");
	assert_lacks(text, "latency");
	assert_lacks(text, "fills");
	assert_lacks(exposition(&view_processes, 3), "[other]");
	assert_lacks(exposition(&view_nodes, 1), "[other]");
}

TEST(rows_with_the_same_labels_are_one_series)
{
	scene_start(WITH_IBS);
	scene_name(1, "a\n");
	scene_loads(1, .pid = 1);
	scene_fork(7, 1);
	scene_loads(2, .pid = 7);
	scene_fork(7, 1);
	scene_loads(3, .pid = 7);
	scene_name(2, "a\\n");
	scene_loads(4, .pid = 2);
	scene_close();
	assert_has(exposition(&view_processes, 9),
		   "_memory_samples{source=\"ibs\",pid=\"7\",comm=\"a\\\\n\"} 5\n");
	ck_assert_uint_eq(scene_rows(), 4);
	assert_has(exposition(&view_groups, 9),
		   "gauge\nnumatop_group_memory_samples{source=\"ibs\",group=\"a\\\\n\"} 10\n#");
	ck_assert_uint_eq(scene_rows(), 2);
}

TEST(metrics_are_in_base_units)
{
	struct cpu_report report = scene_report(0);
	const char *text;

	scene_start(WITH_COUNTERS);
	scene_loads(1, .latency = 500);
	scene_samples(3, .measure = MEASURE_RMA);
	report.clock_hz = 2e9;
	scene_event(EVENT_CPU, .cpu = 0, .report = report);
	((struct snapshot *)scene_close())->seconds = 2;
	text = exposition(&view_nodes, 1);
	assert_has(text,
		   "\nnumatop_node_load_latency_seconds{source=\"ibs\",node=\"0\"} 2.5e-07\n");
	assert_has(text,
		   "\nnumatop_node_remote_fills_per_second{source=\"ibs\",node=\"0\"} 1500\n");
	assert_has(text,
		   "\nnumatop_node_memory_size_bytes{source=\"ibs\",node=\"1\"} 1073741824\n");
}

TEST(a_snapshot_needs_neither_nodes_nor_a_time)
{
	struct snapshot *snapshot;

	scene_start_on(WITH_IBS, (struct scene_node[]){ { 0 } });
	start_chains();
	scene_loads(2, .ip = 0x1100, .chain = CHAIN(0x1100), .flags = SAMPLE_SAID_REMOTE);
	snapshot = (struct snapshot *)scene_close();
	snapshot->wall_ns = 0;
	ck_assert_str_eq(folded(WEIGHT_DEFAULT), "p;[hot] 2\n");
	ck_assert_str_eq(exposition(&view_nodes, 1), "");
	assert_has(csv(&view_processes), "\r\n,ibs,processes,");

	print_prometheus_heading(capture(), snapshot, &(struct sample_counts){ .lost = 12345678 });
	membuf_close(&buffer);
	assert_has(buffer.text, " counter\nnumatop_lost_records_total{source=\"ibs\"} 12345678\n");
	assert_lacks(buffer.text, "timestamp");
}
