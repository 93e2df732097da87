/* Cache lines that are written by one thread and used by another: a row for each user of each. */
#include "common/lookup/lookups.h"
#include "common/table/object_names.h"
#include "common/views/views.h"

/* With fewer samples than this a thread is no evidence. */
#define FEWEST_SAMPLES 3
#define MOST_LINES 256
/* Of one line. Telling false from true compares each pair. */
#define MOST_USERS 256

/* One line's cells are adjacent, once these are sorted. */
struct contact {
	uint64_t line;
	const struct cell *cell;
};

/* One thread on one node. Each mask has a bit for each offset in the line. */
struct user {
	uint32_t thread;
	uint16_t place;
	uint64_t used, written, samples, writes;
};

enum { FALSELY = 1, TRULY = 2 };

struct line {
	const struct contact *first, *end;
	uint64_t samples;
	int kinds;
	bool crosses; /* From one node to another. */
};

static const struct touch *touch_of(const struct table *table, const struct cell *cell)
{
	return &table->snapshot->touches.items[cell->key.touch - 1];
}

/* A physical address finds lines that several processes share, too. */
static uint64_t line_of(const struct table *table, const struct cell *cell)
{
	const struct touch *touch = touch_of(table, cell);

	return touch->phys ? touch->phys / CACHE_LINE_BYTES
			   : hash_mix(cell_process(table->snapshot, cell)->serial << 32,
				      touch->address / CACHE_LINE_BYTES);
}

static bool writes(const struct cell *cell)
{
	return cell->key.op == OP_STORE || cell->key.flags & SAMPLE_MODIFIES;
}

static bool is_remote_hitm(const struct cell *cell)
{
	return cell->key.flags & SAMPLE_HITM && cell->key.level == LEVEL_REMOTE_CACHE;
}

static int compare_contacts(const void *left, const void *right)
{
	const struct contact *a = left, *b = right;

	if (a->line != b->line)
		return COMPARE(a->line, b->line);
	if (a->cell->key.thread != b->cell->key.thread)
		return COMPARE(a->cell->key.thread, b->cell->key.thread);
	return COMPARE(a->cell->key.place, b->cell->key.place);
}

static size_t find_users(const struct table *table, const struct line *line, struct user *users)
{
	struct user user = { 0 };
	size_t count = 0;

	for (const struct contact *at = line->first; at < line->end && count < MOST_USERS; at++) {
		const struct cell *cell = at->cell;
		const uint64_t offset = UINT64_C(1)
					<< touch_of(table, cell)->address % CACHE_LINE_BYTES;

		user = (struct user){
			cell->key.thread,	    cell->key.place,
			user.used | offset,	    user.written | (writes(cell) ? offset : 0),
			user.samples + cell->count, user.writes + (writes(cell) ? cell->count : 0)
		};
		if (at + 1 < line->end && compare_contacts(at, at + 1) == 0)
			continue;
		if (user.samples >= FEWEST_SAMPLES && user.place != CELL_NO_NODE)
			users[count++] = user;
		user = (struct user){ 0 };
	}
	return count;
}

/* Sharing is true where a thread uses a byte that another writes, and false where it uses none. */
static int kinds_of(const struct table *table, const struct line *line, bool across)
{
	struct user users[MOST_USERS];
	const size_t count = find_users(table, line, users);
	int kinds = 0;

	for (const struct user *writer = users; writer < users + count; writer++)
		for (const struct user *other = users; other < users + count; other++)
			if (writer->writes >= FEWEST_SAMPLES &&
			    (other->place != writer->place) == across &&
			    other->thread != writer->thread)
				kinds |= writer->written & other->used ||
							 other->written & writer->used
						 ? TRULY
						 : FALSELY;
	return kinds;
}

/* The hardware can tell of a line whose writer was never sampled, as with PEBS. */
static bool judge(const struct table *table, struct line *line)
{
	bool wanted = false, hitm = false;

	for (const struct contact *at = line->first; at < line->end; at++) {
		line->samples += at->cell->count;
		hitm |= at->cell->key.flags & SAMPLE_HITM;
		line->crosses |= is_remote_hitm(at->cell);
		wanted |= table_wants_cell(table, at->cell);
	}
	if (!wanted || (!hitm && line->samples < FEWEST_SAMPLES))
		return false;
	line->kinds = kinds_of(table, line, true);
	line->crosses |= line->kinds;
	if (!line->kinds)
		line->kinds = kinds_of(table, line, false);
	return line->kinds || hitm;
}

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = left, *b = right;

	if (a->crosses != b->crosses)
		return COMPARE(b->crosses, a->crosses);
	return a->samples != b->samples ? COMPARE(b->samples, a->samples)
					: COMPARE(a->first, b->first);
}

static struct field_row field_at(const struct table *table, const struct row *row,
				 const struct frame *code)
{
	const struct answer *answer =
		code->area < AREA_FIRST
			? NULL
			: site_ask(table, ABOUT_FIELD, row->process,
				   &table->snapshot->areas.items[code->area], code->address);

	return answer && answer->fields.count ? (struct field_row){ answer->fields.items->type,
								    answer->fields.items->name }
					      : (struct field_row){ 0 };
}

static void add_cell(struct table *table, const struct line *line, const struct cell *cell,
		     struct sites *sites)
{
	static const char *const kinds[] = { NULL, [FALSELY] = "false", [TRULY] = "true",
					     [FALSELY | TRULY] = "both" };
	const struct snapshot *snapshot = table->snapshot;
	const struct touch *touch = touch_of(table, cell);
	const struct snap_task *thread = &snapshot->threads.items[cell->key.thread];
	struct sharing_row *sharing;
	struct row *row;

	sites_of_frame(sites, table, cell_process(table->snapshot, cell), &touch->code);
	row = table_row(table,
			hash_mix(hash_mix(hash_mix(thread->serial << 16 | cell->key.place, 0),
					  touch->address),
				 sites->list.items[0].line));
	sharing = row->payload;
	if (!row->process) {
		const struct data_object *object =
			touch->use ? object_of_use(table->scratch, cell, touch->use) : NULL;

		site_label_by_address(sites->list.items, table);
		row->process = cell_process(table->snapshot, cell);
		row->thread = thread;
		row->area = &snapshot->areas.items[cell->key.area];
		row->node = cell->key.place == CELL_NO_NODE ? NO_NODE : cell->key.place;
		row->start = touch->address & -(uint64_t)CACHE_LINE_BYTES;
		row->end = row->start + CACHE_LINE_BYTES;
		row->label = kinds[line->kinds];
		row->site = sites->list.items[0].site;
		sharing->field = field_at(table, row, &touch->code);
		sharing->crosses = line->crosses;
		if (object && object->kind) {
			row->object_label = object->label;
			row->object_is_estimate = object->estimated;
		}
		sharing->offset = (double)(touch->address - row->start);
		if (row->area->mapping.file)
			row->hits = arena_copy(table->text, &(struct hit){ touch->address, 1 },
					       sizeof(struct hit));
	}
	sharing->writes += writes(cell) ? (double)cell->count : 0;
	sharing->hitm += cell->key.flags & SAMPLE_HITM ? (double)cell->count : 0;
	tally_add(&row->tally, snapshot, cell);
	tally_add(&table->total.tally, snapshot, cell);
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	const struct sharing_row *x = a->payload, *y = b->payload;

	return x->offset != y->offset ? COMPARE(x->offset, y->offset)
				      : COMPARE(b->tally.samples, a->tally.samples);
}

static void add_line(struct table *table, const struct line *line)
{
	const size_t first = table->all.count;
	struct sites sites = { 0 };

	for (const struct contact *at = line->first; at < line->end; at++)
		add_cell(table, line, at->cell, &sites);
	qsort(table->all.items + first, table->all.count - first, sizeof(struct row), compare_rows);
	intmap_clear(&table->index, NULL);
	vec_free(&sites.list);
}

static void fill(struct table *table)
{
	VEC(struct contact) contacts = { 0 };
	VEC(struct line) lines = { 0 };
	struct object_names names;

	object_names_init(&names, table);
	table->scratch = &names;
	vec_each(cell, &table->snapshot->cells[BY_TOUCH])
		vec_add(&contacts, (struct contact){ line_of(table, cell), cell });
	vec_sort(&contacts, compare_contacts);
	for (size_t first = 0, end = 0; first < contacts.count; first = end) {
		struct line line;

		while (end < contacts.count &&
		       contacts.items[end].line == contacts.items[first].line)
			end++;
		line = (struct line){ &contacts.items[first], &contacts.items[end] };
		if (judge(table, &line))
			vec_add(&lines, line);
	}
	vec_sort(&lines, compare_lines);
	for (size_t i = 0; i < MIN(lines.count, MOST_LINES); i++)
		add_line(table, &lines.items[i]);
	if (*table->snapshot->origin.filter)
		table->notice =
			arena_printf(table->text, "Only %s are sampled, so lines can be missed.",
				     table->snapshot->origin.filter);
	object_names_free(&names);
	vec_free(&lines);
	vec_free(&contacts);
}

static void describe(const struct table *table, FILE *out)
{
	bool within = false;

	vec_each(row, &table->all)
		within |= ((const struct sharing_row *)row->payload)->crosses == 0;
	fprintf(out, "Cache lines written on one node and used on another%s (",
		within ? ", or on the same" : "");
	describe_subject(table, out);
}

/* clang-format off */
const struct view view_sharing = {
	.name = "sharing",
	.slots = (const struct slot[]){
		{ COL_PID, RANK_USUAL }, SLOT_OF_GROUP(RANK_EXTRA),
		{ COL_ADDR, .title = "LINE" }, { COL_SHARING }, { COL_OFFSET },
		{ COL_TID }, { COL_COMM, RANK_EXTRA }, { COL_CPU_NODE, .title = "NODE" },
		{ COL_SAMPLES }, { COL_WRITES }, { COL_HITM, RANK_USUAL }, { COL_SOURCE },
		{ COL_FUNCTION, RANK_MAIN }, { COL_VARIABLE, RANK_USUAL }, { COL_FILE, RANK_DATA },
		{ COL_LINE, RANK_DATA }, { COL_MODULE, RANK_DATA }, { COL_REMOTE_PCT, RANK_DATA },
		SLOTS_OF_SUMS, SLOTS_OF_STALLS(RANK_DATA), { COL_LINE_CROSSES, RANK_USUAL, .added = true },
		{ COL_OBJECT, RANK_MAIN, .added = true, .if_objects = true },
		{ COL_FIELD, RANK_MAIN, .added = true }, { 0 } },
	.footnote = COLUMNS(COL_OBJECT, COL_VARIABLE, COL_FUNCTION, COL_FILE),
	.identity = COLUMNS(COL_VARIABLE, COL_OFFSET, COL_FUNCTION, COL_SOURCE),
	.needs = { .events.every_level = true, .depth = DEPTH_TOUCHES, .lookups = true },
	.payload_size = sizeof(struct sharing_row),
	.fill = fill,
	.describe = describe,
	.if_empty = "No line was seen to be shared. The A key accumulates more samples.",
};
/* clang-format on */
