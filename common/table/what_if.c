#include "common/table/what_if.h"

#include "common/table/layout.h"
#include "common/table/object_names.h"
#include "common/table/readers.h"
#include "common/table/weighing.h"

#include <math.h>

#define LEAST_KNOWN 0.5
/* If so much is left out, a notice says why. */
#define NOTABLE_SHARE 0.05

/* With fewer samples for each node, a busy thread can have none by chance. */
#define TELLING_SAMPLES 20

/* What is left out of the figure, by reason. */
struct omissions {
	double by_gap[LAYOUT_GAPS], by_touch[TOUCH_GAPS];
	double stalled;	      /* Of all that is weighed, and not only of this. */
	size_t short_process; /* The busiest that has too few threads, or SIZE_MAX. */
};

/* Returns what it leaves out. */
static double add_supposed(struct tally *tally, struct supposed supposed,
			   const struct use_weight *weight)
{
	/* A hit on small data is local wherever its page is, but one thread must prove nothing. */
	const double local = supposed.gap == LAYOUT_FEW_THREADS ? 0 : weight->sheltered;
	const double rest = weight->exposed + (weight->sheltered - local);

	tally->supposed[LOCAL] += local;
	tally->supposed[supposed.side] += rest;
	if (supposed.side == NEITHER) {
		tally->supposed_square +=
			local > 0 ? weight->square * pow(local / (local + rest), 2) : 0;
		return rest;
	}
	tally->supposed_square += weight->square;
	tally->supposed_stalls[supposed.side] += weight->size > 0 ? weight->stalled : 0;
	return 0;
}

static double known_share(const struct tally *tally)
{
	const double known = tally->supposed[LOCAL] + tally->supposed[REMOTE];

	return known / (known + tally->supposed[NEITHER]);
}

static void omit(struct omissions *omitted, const struct thread_layout *layout,
		 const struct cell *cell, enum layout_gap gap, double weight)
{
	const size_t process = cell_owner(layout->snapshot, cell);

	if (gap == LAYOUT_NO_TOUCH)
		omitted->by_touch[cell_use(layout->snapshot, cell->key.use)->gap] += weight;
	else
		omitted->by_gap[gap] += weight;
	if (gap == LAYOUT_FEW_THREADS &&
	    (omitted->short_process == SIZE_MAX ||
	     layout->teams[process].weight > layout->teams[omitted->short_process].weight))
		omitted->short_process = process;
}

static const char *ask_for_threads(const struct table *table, const struct thread_layout *layout,
				   size_t process)
{
	const int ranks = MAX(table->snapshot->processes.items[process].rank.local_size, 1);
	const int busy = MAX(layout->teams[process].busy, 1);
	const int needed = (layout->nodes - 1) / ranks + 1;

	return arena_printf(
		table->text,
		"%s %d busy thread%s, too few for %d nodes. Run it with at least %d, even on one "
		"CPU, as with OMP_NUM_THREADS=%d.",
		ranks > 1 ? arena_printf(table->text, "Each of the program's %d ranks has", ranks)
			  : "The program has",
		busy, busy == 1 ? "" : "s", layout->nodes, needed, needed);
}

/* clang-format off */
/* Each follows "--what-if leaves out 60% of the stalls." */
static const char *const layout_reasons[LAYOUT_GAPS] = {
	[LAYOUT_HELPER] = "They involve threads that do too little to be given a node: the work is too uneven.",
	[LAYOUT_OTHER_RANKS] = "Their memory is shared with ranks that are not watched. Run 'numatop -- mpirun', to watch all.",
	[LAYOUT_STRANGER] = "Another process placed their pages, and its node cannot be supposed.",
}, *const touch_reasons[TOUCH_GAPS] = {
	[TOUCH_KNOWN] = "Their first touches were not seen.",
	[TOUCH_UNWATCHED] = "Page faults were not watched then.",
	[TOUCH_BEFORE] = "Their pages were placed before numatop began. Start the program with 'numatop -- COMMAND'.",
	[TOUCH_SKIPPED] = "Their pages were touched right after a long sweep, when not every fault is reported.",
	[TOUCH_LOST] = "The kernel dropped page faults, since numatop did not keep up. Leave it a free CPU.",
	[TOUCH_NO_ROOM] = "There were too many first touches to keep. Try a smaller input.",
	[TOUCH_PRIVILEGE] = "A system call such as read() may have placed their pages, which only root can see. Run as root.",
	[TOUCH_FILE] = "Their pages are a file's, and were in the page cache before the program touched them.",
	[TOUCH_NO_FAULT] = "The kernel placed their pages without a fault that numatop could see.",
	[TOUCH_INEXACT] = "Their samples tell only the array, and several threads placed that. A hardware source tells the page.",
	[TOUCH_FOREIGN] = "Their memory is the kernel's, or a virtual machine's.",
	[TOUCH_UNSAMPLED] = "The release that recorded this kept only some first touches. Record it again.",
};
/* clang-format on */

/* Whether its threads may only seem too few. */
static bool lacks_samples(const struct thread_layout *layout, size_t process)
{
	const struct snapshot *snapshot = layout->snapshot;
	int64_t seats = 0, samples = 0;

	vec_each(berth, &layout->berths)
		seats += berth->process == process;
	vec_each(cell, &snapshot->cells[BY_OBJECT])
		samples += (int64_t)cell->count;
	return samples < TELLING_SAMPLES ||
	       (seats * MAX(snapshot->processes.items[process].rank.local_size, 1) >=
			layout->nodes &&
		samples < (int64_t)TELLING_SAMPLES * layout->nodes);
}

static size_t heaviest(const double *weights, size_t from, size_t until)
{
	size_t best = from;

	for (size_t i = from; i < until; i++)
		best = weights[i] > weights[best] ? i : best;
	return best;
}

static const char *explain(const struct table *table, const struct thread_layout *layout,
			   const struct omissions *omitted)
{
	const size_t gap = heaviest(omitted->by_gap, LAYOUT_KNOWN + 1, LAYOUT_GAPS),
		     touch = heaviest(omitted->by_touch, 0, TOUCH_GAPS);
	const char *reason = touch_reasons[touch];
	const double *weights = table->total.tally.supposed;
	const double all = weights[LOCAL] + weights[REMOTE] + weights[NEITHER];

	if (omitted->by_gap[gap] > omitted->by_touch[touch])
		reason = gap == LAYOUT_FEW_THREADS
				 ? ask_for_threads(table, layout, omitted->short_process)
				 : layout_reasons[gap];
	if (!layout->fills)
		return lacks_samples(layout, omitted->short_process) ? NULL : reason;
	return arena_printf(table->text, "--what-if leaves out %.0f%% of the %s. %s",
			    100 * (1 - known_share(&table->total.tally)),
			    omitted->stalled > all / 2 ? "stalls" : "accesses", reason);
}

void what_if_fold(struct table *table, row_finder *find)
{
	const struct snapshot *snapshot = table->snapshot;
	struct omissions omitted = { .short_process = SIZE_MAX };
	AUTO_FREE struct use_weight *weights = NULL;
	struct thread_layout layout;

	if (!table->query.what_if)
		return;
	layout_make(&layout, snapshot, &table->query);
	weights = weighing_find(snapshot);
	vec_each(cell, &snapshot->cells[BY_OBJECT]) {
		const struct use_weight *weight = &weights[cell - snapshot->cells[BY_OBJECT].items];
		struct row *row =
			cell_locality(snapshot, cell) != NEITHER && table_wants_cell(table, cell)
				? find(table, cell)
				: NULL;
		struct supposed supposed;

		if (!row)
			continue;
		supposed = layout_suppose(&layout, cell);
		add_supposed(&row->tally, supposed, weight);
		omitted.stalled += weight->stalled;
		omit(&omitted, &layout, cell, supposed.gap,
		     add_supposed(&table->total.tally, supposed, weight));
	}
	if (!snapshot->objects.watching)
		table->what_if_gap =
			snapshot->origin.recorded
				? "--what-if needs first touches. Record with --objects."
				: "--what-if needs first touches, and none were sampled; -l 1 says "
				  "why.";
	else if (known_share(&table->total.tally) < 1 - NOTABLE_SHARE)
		table->what_if_gap = explain(table, &layout, &omitted);
	if (table->what_if_gap)
		table_add_notice(table, table->what_if_gap);
	layout_free(&layout);
}

const char *what_if_why_unsure(const struct table *table)
{
	const struct tally *tally = &table->total.tally;
	const double known = tally->supposed[LOCAL] + tally->supposed[REMOTE];
	const struct estimate whole = tally_supposed_share(tally),
			      sampled = estimate_share(whole.value,
						       known * known / tally->supposed_square);

	if (!(known_share(tally) >= LEAST_KNOWN))
		return table->what_if_gap;
	if (whole.high - whole.low < 2 * (sampled.high - sampled.low))
		return NULL;
	if (tally_least_by_stalls(tally) >= whole.high)
		return "Its few stalls would be remote more often than its hits. Try a larger "
		       "input.";
	if (tally->supposed[NEITHER] > tally_supposed_unresolved(tally))
		return table->what_if_gap
			       ?: "A few pages have no known first touch. Run for longer "
				  "or with -s high, or move the limit.";
	/* A few such ticks may be there by chance. */
	if (estimate_is_rough(tally->unresolved / tally->memory * (double)tally->samples))
		return NULL;
	return "More samples would not tell: the address of some ticks cannot be worked out. Move "
	       "the limit.";
}

struct value what_if_remote_pct(const struct table *table, const struct row *row, int variant)
{
	const double *weights = row->tally.supposed;

	return value_of(known_share(&row->tally) >= LEAST_KNOWN
				? 100 * weights[REMOTE] / (weights[LOCAL] + weights[REMOTE])
				: NAN);
}
