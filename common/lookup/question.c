#include "common/lookup/question.h"

#include "common/lookup/archive.h"
#include "common/sys/nodes.h"

#include <math.h>

#define MOST_MEMBERS 1024
/* About a tenth of a millisecond; and 16 GiB page by page, which takes a few tenths of a second. */
#define PLACEMENT_PAGES 4096
#define RUNS_PAGES (UINT64_C(1) << 22)
/* Its page tables are walked in some milliseconds. */
#define SMALL_PROCESS_BYTES (UINT64_C(1) << 30)

static void find_lines(struct symbols *symbols, const struct location *location,
		       struct answer *answer)
{
	struct source_line lines[DEEPEST_INLINING];
	const size_t count = symbols_code(symbols, location, lines, ARRAY_SIZE(lines));

	for (size_t i = 0; i < count; i++)
		vec_add(&answer->lines,
			(struct source_line){ xstrdup(lines[i].function), xstrdup(lines[i].file),
					      lines[i].line });
	if (!count)
		answer->function_start = symbols_function_start(symbols, location);
}

static void find_fields(const struct lookup_state *state, const struct location *location,
			enum subject subject, struct answer *answer)
{
	struct data_field fields[MOST_MEMBERS];
	size_t count = 1;

	if (subject == ABOUT_LAYOUT)
		count = symbols_layout(state->symbols, location, state->steps, fields,
				       ARRAY_SIZE(fields));
	else
		fields[0] = symbols_field(state->symbols, location, state->steps);
	for (size_t i = 0; i < count; i++)
		vec_add(&answer->fields,
			(struct data_field){ xstrdup(fields[i].type), xstrdup(fields[i].name),
					     fields[i].offset, fields[i].size });
}

static void find_call(const struct lookup_state *state, const struct location *location,
		      struct call_names *call)
{
	*call = symbols_call(state->symbols, location, state->steps);
	call->result = xstrdup(call->result);
	call->receiver = xstrdup(call->receiver);
	call->region_file = xstrdup(call->region_file);
}

static void name_address(struct lookup_state *state, const struct question *question,
			 struct answer *answer)
{
	const struct location location = { question->pid, question->address,
					   question->mapping.name ? &question->mapping : NULL };

	if (!state->symbols)
		state->symbols = state->stays_on ? symbols_new_small()
						 : symbols_new(state->recorded, state->symfs);
	if (question->subject == ABOUT_CODE) {
		find_lines(state->symbols, &location, answer);
	} else if (question->subject == ABOUT_SOURCE_TEXT) {
		answer->text = xstrdup(symbols_source_text(state->symbols, &location));
	} else if (question->subject == ABOUT_VARIABLE) {
		answer->variable = symbols_variable(state->symbols, &location);
		answer->variable.name = xstrdup(answer->variable.name);
	} else if (state->steps && question->subject == ABOUT_CALL) {
		find_call(state, &location, &answer->call);
	} else if (state->steps) {
		find_fields(state, &location, question->subject, answer);
	}
}

/* This machine may have the debug files that the recorded one lacked. */
static void recall_or_name(struct lookup_state *state, const struct question *question,
			   struct answer *answer)
{
	struct answer local = { 0 };

	if (!archive_answer(state->archive, question, answer)) {
		name_address(state, question, answer);
		return;
	}
	if (question->subject != ABOUT_CODE || (answer->lines.count && answer->lines.items[0].file))
		return;
	name_address(state, question, &local);
	if (local.lines.count && (local.lines.items[0].file || !answer->lines.count)) {
		answer_free(answer);
		*answer = local;
	} else {
		answer_free(&local);
	}
}

/* Only pages that NUMA balancing has marked are placed by their frames. */
static const struct physmap *physmap_of(struct lookup_state *state)
{
	struct topology topology;
	struct error ignored;

	if (state->physmap.ranges.count || nodes_read_balancing("") != BALANCING_ON ||
	    nodes_read(&topology, "", &ignored))
		return &state->physmap;
	physmap_read(&state->physmap, "", &topology);
	topology_free(&topology);
	return &state->physmap;
}

static void find_pages(struct lookup_state *state, const struct question *question,
		       struct residency *residency)
{
	const bool runs = question->subject == ABOUT_RUNS;

	residency_read(residency, "", question->pid, question->mapping.start, question->mapping.end,
		       runs ? RUNS_PAGES : PLACEMENT_PAGES, physmap_of(state));
	if (!runs)
		residency_settle(residency, "", question->pid, PLACEMENT_PAGES,
				 SMALL_PROCESS_BYTES);
}

static struct constraints *find_constraints(const struct question *question)
{
	return constraints_read_service(
		"", question->pids, question->pid_count,
		question->subject == ABOUT_CONSTRAINTS ? UINT64_MAX : SMALL_PROCESS_BYTES);
}

static void ask_machine(struct lookup_state *state, const struct question *question,
			struct answer *answer)
{
	const enum subject subject = question->subject;

	if (subject == ABOUT_PLACEMENT || subject == ABOUT_RUNS)
		find_pages(state, question, &answer->residency);
	else if (subject == ABOUT_PAGE)
		answer->page = page_ask("", question->pid, question->address, physmap_of(state));
	else if (subject == ABOUT_MAPPINGS)
		maps_load(&answer->maps, "", question->pid);
	else if (subject != ABOUT_CACHE_USE)
		answer->constraints = find_constraints(question);
	else if (question->pid)
		resctrl_read(&state->resctrl, question->pid, question->tid, answer->cache_use);
	else
		resctrl_release(&state->resctrl);
}

void question_answer(struct lookup_state *state, const struct question *question,
		     struct answer *answer)
{
	static const struct cache_use unrecorded = {
		NAN, NAN, NAN, { "A recording does not hold these figures." }
	};

	if (question->subject == ABOUT_CACHE_USE)
		answer->cache_use = xcalloc(1, sizeof(*answer->cache_use));
	if (question->subject <= ABOUT_VARIABLE)
		recall_or_name(state, question, answer);
	else if (!state->recorded)
		ask_machine(state, question, answer);
	else if (question->subject == ABOUT_CACHE_USE)
		*answer->cache_use = unrecorded;
	else if (question->pid_count)
		archive_answer(state->archive, question, answer);
}

void answer_free(struct answer *answer)
{
	vec_each(line, &answer->lines) {
		free((char *)line->function);
		free((char *)line->file);
	}
	vec_free(&answer->lines);
	vec_each(field, &answer->fields) {
		free((char *)field->type);
		free((char *)field->name);
	}
	vec_free(&answer->fields);
	free((char *)answer->call.result);
	free((char *)answer->call.receiver);
	free((char *)answer->call.region_file);
	free((char *)answer->text);
	free((char *)answer->variable.name);
	residency_free(&answer->residency);
	maps_free(&answer->maps);
	free(answer->cache_use);
	constraints_free(answer->constraints);
}
