#include "common/app/archivist.h"

#include "common/advice/workload.h"
#include "common/lookup/archive.h"
#include "common/table/object_names.h"
#include "common/util/clock.h"
#include "common/util/worker.h"

#include <poll.h>

/* Past this many it starts afresh, and a recording holds some answers twice. */
#define MOST_REMEMBERED 1000000
#define POLICIES_EVERY_NS (10 * NS_PER_S)
#define MOST_SERVICES 32
#define LAST_ANSWERS_NS (20 * NS_PER_S)
/* Once the user has asked for the end. */
#define HURRIED_ANSWERS_NS (5 * NS_PER_S)

struct errand {
	VEC(struct question) questions;
	struct arena text;
};

struct archivist {
	struct worker *worker;
	struct mailbox done;

	/* The reviewing thread's. */
	size_t errands;
	struct intmap asked;
	struct intmap policies_due; /* By workload: the time since the start of the run. */
	bool thorough;

	/* The worker's. */
	struct recorder *recorder;
	struct lookup_state state;
	struct intmap build_ids; /* For one errand. */
	struct intmap written;	 /* By question, a hash of the last answer. */
	uint64_t key;		 /* Of the question in hand. */
};

static uint64_t file_of(const struct mapping *mapping)
{
	return hash_text(hash_mix(mapping->device, mapping->inode),
			 mapping->file ? mapping->file : mapping->name);
}

/* Generated code can be replaced, or get its name later. */
static bool may_change(const struct question *question)
{
	const struct mapping *mapping = &question->mapping;

	return mapping->name && (!symbols_file(mapping) || strstr(mapping->name, " (deleted)"));
}

static uint64_t key_of(const struct question *question)
{
	const struct mapping *mapping = &question->mapping;
	const uint64_t origin = question->subject == ABOUT_VARIABLE
					? mapping->base
					: mapping->start - mapping->offset;
	const uint64_t place =
		hash_mix(mapping->name ? file_of(mapping) : 0, question->address - origin);

	return hash_mix(hash_mix(place, question->subject),
			may_change(question) ? (uint64_t)question->pid : 0);
}

/* Many addresses have one variable, and many instructions one layout. */
static void put_if_new(void *context, const char *text)
{
	struct archivist *archivist = context;
	const uint64_t hash = hash_text(0, text) >> 1, key = archivist->key ? archivist->key : hash;

	if (intmap_get_index(&archivist->written, key) == hash)
		return;
	if (archivist->written.count > MOST_REMEMBERED)
		intmap_clear(&archivist->written, NULL);
	intmap_put_index(&archivist->written, key, hash);
	recorder_post_note(archivist->recorder, text);
}

static void identify(struct archivist *archivist, struct question *question)
{
	struct mapping *mapping = &question->mapping;
	const struct file_id *known = intmap_get(&archivist->build_ids, file_of(mapping));

	mapping->id = known ? *known : symbols_identify(question->pid, mapping);
	if (!known)
		intmap_put(&archivist->build_ids, file_of(mapping),
			   xmemdup(&mapping->id, sizeof(mapping->id)));
}

/* Returns whether it found a member of a struct. */
static bool answer_one(struct archivist *archivist, const struct question *question)
{
	const struct note_writer always = { recorder_post_note, archivist->recorder },
				 once = { put_if_new, archivist };
	struct answer answer = { 0 };
	bool member;

	question_answer(&archivist->state, question, &answer);
	archivist->key = may_change(question) ? key_of(question) : 0;
	archive_write(answer.constraints ? &always : &once, question, &answer);
	member = answer.fields.count && answer.fields.items[0].name;
	answer_free(&answer);
	return member;
}

static void run_errand(void *context, void *job)
{
	struct archivist *archivist = context;
	struct errand *errand = job;

	vec_each(question, &errand->questions) {
		if (question->mapping.name)
			identify(archivist, question);
		if (question->subject == ABOUT_VARIABLE && !question->mapping.id.size)
			continue;
		if (answer_one(archivist, question)) {
			question->subject = ABOUT_LAYOUT;
			answer_one(archivist, question);
		}
	}
	intmap_clear(&archivist->build_ids, free);
}

static void free_errand(void *job)
{
	struct errand *errand = job;

	vec_free(&errand->questions);
	arena_free(&errand->text);
	free(errand);
}

struct archivist *archivist_new(struct recorder *recorder, const struct step_reader *steps,
				bool thorough)
{
	struct archivist *archivist = xcalloc(1, sizeof(*archivist));

	archivist->recorder = recorder;
	archivist->state.steps = steps;
	archivist->thorough = thorough;
	mailbox_init(&archivist->done);
	return archivist;
}

bool archivist_free(struct archivist *archivist, int quit_fd)
{
	uint64_t deadline = clock_now() + LAST_ANSWERS_NS;

	if (!archivist)
		return true;
	while (archivist->errands && clock_now() < deadline) {
		void *job = mailbox_take(&archivist->done, clock_now() + NS_PER_S / 10);

		if (job) {
			free_errand(job);
			archivist->errands--;
		}
		if (poll(&(struct pollfd){ quit_fd, POLLIN, 0 }, 1, 0) > 0)
			deadline = MIN(deadline, clock_now() + HURRIED_ANSWERS_NS);
	}
	if (archivist->errands ||
	    (archivist->worker && !worker_free(archivist->worker, free_errand, LAST_ANSWERS_NS)))
		return false;
	mailbox_free(&archivist->done, free_errand);
	symbols_free(archivist->state.symbols);
	intmap_clear(&archivist->asked, NULL);
	intmap_clear(&archivist->policies_due, NULL);
	intmap_clear(&archivist->written, NULL);
	free(archivist);
	return true;
}

struct review {
	struct archivist *archivist;
	const struct snapshot *snapshot;
	struct errand *errand;
	struct intmap asked; /* What may change, and the stacks that have been gone through. */
};

static bool is_first(struct intmap *seen, uint64_t key)
{
	if (intmap_get_index(seen, key) != SIZE_MAX)
		return false;
	intmap_put_index(seen, key, 0);
	return true;
}

static void ask(struct review *review, enum subject subject, int pid, struct frame frame)
{
	struct question question = { subject, pid, .address = frame.address };
	struct mapping *mapping = &question.mapping;

	if (frame.area >= AREA_FIRST)
		*mapping = review->snapshot->areas.items[frame.area].mapping;
	else if (frame.area != AREA_KERNEL || subject != ABOUT_CODE)
		return;
	if (!is_first(may_change(&question) ? &review->asked : &review->archivist->asked,
		      key_of(&question)))
		return;
	mapping->name = mapping->name ? arena_text(&review->errand->text, mapping->name) : NULL;
	mapping->file = mapping->file ? arena_text(&review->errand->text, mapping->file) : NULL;
	vec_add(&review->errand->questions, question);
}

static void ask_stack(struct review *review, int pid, const struct stack *stack,
		      const struct frame *frames)
{
	if (is_first(&review->asked, (uintptr_t)stack))
		for (uint32_t i = 0; i < stack->depth; i++)
			ask(review, ABOUT_CODE, pid, frames[stack->first + i]);
}

static void ask_trace(struct review *review, int pid, uint32_t stack)
{
	const struct snap_objects *objects = &review->snapshot->objects;

	if (stack)
		ask_stack(review, pid, &objects->stacks.items[stack], objects->frames.items);
}

static void ask_names(struct review *review)
{
	const struct snapshot *snapshot = review->snapshot;

	vec_each(cell, &snapshot->cells[BY_STACK])
		ask_stack(review, cell_process(snapshot, cell)->id,
			  &snapshot->stacks.items[cell->key.stack], snapshot->frames.items);
	vec_each(cell, &snapshot->cells[BY_OBJECT]) {
		const struct object_use *use = cell_use(snapshot, cell->key.use);
		const int pid = cell_process(snapshot, cell)->id;

		ask(review, ABOUT_CODE, pid, use->code);
		ask(review, ABOUT_FIELD, pid, use->code);
		if (use->address)
			ask(review, ABOUT_VARIABLE, pid,
			    (struct frame){ use->address, cell->key.area });
		ask_trace(review, pid, use->allocated);
		ask_trace(review, pid, use->touched);
	}
	vec_each(cell, &snapshot->cells[BY_SPOT])
		if (spot_size(cell->key.spot) == 1 &&
		    snapshot->areas.items[cell->key.area].mapping.file)
			ask(review, ABOUT_VARIABLE, cell_process(snapshot, cell)->id,
			    (struct frame){ spot_start(cell->key.spot), cell->key.area });
	vec_each(holding, &snapshot->objects.holdings)
		ask_trace(review, snapshot->processes.items[holding->process].id,
			  holding->allocated);
}

static void ask_policies_of(struct review *review, const struct workload *workload)
{
	struct archivist *archivist = review->archivist;
	const size_t count = workload->pids.count;
	int *pids = arena_copy(&review->errand->text, workload->pids.items, count * sizeof(int));

	workload_put_busiest_first(workload, pids);
	intmap_put_index(&archivist->policies_due, workload->key,
			 review->snapshot->until_ns + POLICIES_EVERY_NS);
	vec_add(&review->errand->questions,
		(struct question){ archivist->thorough ? ABOUT_CONSTRAINTS
						       : ABOUT_SMALL_CONSTRAINTS,
				   workload->pids.items[0], .pids = pids, .pid_count = count });
}

/* Of the services that could have advice. Those that find no turn get one at the next review. */
static void ask_policies(struct review *review)
{
	const struct snapshot *snapshot = review->snapshot;
	struct workloads workloads;
	size_t left = MOST_SERVICES;

	workloads_find(&workloads, snapshot);
	vec_each(cell, &snapshot->cells[BY_BAND]) {
		const struct workload *workload =
			&workloads.list.items[workloads.of_process[cell_owner(snapshot, cell)]];
		const size_t due =
			intmap_get_index(&review->archivist->policies_due, workload->key);

		if (left && workload->pids.count &&
		    (due == SIZE_MAX || due <= snapshot->until_ns) &&
		    (cell_locality(snapshot, cell) == REMOTE || workload->device ||
		     workload->unseen.count)) {
			ask_policies_of(review, workload);
			left--;
		}
	}
	workloads_free(&workloads);
}

void archivist_review(void *context, const struct snapshot *snapshot)
{
	struct archivist *archivist = context;
	struct review review = { archivist, snapshot, xcalloc(1, sizeof(*review.errand)) };

	for (void *job; (job = mailbox_take(&archivist->done, NO_WAIT)); archivist->errands--)
		free_errand(job);
	if (archivist->asked.count > MOST_REMEMBERED)
		intmap_clear(&archivist->asked, NULL);
	if (snapshot->topology.nodes.count > 1)
		ask_policies(&review);
	ask_names(&review);
	intmap_clear(&review.asked, NULL);
	/* A thread fails to start for want of memory. */
	if (!archivist->worker)
		archivist->worker = xcheck(
			worker_new("numatop-names", run_errand, archivist, &archivist->done));
	archivist->errands++;
	worker_post(archivist->worker, review.errand);
}
