#include "common/table/sites.h"

#include "common/lookup/lookups.h"

#include <inttypes.h>

/* Of a table's samples: a row with fewer is not worth a hint. */
#define NOTABLE_SHARE 0.01

const enum column_id site_footnote[] = { COL_FILE, COL_INLINED_IN, COL_MODULE, COL_NONE };

const struct answer *site_ask(const struct table *table, enum subject subject,
			      const struct snap_task *process, const struct snap_area *area,
			      uint64_t address)
{
	if (!table->inputs.lookups)
		return NULL;
	return lookups_ask(table->inputs.lookups, hash_mix(area->serial << 32, address),
			   &(struct question){ subject, process->id, 0, address, area->mapping });
}

static void add_site(struct sites *sites, const struct table *table, const struct frame *frame,
		     struct site site)
{
	const struct mapping *mapping = &table->snapshot->areas.items[frame->area].mapping;
	const uint64_t function = hash_text(hash_text(0, site.module), site.function ?: site.label);
	const uint64_t line =
		site.file ? hash_mix(hash_text(function, site.file), (uint64_t)site.line)
			  : function;

	vec_add(&sites->list,
		(struct named_site){
			site, function, site.function ? line : hash_mix(line, frame->address),
			frame->address, frame->address - mapping->start + mapping->offset });
}

static void add_frame(struct sites *sites, const struct table *table,
		      const struct snap_task *process, const struct frame *frame)
{
	const struct snap_area *area = &table->snapshot->areas.items[frame->area];
	struct question question = { ABOUT_CODE, process->id, .address = frame->address };
	const char *module = *area->mapping.name ? area->mapping.name : "[anon]";
	const bool asks =
		table->inputs.lookups && frame->area != AREA_UNKNOWN && frame->area != AREA_GUEST;
	struct site unnamed = { .label = module, .module = module };
	const struct answer *answer = NULL;

	if (frame->area >= AREA_FIRST)
		question.mapping = area->mapping;
	if (asks)
		answer = lookups_ask(table->inputs.lookups,
				     hash_mix(area->serial << 32, frame->address), &question);
	unnamed.start = answer ? answer->function_start : 0;
	if (!answer || unnamed.start || !answer->lines.count) {
		if (asks && !answer)
			unnamed.label = "(resolving)";
		else if (unnamed.start)
			unnamed.label = arena_printf(table->text, "[%s+0x%" PRIx64 "]",
						     basename(module), unnamed.start);
		else if (*module == '/')
			unnamed.label = arena_printf(table->text, "[%s]", basename(module));
		add_site(sites, table, frame, unnamed);
		return;
	}
	vec_each(line, &answer->lines) {
		const struct source_line *holder = vec_last(&answer->lines);

		add_site(sites, table, frame,
			 (struct site){ .function = line->function,
					.label = line->function ?: module,
					.file = line->file,
					.line = line->line,
					.module = module,
					.inlined_in = line == holder ? NULL : holder->function });
	}
}

void sites_of_cell(struct sites *sites, const struct table *table, const struct cell *cell,
		   size_t frames)
{
	const struct snapshot *snapshot = table->snapshot;
	const struct stack *stack = &snapshot->stacks.items[cell->key.stack];

	sites->list.count = 0;
	for (size_t i = 0; i < MIN(stack->depth, frames); i++)
		add_frame(sites, table, cell_process(table->snapshot, cell),
			  &snapshot->frames.items[stack->first + i]);
	if (!sites->list.count)
		add_site(sites, table, &(struct frame){ 0 },
			 (struct site){ .label = "[other]", .module = "[unknown]" });
}

void sites_of_frame(struct sites *sites, const struct table *table, const struct snap_task *process,
		    const struct frame *frame)
{
	sites->list.count = 0;
	add_frame(sites, table, process, frame);
}

uint64_t sites_key(const struct table *table, const struct cell *cell)
{
	return cell_process(table->snapshot, cell)->serial << 32 | cell->key.stack;
}

void site_label_by_address(struct named_site *named, const struct table *table)
{
	if (!named->site.function && named->address)
		named->site.label = arena_printf(table->text, "0x%" PRIx64, named->address);
}

static const char *explain_runtime(const struct table *table, const struct row *row)
{
	const char *name = row->process->name;
	const bool generated = !row->site.function && *row->site.module != '/' &&
			       strncmp(row->site.module, "[anon", 5) == 0;

	if (generated && strcmp(name, "java") == 0)
		return arena_printf(table->text,
				    "To name Java's code, run: jcmd %d Compiler.perfmap",
				    row->process->id);
	if (generated && strncmp(name, "node", 4) == 0)
		return "To name JavaScript's code, start node with --perf-basic-prof.";
	if (table->query.view->shape == SHAPE_TREE && strncmp(name, "python", 6) == 0)
		return "To see Python's own functions, start it with -X perf (from 3.12).";
	return NULL;
}

void sites_explain_runtimes(struct table *table)
{
	const char *hint = NULL;

	if (table->snapshot->origin.recorded)
		return;
	vec_each(row, &table->all) {
		if (row->site.function && strncmp(row->site.function, "py::", 4) == 0)
			return;
		if (!hint && row->tally.memory > NOTABLE_SHARE * table->total.tally.memory)
			hint = explain_runtime(table, row);
	}
	if (hint)
		table_add_notice(table, hint);
}
