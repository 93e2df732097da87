#include "common/migrate/undo.h"

#include "common/migrate/report.h"
#include "common/migrate/segments.h"
#include "common/sys/procfs.h"
#include "common/util/text.h"

#include <numaif.h>

/* The chosen moves of one process, or of one segment. */
struct moved_process {
	struct identity identity;
	const struct change *segment; /* The newest; or NULL for a process. */
	struct intmap pieces;	      /* A struct moved_runs for each piece, by its start. */
	bool remains;		      /* Some of its pages could not go back. */
	bool unreached;		      /* Some may yet, but a cpuset need not wait for them. */
};

/* One undo_run(). */
struct undo_pass {
	const struct undo_request *request;
	struct move_budget *budget;
	struct undo_result *result;
	VEC(const struct change *) chosen; /* The newest first, as are the processes. */
	VEC(struct moved_process) processes;
	struct intmap positions; /* Of the processes, by their keys. */
	struct segment_index segments;
	struct intmap settled;	  /* The serial numbers of the changes that leave the journal. */
	struct intmap unfinished; /* The steps whose pages are not all back. */
};

static void choose(struct undo_pass *pass, const struct changes *changes)
{
	const struct undo_request *request = pass->request;
	AUTO_FREE struct intmap steps = { 0 };

	vec_each(change, &changes->list)
		if (change->step != NO_STEP && request->chooses &&
		    request->chooses(change, request->context))
			intmap_add(&steps, change->step);
	for (size_t i = changes->list.count; i--;) {
		const struct change *change = &changes->list.items[i];

		if ((request->step == NO_STEP || change->step == request->step) &&
		    (!request->chooses || intmap_get(&steps, change->step) ||
		     request->chooses(change, request->context)))
			vec_add(&pass->chosen, change);
	}
}

static struct moved_process *process_of(struct undo_pass *pass, const struct change *change)
{
	const uint64_t segment = segment_of_change(change),
		       key = segment ?: identity_key(&change->task);

	if (intmap_get_index(&pass->positions, key) == SIZE_MAX) {
		intmap_put_index(&pass->positions, key, pass->processes.count);
		vec_add(&pass->processes,
			(struct moved_process){ change->task, segment ? change : NULL });
	}
	return &pass->processes.items[intmap_get_index(&pass->positions, key)];
}

static void add_moves(struct moved_process *process, const struct moved_runs *runs)
{
	vec_each(run, &runs->list) {
		for (uint64_t at = run->start & -piece_bytes(); at < moved_run_end(run);
		     at += piece_bytes()) {
			struct moved_runs *history =
				intmap_obtain(&process->pieces, at, sizeof(*history), NULL);

			vec_add(&history->list, *run);
		}
	}
}

static int check_privilege(const struct undo_pass *pass, struct error *error)
{
	vec_each(process, &pass->processes)
		if (move_pages(process->identity.pid, 0, NULL, NULL, NULL, 0) && errno == EPERM &&
		    identity_keeps_memory(&process->identity))
			return error_set(error, EPERM,
					 "Nothing was taken back. Moving the pages of process %d "
					 "takes CAP_SYS_PTRACE.",
					 process->identity.pid);
	return 0;
}

static void tell(struct undo_pass *pass, enum restoration outcome, const char *sentence)
{
	struct undo_result *result = pass->result;

	result->counts[outcome]++;
	if (sentence && outcome >= RESTORE_FOREIGN && !*result->trouble.text)
		error_set(&result->trouble, 0, "%s", sentence);
	if (sentence && pass->request->out)
		fprintf(pass->request->out, "%s\n", sentence);
}

static void restore_values(struct undo_pass *pass, bool after_pages)
{
	vec_each(each, &pass->chosen) {
		const struct change *change = *each;
		AUTO_FREE char *sentence = NULL;
		enum restoration outcome = RESTORE_FAILED;

		if (change->kind == CHANGE_PAGES || change->after_pages != after_pages)
			continue;
		if (after_pages && intmap_get(&pass->unfinished, change->step))
			sentence = xstrdup("A cpuset or a setting stays until its pages are back.");
		else
			outcome = pass->request->restore(change, pass->budget->settings->dry_run,
							 &sentence);
		tell(pass, outcome, sentence);
		if (outcome != RESTORE_FAILED)
			intmap_add(&pass->settled, change->serial);
	}
}

static void order_back(struct orders *orders, const struct moved_process *process)
{
	for (size_t i = 0; i < process->pieces.capacity; i++) {
		const struct intmap_slot *slot = &process->pieces.slots[i];

		if (slot->value)
			vec_add(&orders->list, (struct order){ slot->key, slot->key + piece_bytes(),
							       NO_NODE, .history = slot->value });
	}
	orders_sort(orders);
}

static enum restoration judge(const struct moves *moves)
{
	for (int outcome = OUTCOME_FAILED; outcome < OUTCOMES; outcome++)
		if (moves->error || (moves->bytes[outcome] && outcome != OUTCOME_FOREIGN))
			return RESTORE_FAILED;
	if (moves->bytes[OUTCOME_FOREIGN])
		return RESTORE_FOREIGN;
	return moves->bytes[OUTCOME_MOVED] ? RESTORED : RESTORE_MOOT;
}

static void history_free(void *object)
{
	vec_free(&((struct moved_runs *)object)->list);
	free(object);
}

static void move_back(struct undo_pass *pass, const struct moved_process *process,
		      struct moves *moves)
{
	struct orders orders = { 0 };
	struct mover mover = { process->identity };

	order_back(&orders, process);
	mover_run(&mover, &orders, pass->budget, moves);
	mover_close(&mover);
	orders_free(&orders);
}

/* Which pages of a piece of a segment have been found in some process. */
struct found_pages {
	bool has[PIECE_PAGES];
};

/* Gives the mapper the moves of those pages of a piece that it is the first to have. */
static void claim_piece(struct moved_process *mapper, const struct segment_view *view,
			const struct intmap_slot *piece, struct found_pages *found)
{
	const struct moved_runs *history = piece->value;
	const uint64_t shift = view->start - view->offset, first = MAX(piece->key, view->offset),
		       end = MIN(piece->key + piece_bytes(), view->end - shift);
	struct found_pages claimed = { 0 };
	struct moved_runs runs = { 0 };
	void *pages[PIECE_PAGES];
	int nodes[PIECE_PAGES];
	size_t count = 0;

	for (uint64_t at = first; at < end; at += page_bytes())
		if (!found->has[at / page_bytes() % PIECE_PAGES] &&
		    moved_runs_miss(history, at, NO_NODE))
			pages[count++] = (void *)(at + shift);
	if (!count || move_pages(view->task, count, pages, NULL, nodes, 0))
		return;
	for (size_t i = 0; i < count; i++) {
		const size_t page = ((uintptr_t)pages[i] - shift) / page_bytes() % PIECE_PAGES;

		found->has[page] = claimed.has[page] = nodes[i] >= 0;
	}
	vec_each(run, &history->list)
		for (uint64_t at = MAX(run->start, first); at < MIN(moved_run_end(run), end);
		     at += page_bytes())
			if (claimed.has[at / page_bytes() % PIECE_PAGES])
				moved_runs_add(&runs, at + shift, run->from, run->to);
	add_moves(mapper, &runs);
	vec_free(&runs.list);
}

/* `found` holds a struct found_pages for each piece. */
static void return_through(struct undo_pass *pass, const struct moved_process *segment,
			   const struct segment_view *view, struct intmap *found,
			   struct moves *moves)
{
	struct moved_process mapper = { view->process };

	for (size_t i = 0; i < segment->pieces.capacity; i++) {
		const struct intmap_slot *piece = &segment->pieces.slots[i];

		if (piece->value)
			claim_piece(
				&mapper, view, piece,
				intmap_obtain(found, piece->key, sizeof(struct found_pages), NULL));
	}
	/* No page is claimed twice, so a piece that another mapper has had still counts. */
	intmap_clear(&pass->budget->left, NULL);
	intmap_clear(&pass->budget->pretended, NULL);
	move_back(pass, &mapper, moves);
	intmap_clear(&mapper.pieces, history_free);
}

static uint64_t bytes_not_found(const struct moved_process *segment, const struct intmap *found)
{
	uint64_t pages = 0;

	for (size_t i = 0; i < segment->pieces.capacity; i++) {
		const struct intmap_slot *piece = &segment->pieces.slots[i];
		const struct found_pages *some = intmap_get(found, piece->key);

		for (size_t page = 0; piece->value && page < PIECE_PAGES; page++)
			pages += !(some && some->has[page]) &&
				 moved_runs_miss(piece->value, piece->key + page * page_bytes(),
						 NO_NODE);
	}
	return pages * page_bytes();
}

/* The kernel moves a page only for a process that has it in its page table, so each is tried. */
static void return_segment(struct undo_pass *pass, struct moved_process *segment)
{
	const struct segment_views *views =
		segment_index_find(&pass->segments, segment_of_change(segment->segment));
	struct report report = { views->list.count ? views->list.items->process.pid : 0 };
	AUTO_FREE char *name = text_escape(segment->segment->before), *moves = NULL,
		       *sentence = NULL;
	struct intmap found = { 0 };
	enum restoration outcome;

	vec_each(view, &views->list)
		return_through(pass, segment, view, &found, &report.moves);
	segment->remains = judge(&report.moves) == RESTORE_FAILED;
	report.moves.bytes[OUTCOME_UNREACHED] = bytes_not_found(segment, &found);
	if (views->list.count) {
		outcome = judge(&report.moves);
		procfs_name("", report.pid, report.pid, report.name);
		moves = report_format_return(&report, pass->budget->settings->dry_run);
		sentence = xasprintf("Shared memory %s of %s", name, moves);
	} else {
		outcome = segment_is_unmapped(&pass->segments, segment->segment) ? RESTORE_FOREIGN
										 : RESTORE_FAILED;
		sentence =
			xasprintf("Shared memory %s: left %.1f MiB, if it still exists, since no "
				  "process was found that maps it.",
				  name, (double)report.moves.bytes[OUTCOME_UNREACHED] / (1 << 20));
	}
	segment->unreached = outcome == RESTORE_FAILED;
	tell(pass, outcome, sentence);
	moves_add(&pass->result->moves, &report.moves);
	idset_free(&report.moves.to);
	intmap_clear(&found, free);
}

static void return_pages(struct undo_pass *pass, struct moved_process *process)
{
	struct report report = { process->identity.pid };
	AUTO_FREE char *sentence = NULL;
	enum restoration outcome = RESTORE_MOOT;

	procfs_name("", report.pid, report.pid, report.name);
	move_back(pass, process, &report.moves);
	if (identity_keeps_memory(&process->identity)) {
		outcome = judge(&report.moves);
		sentence = report_format_return(&report, pass->budget->settings->dry_run);
	}
	tell(pass, outcome, sentence);
	process->remains = outcome == RESTORE_FAILED;
	moves_add(&pass->result->moves, &report.moves);
	idset_free(&report.moves.to);
}

/* All of a process's moves stay if any page does. Those that are back are then passed over. */
static void restore_pages(struct undo_pass *pass)
{
	vec_each(process, &pass->processes)
		(process->segment ? return_segment : return_pages)(pass, process);
	vec_each(change, &pass->chosen) {
		if ((*change)->kind != CHANGE_PAGES)
			continue;
		if (process_of(pass, *change)->remains)
			intmap_add(&pass->unfinished, (*change)->step);
		else if (!process_of(pass, *change)->unreached)
			intmap_add(&pass->settled, (*change)->serial);
	}
}

static void pass_free(struct undo_pass *pass)
{
	vec_each(process, &pass->processes)
		intmap_clear(&process->pieces, history_free);
	vec_free(&pass->processes);
	vec_free(&pass->chosen);
	segment_index_free(&pass->segments);
	intmap_clear(&pass->positions, NULL);
	intmap_clear(&pass->settled, NULL);
	intmap_clear(&pass->unfinished, NULL);
}

int undo_run(struct undo_log *log, const struct undo_request *request, struct move_budget *budget,
	     struct undo_result *result)
{
	AUTO(pass_free) struct undo_pass pass = { request, budget, result };
	AUTO(changes_free) struct changes changes = { 0 };
	int status = undo_log_read(log, &changes);

	*result = (struct undo_result){ 0 };
	choose(&pass, &changes);
	result->others = changes.list.count - pass.chosen.count;
	vec_each(change, &pass.chosen)
		if ((*change)->kind == CHANGE_PAGES)
			add_moves(process_of(&pass, *change), &(*change)->runs);
	if (check_privilege(&pass, &result->trouble))
		return -EPERM;
	restore_values(&pass, false);
	restore_pages(&pass);
	restore_values(&pass, true);
	if (status == 0 && !budget->settings->dry_run)
		status = undo_log_drop(log, &pass.settled);
	return status ? error_set(&result->trouble, -status, "Cannot use the journal. %s.",
				  strerror(-status))
		      : 0;
}
