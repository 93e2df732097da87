#include "common/export/print.h"
#include "common/util/text.h"
#include "common/views/views.h"
#include "test/unit/scene.h"

#include <json.h>
#include <locale.h>
#include <wchar.h>

static void print_piped(FILE *out, const struct table *table)
{
	print_text(out, table, false);
}

#define REPLACEMENT "\xef\xbf\xbd"

static const struct {
	const char *name, *shown, *in_json;
} names[] = {
	{ "a) b" },
	{ "%s%n" },
	{ "=1+1" },
	{ "\"q\\" },
	{ "数据库" },
	{ "e\xcc\x81\xf0\x9f\x98\x80" },
	{ "two\nlines\t", "two\\nlines\\t" },
	{ "\033[2J\a\x7f", "\\x1b[2J\\x07\\x7f" },
	{ "\xc2\x9b"
	  "2J",
	  "\\xc2\\x9b2J" },
	{ "a\u202ez\u202c", "a\\xe2\\x80\\xaez\\xe2\\x80\\xac" },
	{ "数\xe6", "数\\xe6", "数" REPLACEMENT },
	{ "\xc0\xaf", "\\xc0\\xaf", REPLACEMENT REPLACEMENT },
	{ "\xed\xa0\x80", "\\xed\\xa0\\x80", REPLACEMENT REPLACEMENT REPLACEMENT },
};

static char *printed(void (*print)(FILE *, const struct table *), const struct view *view)
{
	struct membuf buffer;

	print(membuf_open(&buffer), scene_show(*view));
	return membuf_close(&buffer);
}

static void start_with(const char *name)
{
	scene_start(WITH_IBS);
	scene_name(1, name);
	scene_name(4194303, "plain");
	scene_loads(1, .pid = 1, .latency = 300);
	scene_loads(3, .pid = 4194303, .node = 1, .period = 123456789012);
	scene_close();
}

/* By the C library: -1 if the line is not valid, or not printable. */
static int columns_of(const char *line)
{
	wchar_t wide[8192];
	const size_t length = mbstowcs(wide, line, ARRAY_SIZE(wide));

	return length < ARRAY_SIZE(wide) ? wcswidth(wide, length) : -1;
}

static void assert_table_is_aligned(char *text)
{
	int lines = 0, width = 0;

	ck_assert_int_gt(columns_of(strtok_r(text, "\n", &text)), 0);
	for (const char *line; (line = strtok_r(NULL, "\n", &text)); lines++) {
		width = width ?: columns_of(line);
		ck_assert_msg(width > 0 && columns_of(line) == width, "out of line: %s", line);
	}
	ck_assert_int_eq(lines, 3);
}

TEST_EACH(any_name_is_whole_inert_and_aligned, names)
{
	start_with(names[_i].name);
	for (int dump = 0; dump <= 1; dump++) {
		AUTO_FREE char *text = printed(dump ? print_dump : print_piped, &view_processes);

		assert_has(text, names[_i].shown ?: names[_i].name);
		assert_table_is_aligned(text);
	}
}

TEST_EACH(a_name_in_the_summary_is_inert, names)
{
	AUTO_FREE char *summary = NULL;

	scene_start(WITH_IBS);
	scene_name(SCENE_PID, names[_i].name);
	scene_loads(1, .node = 0);
	scene_close();
	summary = table_summary(scene_show(view_threads));
	assert_has(summary, names[_i].shown ?: names[_i].name);
	ck_assert_int_gt(columns_of(summary), 0);
}

static json_object *parse_line(char *line)
{
	json_tokener *tokener = json_tokener_new();
	json_object *root;

	ck_assert_str_eq(strchr(line, '\n'), "\n");
	*strchr(line, '\n') = 0;
	ck_assert_int_gt(columns_of(line), 0);
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
	root = json_tokener_parse_ex(tokener, line, -1);
	json_tokener_free(tokener);
	ck_assert_msg(root, "not JSON: %s", line);
	return root;
}

static json_object *member(json_object *root, const char *pointer)
{
	json_object *found = NULL;

	ck_assert_msg(json_pointer_get(root, pointer, &found) == 0, "no %s", pointer);
	return found;
}

#define assert_json_text(root, pointer, wanted) \
	ck_assert_pstr_eq(json_object_get_string(member(root, pointer)), wanted)
#define assert_json_number(root, pointer, wanted) \
	assert_near(json_object_get_double(member(root, pointer)), wanted)

TEST_EACH(any_name_survives_json, names)
{
	AUTO_FREE char *line = NULL;
	json_object *root;

	start_with(names[_i].name);
	line = printed(print_json, &view_processes);
	root = parse_line(line);
	assert_json_text(root, "/rows/0/comm", names[_i].in_json ?: names[_i].name);
	json_object_put(root);
}

TEST(json_has_the_documented_keys_and_null_for_the_unmeasured)
{
	AUTO_FREE char *line = NULL;
	json_object *root;

	start_with("first");
	line = printed(print_json, &view_processes);
	root = parse_line(line);
	assert_json_number(root, "/schema", 1);
	assert_json_text(root, "/time", "2027-01-05T10:00:02.000Z");
	assert_json_number(root, "/interval_s", 1);
	assert_json_text(root, "/source", "ibs");
	assert_json_text(root, "/view", "processes");
	assert_json_number(root, "/samples/total", 4);
	assert_json_number(root, "/samples/memory", 4);
	assert_json_text(root, "/samples/unresolved", "0");
	assert_json_text(root, "/samples/lost", "0");
	assert_json_number(root, "/rows/0/latency_cycles", 300);
	assert_json_text(root, "/rows/1/pid", "4194303");
	assert_json_text(root, "/rows/1/local", "0");
	assert_json_text(root, "/rows/1/remote", "3");
	assert_json_number(root, "/rows/1/remote_pct", 100);
	assert_json_text(root, "/rows/1/rma", "370370367036");
	assert_json_text(root, "/rows/1/estimated/0", "rma");
	assert_json_text(root, "/rows/1/latency_ns", NULL);
	assert_json_text(root, "/rows/1/cpi", NULL);
	json_object_put(root);
}

TEST(json_gives_addresses_as_text_and_sizes_in_bytes)
{
	AUTO_FREE char *areas = NULL;
	AUTO_FREE char *nodes = NULL;

	scene_start_on(WITH_TIMER, (struct scene_node[]){ { 0, "0-3,8" }, { 2, "" }, { 0 } });
	scene_map(0x7fab00000000, 0x7fac80000000, "/a");
	scene_loads(1, .addr = 0x7fab00000000);
	scene_close();
	areas = printed(print_json, &view_areas);
	assert_has(areas, "\"start\":\"0x7fab00000000\",\"size\":6442450944,");
	nodes = printed(print_json, &view_nodes);
	assert_has(nodes, "\"node\":0,\"cpus\":\"0-3,8\"");
	assert_has(nodes, "\"node\":2,\"cpus\":\"\"");
	assert_has(nodes, "\"mem_total\":1073741824,");
}

TEST(the_dump_keeps_its_words_apart_and_in_order)
{
	static const char *const titles[] = { "PID",	 "PROC", "RMA(K)", "LMA(K)",
					      "RMA/LMA", "CPI",	 "*CPU%%" };
	static const char *const last[] = { "4194303", "plain", "~370370367.0", "~0.0", "~inf",
					    "-",       "-" };
	AUTO_FREE char *text = NULL;
	char *rest, *header, *row;

	start_with("first");
	text = printed(print_dump, &view_processes);
	assert_has(text, "\n*** Monitoring ");
	strtok_r(text, "\n", &rest);
	header = strtok_r(NULL, "\n", &rest);
	strtok_r(NULL, "\n", &rest);
	row = strtok_r(NULL, "\n", &rest);
	for (size_t i = 0; i < ARRAY_SIZE(titles); i++) {
		ck_assert_str_eq(strtok_r(header, " ", &header), titles[i]);
		ck_assert_str_eq(strtok_r(row, " ", &row), last[i]);
	}
}

TEST(text_is_cut_between_characters)
{
	ck_assert_int_eq(text_width("a数据"), 5);
	ck_assert_uint_eq(text_fit("a数据", 4), 4);
	ck_assert_uint_eq(text_fit("e\xcc\x81x", 1), 3);
	ck_assert_str_eq(text_tail("数据z", 4), "据z");
	ck_assert_str_eq(text_tail("abc", 0), "");
}

TEST(an_ascii_terminal_gets_only_ascii)
{
	AUTO_FREE char *text = NULL;

	setlocale(LC_CTYPE, "C");
	text = text_escape("a数");
	setlocale(LC_CTYPE, "C.UTF-8");
	ck_assert_str_eq(text, "a\\xe6\\x95\\xb0");
}
