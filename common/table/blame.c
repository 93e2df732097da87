#include "common/table/blame.h"

#include "common/table/object_names.h"
#include "common/util/text.h"

#include <math.h>

/* Of a chain's weight. If a better first touch would gain less, nothing is wrong with it. */
#define LEAST_GAIN 0.1
/* Code is correct if other threads place well through it, with this share of its faults' gain. */
#define LEAST_CORRECT 0.05
/* An inner caller is preferred, if it has this share of the gain of an outer one. */
#define NEARLY_ALL 0.9
/* Lines of one function that are at most so far apart are taken to be in one loop. */
#define NEAR_LINES 4

struct weighed_chain {
	struct touch_chain result;
	struct suspect **places; /* From the inside out: each line, and then its function. */
	const struct named_site *sites;
	size_t count;
	struct suspect *suspect; /* Its caller. */
	double weight, remote, gain;
	double of_others; /* The weight that threads other than the first have placed. */
};

struct chain_link {
	struct weighed_chain *chain;
	const struct chain_link *next;
};

struct suspect {
	struct caller caller;
	uint64_t owner;
	const struct named_site *line;	 /* NULL for a function. */
	const struct chain_link *chains; /* Each of those that pass through it, once. */
	double correct, gain;
	double left; /* The gain of its chains that have no caller yet. */
};

static bool is_named(const struct site *site, const char *name)
{
	return site->function && strcmp(site->function, name) == 0;
}

const char *blame_chain_text(const struct table *table, const struct snap_task *process,
			     uint32_t stack)
{
	AUTO_FREE struct sites sites = { 0 };
	AUTO_FREE char *text = NULL;
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);

	if (stack)
		own_sites(&sites, table, process, stack);
	vec_each(named, &sites.list) {
		fprintf(out, "%s%s", named == sites.list.items ? "" : " < ", named->site.label);
		if (named->site.file)
			fprintf(out, " (%s)", site_brief(table, &named->site));
	}
	text = membuf_close(&buffer);
	return *text ? arena_text(table->text, text) : NULL;
}

static uint64_t chain_key(const struct table *table, const struct cell *cell)
{
	return HASH_WORDS(0, table_owner(table, cell_process(table->snapshot, cell)),
			  cell_use(table->snapshot, cell->key.use)->touched);
}

static struct suspect *obtain_place(struct intmap *places, const struct table *table,
				    uint64_t owner, struct weighed_chain *chain,
				    struct caller caller)
{
	struct suspect *place =
		intmap_obtain(places, HASH_WORDS(owner, caller.key), sizeof(*place), table->text);
	const struct chain_link link = { chain, place->chains };

	if (!place->chains || !place->caller.called_at.label)
		place->caller = caller;
	place->owner = owner;
	if (place->chains && place->chains->chain == chain)
		return NULL;
	place->chains = arena_copy(table->text, &link, sizeof(link));
	return place;
}

/* The compiler's own main() only calls the program, and has an arbitrary line of it. */
static bool starts_fortran(const struct site *site)
{
	return is_named(site, "main") && site_is_fortran(site);
}

/* Everything is done in a program's main function, so that is no one place to change. */
static bool is_main(const struct site *site, const struct site *caller)
{
	const char *last = strrchr(site->function, ':');

	return strcmp(last ? last + 1 : site->function, "main") == 0 ||
	       strstr(site->function, "<module>") || is_named(site, "MAIN__") ||
	       starts_fortran(caller);
}

/* A place that the chain has passed already, and a function that cannot be a caller, are NULL. */
static void link_chain(struct intmap *places, const struct table *table,
		       const struct snap_task *process, struct weighed_chain *chain)
{
	AUTO_FREE struct sites sites = { 0 };
	const uint64_t owner = table_owner(table, process);

	own_sites(&sites, table, process, chain->result.stack);
	chain->count = sites.list.count;
	if (!chain->count)
		return;
	chain->sites =
		arena_copy(table->text, sites.list.items, chain->count * sizeof(*chain->sites));
	chain->places = arena_zeroed(table->text, 2 * chain->count * sizeof(struct suspect *));
	for (size_t i = 0; i < chain->count; i++) {
		const struct named_site *named = &chain->sites[i];
		const struct site outer = i + 1 < chain->count ? named[1].site : (struct site){ 0 };
		const uint64_t line =
			named->site.file ? named->line : HASH_WORDS(named->function, named->offset);

		if (i && starts_fortran(&named->site))
			break;
		chain->places[2 * i] =
			obtain_place(places, table, owner, chain,
				     (struct caller){ line, site_brief(table, &named->site) });
		if (chain->places[2 * i])
			chain->places[2 * i]->line = named;
		if (named->site.function && !is_main(&named->site, &outer))
			chain->places[2 * i + 1] = obtain_place(
				places, table, owner, chain,
				(struct caller){ named->function, named->site.label, outer, true });
	}
}

static bool is_faulty(const struct weighed_chain *chain)
{
	return chain->gain > LEAST_GAIN * chain->weight;
}

static bool is_correct(const struct suspect *place)
{
	return place->correct > LEAST_CORRECT * place->gain;
}

static void weigh_places(const struct weighed_chain *chain)
{
	for (size_t i = 0; i < 2 * chain->count; i++) {
		struct suspect *place = chain->places[i];

		if (place && is_faulty(chain))
			place->left = place->gain += chain->gain;
		else if (place)
			place->correct += chain->of_others;
	}
}

/* The innermost line that the correct chains do not have too. */
static size_t blamed_line(const struct weighed_chain *chain)
{
	for (size_t i = 0; is_faulty(chain) && i < chain->count; i++)
		if (chain->places[2 * i] && !is_correct(chain->places[2 * i]))
			return i;
	return 0;
}

static struct suspect *choose_caller(const struct weighed_chain *chain)
{
	const size_t first = 2 * blamed_line(chain);
	struct suspect *chosen = chain->places[first];
	double most = 0;

	for (size_t i = 2 * chain->count; i-- > first;) {
		struct suspect *place = chain->places[i];

		if (!place || is_correct(place))
			continue;
		most = fmax(most, place->left);
		chosen = place->left >= NEARLY_ALL * most ? place : chosen;
	}
	return chosen;
}

/* The first thread's part of a parallel loop has the chain of its callers, and is none of theirs.
 */
static void give_chains(struct suspect *caller)
{
	for (const struct chain_link *link = caller->chains; link; link = link->next) {
		struct weighed_chain *chain = link->chain;

		if (chain->suspect || (!is_faulty(chain) && is_correct(chain->places[0])))
			continue;
		chain->suspect = caller;
		for (size_t i = 0; is_faulty(chain) && i < 2 * chain->count; i++)
			if (chain->places[i])
				chain->places[i]->left -= chain->gain;
	}
}

static int compare_gains(const void *left, const void *right)
{
	const struct weighed_chain *a = *(struct weighed_chain *const *)left,
				   *b = *(struct weighed_chain *const *)right;

	return COMPARE(b->gain, a->gain) ?: COMPARE(a->result.stack, b->result.stack);
}

static bool is_in_openmp(const struct snapshot *snapshot, uint32_t stack)
{
	static const char *const runtimes[] = { "libgomp", "libomp", "libiomp", NULL };
	const struct stack *chain = &snapshot->objects.stacks.items[stack];

	for (uint32_t i = 0; i < chain->depth; i++) {
		const uint32_t area = snapshot->objects.frames.items[chain->first + i].area;

		if (text_starts_any(basename(snapshot->areas.items[area].mapping.name), runtimes))
			return true;
	}
	return false;
}

/* A thread that shares a loop with others may still have a chain of its own. */
static void find_parallel(const struct blame *blame, const struct table *table)
{
	enum { SEVERAL = -1 };
	AUTO_FREE struct intmap touchers = { 0 };

	for (int pass = 0; pass < 2; pass++)
		vec_each(cell, &table->snapshot->cells[BY_OBJECT]) {
			const struct object_use *use = cell_use(table->snapshot, cell->key.use);
			struct weighed_chain *chain =
				intmap_get(&blame->chains, chain_key(table, cell));
			int *toucher;

			if (!chain || !chain->count || !use->allocated)
				continue;
			toucher = intmap_obtain(&touchers,
						HASH_WORDS(0, (uint64_t)use->toucher_pid,
							   use->allocated,
							   chain->places[0]->caller.key),
						sizeof(*toucher), table->text);
			*toucher = !*toucher || *toucher == use->toucher ? use->toucher : SEVERAL;
			chain->result.is_parallel |= *toucher == SEVERAL;
		}
}

/* The body of a parallel loop is a function of its own, so there only the file counts. */
static uint64_t scope_of(const struct weighed_chain *chain)
{
	const struct suspect *place = chain->suspect;

	return hash_text(
		HASH_WORDS(0, place->owner, chain->result.is_parallel ? 0 : place->line->function),
		place->line->site.file);
}

static int line_of(const struct weighed_chain *chain)
{
	return chain->suspect->line->site.line;
}

static int compare_lines(const void *left, const void *right)
{
	const struct weighed_chain *a = *(struct weighed_chain *const *)left,
				   *b = *(struct weighed_chain *const *)right;

	return COMPARE(scope_of(a), scope_of(b)) ?: COMPARE(line_of(a), line_of(b));
}

static bool is_costly_line(const struct weighed_chain *chain)
{
	const struct named_site *line = chain->suspect->line;

	return line && line->site.file && line->site.line &&
	       chain->remote > LEAST_GAIN * chain->weight;
}

/* Gives each run of neighbouring lines one caller. The chains are in order of their lines. */
static void join_lines(const struct table *table, struct weighed_chain **chains, size_t count)
{
	for (size_t first = 0, last; first < count; first = last + 1) {
		const struct named_site *line = chains[first]->suspect->line;
		struct caller joined = { line->line };

		for (last = first; last + 1 < count &&
				   scope_of(chains[last + 1]) == scope_of(chains[first]) &&
				   line_of(chains[last + 1]) - line_of(chains[last]) <= NEAR_LINES;)
			last++;
		if (line_of(chains[last]) == line_of(chains[first]))
			continue;
		joined.label = arena_printf(table->text, "%s-%d", site_brief(table, &line->site),
					    line_of(chains[last]));
		for (size_t i = first; i <= last; i++)
			chains[i]->suspect->caller = joined;
	}
}

void blame_find(struct blame *blame, const struct table *table, const struct use_cost *costs)
{
	const struct snapshot *snapshot = table->snapshot;
	AUTO_FREE VEC(struct weighed_chain *) chains = { 0 };
	AUTO_FREE struct intmap places = { 0 };

	vec_each(cell, &snapshot->cells[BY_OBJECT]) {
		const struct use_cost *cost = &costs[cell - snapshot->cells[BY_OBJECT].items];
		const struct object_use *use = cell_use(snapshot, cell->key.use);
		const struct snap_task *process = cell_process(snapshot, cell);
		struct weighed_chain *chain;

		if (!use->touched || !table_wants_cell(table, cell))
			continue;
		chain = intmap_obtain(&blame->chains, chain_key(table, cell), sizeof(*chain),
				      table->text);
		if (!chain->result.stack) {
			chain->result.stack = use->touched;
			chain->result.is_parallel = is_in_openmp(snapshot, use->touched);
			link_chain(&places, table, process, chain);
			vec_add(&chains, chain);
		}
		chain->weight += cost->weight;
		chain->remote += cost->remote;
		chain->gain += cost_gain(cost);
		chain->of_others += use->toucher != process->id ? cost->weight : 0;
	}
	vec_keep(chain, &chains, (*chain)->count);
	vec_sort(&chains, compare_gains);
	vec_each(chain, &chains)
		weigh_places(*chain);
	vec_each(chain, &chains)
		if (is_faulty(*chain) && !(*chain)->suspect)
			give_chains(choose_caller(*chain));
	vec_each(chain, &chains) {
		(*chain)->result.blamed = (*chain)->sites[blamed_line(*chain)].site;
		if (!(*chain)->suspect)
			(*chain)->suspect = (*chain)->places[0];
		(*chain)->result.caller = &(*chain)->suspect->caller;
	}
	find_parallel(blame, table);
	vec_keep(chain, &chains, is_costly_line(*chain));
	vec_sort(&chains, compare_lines);
	join_lines(table, chains.items, chains.count);
}

void blame_free(struct blame *blame)
{
	intmap_clear(&blame->chains, NULL);
}

const struct touch_chain *blame_of_cell(const struct blame *blame, const struct table *table,
					const struct cell *cell)
{
	const struct weighed_chain *chain = intmap_get(&blame->chains, chain_key(table, cell));

	return chain && chain->count ? &chain->result : NULL;
}
