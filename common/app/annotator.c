#include "common/app/annotator.h"

#include "common/advice/workload.h"
#include "common/lookup/archive.h"
#include "common/perfdata/policy_notes.h"
#include "common/table/object_names.h"
#include "common/util/worker.h"

#include <poll.h>

/* Past this many it starts afresh, and a recording holds some answers twice. */
#define MOST_REMEMBERED 1000000
#define POLICIES_EVERY_NS (10 * NS_PER_S)
#define MOST_SERVICES 32
#define LAST_ANSWERS_NS (20 * NS_PER_S)
/* Once the user has asked for the end. */
#define HURRIED_ANSWERS_NS (5 * NS_PER_S)

struct question_batch {
	struct policy_inventory policies; /* To be read. */
	uint64_t until_ns;
	VEC(struct question) questions;
	struct arena text;
};

struct annotator {
	struct worker *worker;
	struct mailbox done;

	/* A service's notes have to stay together. */
	pthread_mutex_t policies_lock;
	struct intmap advised; /* By workload: until when the policies that advice used will do. */

	/* The reviewing thread's. */
	size_t batches;
	struct intmap asked;
	struct intmap policies_due; /* By workload: the time since the start of the run. */
	bool thorough;

	/* The worker's. */
	struct recorder *recorder;
	struct lookup_state state;
	struct intmap build_ids; /* For one batch. */
	struct intmap written;	 /* By question, a hash of the last answer. */
	uint64_t key;		 /* Of the question in hand. */
};

static uint64_t file_of(const struct mapping *mapping)
{
	return hash_text(hash_mix(mapping->device, mapping->inode), mapping->file ?: mapping->name);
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
	struct annotator *annotator = context;
	const uint64_t hash = hash_text(0, text) >> 1, key = annotator->key ?: hash;

	if (intmap_get_index(&annotator->written, key) == hash)
		return;
	if (annotator->written.count > MOST_REMEMBERED)
		intmap_clear(&annotator->written, NULL);
	intmap_put_index(&annotator->written, key, hash);
	recorder_post_note(annotator->recorder, text);
}

static void identify(struct annotator *annotator, struct question *question)
{
	struct mapping *mapping = &question->mapping;
	const bool known = intmap_get(&annotator->build_ids, file_of(mapping));
	struct file_id *id =
		intmap_obtain(&annotator->build_ids, file_of(mapping), sizeof(*id), NULL);

	mapping->id = *id = known ? *id : symbols_identify(question->pid, mapping);
}

/* Returns whether it found a member of a struct. */
static bool answer_one(struct annotator *annotator, const struct question *question)
{

	AUTO(answer_free) struct answer answer = { 0 };

	question_answer(&annotator->state, question, &answer);
	annotator->key = may_change(question) ? key_of(question) : 0;
	archive_write(&(struct note_writer){ put_if_new, annotator }, question, &answer);
	return answer.fields.count && answer.fields.items[0].name;
}

static void write_policies(struct annotator *annotator, const struct service_policies *entry)
{
	if (entry->constraints)
		policy_notes_write(&(struct note_writer){ recorder_post_note, annotator->recorder },
				   entry);
}

void annotator_record_policies(void *context, const struct policy_inventory *policies,
			       uint64_t until_ns)
{
	struct annotator *annotator = context;

	pthread_mutex_lock(&annotator->policies_lock);
	if (annotator->advised.count > MOST_REMEMBERED)
		intmap_clear(&annotator->advised, NULL);
	vec_each(entry, &policies->services) {
		write_policies(annotator, entry);
		intmap_put_index(&annotator->advised, entry->service, until_ns + POLICIES_EVERY_NS);
	}
	pthread_mutex_unlock(&annotator->policies_lock);
}

static void read_policies(struct annotator *annotator, struct service_policies entry,
			  uint64_t until_ns)
{
	AUTO(answer_free) struct answer answer = { 0 };
	size_t advised;

	question_answer(&annotator->state,
			&(struct question){
				annotator->thorough ? ABOUT_CONSTRAINTS : ABOUT_SMALL_CONSTRAINTS,
				entry.root, .pids = entry.pids, .pid_count = entry.pid_count },
			&answer);
	entry.constraints = answer.constraints;
	pthread_mutex_lock(&annotator->policies_lock);
	advised = intmap_get_index(&annotator->advised, entry.service);
	if (advised == SIZE_MAX || advised <= until_ns)
		write_policies(annotator, &entry);
	pthread_mutex_unlock(&annotator->policies_lock);
}

static void run_batch(void *context, void *job)
{
	struct annotator *annotator = context;
	struct question_batch *batch = job;

	vec_each(entry, &batch->policies.services)
		read_policies(annotator, *entry, batch->until_ns);
	vec_each(question, &batch->questions) {
		if (question->mapping.name)
			identify(annotator, question);
		if (question->subject == ABOUT_VARIABLE && !question->mapping.id.size)
			continue;
		if (answer_one(annotator, question)) {
			question->subject = ABOUT_LAYOUT;
			answer_one(annotator, question);
		}
	}
	intmap_clear(&annotator->build_ids, free);
}

static void free_batch(void *job)
{
	struct question_batch *batch = job;

	policy_inventory_free(&batch->policies);
	vec_free(&batch->questions);
	arena_free(&batch->text);
	free(batch);
}

struct annotator *annotator_new(struct recorder *recorder, const struct step_reader *steps,
				bool thorough)
{
	struct annotator *annotator = xcalloc(1, sizeof(*annotator));

	annotator->recorder = recorder;
	annotator->state.steps = steps;
	annotator->thorough = thorough;
	pthread_mutex_init(&annotator->policies_lock, NULL);
	mailbox_init(&annotator->done);
	return annotator;
}

bool annotator_free(struct annotator *annotator, int quit_fd)
{
	uint64_t deadline = clock_now() + LAST_ANSWERS_NS;

	if (!annotator)
		return true;
	while (annotator->batches && clock_now() < deadline) {
		void *job = mailbox_take(&annotator->done, clock_now() + NS_PER_S / 10);

		if (job) {
			free_batch(job);
			annotator->batches--;
		}
		if (poll(&(struct pollfd){ quit_fd, POLLIN, 0 }, 1, 0) > 0)
			deadline = MIN(deadline, clock_now() + HURRIED_ANSWERS_NS);
	}
	if (annotator->batches ||
	    (annotator->worker && !worker_free(annotator->worker, free_batch, LAST_ANSWERS_NS)))
		return false;
	mailbox_free(&annotator->done, free_batch);
	symbols_free(annotator->state.symbols);
	intmap_clear(&annotator->asked, NULL);
	intmap_clear(&annotator->policies_due, NULL);
	intmap_clear(&annotator->advised, NULL);
	pthread_mutex_destroy(&annotator->policies_lock);
	intmap_clear(&annotator->written, NULL);
	free(annotator);
	return true;
}

struct review {
	struct annotator *annotator;
	const struct snapshot *snapshot;
	struct question_batch *batch;
	struct intmap asked; /* What may change, and the stacks that have been gone through. */
};

static void ask(struct review *review, enum subject subject, int pid, struct frame frame)
{
	struct question question = { subject, pid, .address = frame.address };
	struct mapping *mapping = &question.mapping;

	if (frame.area >= AREA_FIRST)
		*mapping = review->snapshot->areas.items[frame.area].mapping;
	else if (frame.area != AREA_KERNEL || subject != ABOUT_CODE)
		return;
	if (!intmap_add(may_change(&question) ? &review->asked : &review->annotator->asked,
			key_of(&question)))
		return;
	mapping->name = arena_text(&review->batch->text, mapping->name);
	mapping->file = arena_text(&review->batch->text, mapping->file);
	vec_add(&review->batch->questions, question);
}

static void ask_stack(struct review *review, int pid, const struct stack *stack,
		      const struct frame *frames)
{
	if (intmap_add(&review->asked, (uintptr_t)stack))
		for (uint32_t i = 0; i < stack->depth; i++)
			ask(review, ABOUT_CODE, pid, frames[stack->first + i]);
}

static void ask_trace(struct review *review, int pid, uint32_t id, bool allocates)
{
	const struct snap_objects *objects = &review->snapshot->objects;
	const struct stack *stack = id ? &objects->stacks.items[id] : NULL;

	if (!stack || !intmap_add(&review->asked, (uintptr_t)stack + 1 + allocates))
		return;
	ask_stack(review, pid, stack, objects->frames.items);
	for (uint32_t i = 0; i < stack->depth; i++)
		if (own_code_asks(review->snapshot, id, i, allocates))
			ask(review, ABOUT_CALL, pid, objects->frames.items[stack->first + i]);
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
		ask_trace(review, pid, use->allocated, true);
		ask_trace(review, pid, use->touched, false);
	}
	vec_each(cell, &snapshot->cells[BY_SPOT])
		if (spot_size(cell->key.spot) == 1 &&
		    snapshot->areas.items[cell->key.area].mapping.file)
			ask(review, ABOUT_VARIABLE, cell_process(snapshot, cell)->id,
			    (struct frame){ spot_start(cell->key.spot), cell->key.area });
	vec_each(holding, &snapshot->objects.holdings)
		ask_trace(review, snapshot->processes.items[holding->process].id,
			  holding->allocated, true);
}

/* Of the services that could have advice. Those that find no turn get one at the next review. */
static void ask_policies(struct review *review)
{
	const struct snapshot *snapshot = review->snapshot;
	struct policy_inventory *policies = &review->batch->policies;
	AUTO(workloads_free) struct workloads workloads;

	review->batch->until_ns = snapshot->until_ns;
	workloads_find(&workloads, snapshot);
	vec_each(cell, &snapshot->cells[BY_BAND]) {
		const struct workload *workload =
			&workloads.list.items[workloads.of_process[cell_owner(snapshot, cell)]];
		const size_t due =
			intmap_get_index(&review->annotator->policies_due, workload->key);

		if (policies->services.count < MOST_SERVICES && workload->pids.count &&
		    (due == SIZE_MAX || due <= snapshot->until_ns) &&
		    (cell_locality(snapshot, cell) == REMOTE || workload->device ||
		     workload->unseen.count)) {
			intmap_put_index(&review->annotator->policies_due, workload->key,
					 snapshot->until_ns + POLICIES_EVERY_NS);
			vec_add(&policies->services,
				workload_policy_entry(workload, &policies->arena));
		}
	}
}

void annotator_review(void *context, const struct snapshot *snapshot)
{
	struct annotator *annotator = context;
	struct review review = { annotator, snapshot, xcalloc(1, sizeof(*review.batch)) };

	for (void *job; (job = mailbox_take(&annotator->done, NO_WAIT)); annotator->batches--)
		free_batch(job);
	if (annotator->asked.count > MOST_REMEMBERED)
		intmap_clear(&annotator->asked, NULL);
	if (snapshot->topology.nodes.count > 1)
		ask_policies(&review);
	ask_names(&review);
	intmap_clear(&review.asked, NULL);
	/* A thread fails to start for want of memory. */
	if (!annotator->worker)
		annotator->worker =
			xcheck(worker_new("numatop-names", run_batch, annotator, &annotator->done));
	annotator->batches++;
	worker_post(annotator->worker, review.batch);
}
