#include "common/lookup/lookups.h"

#include "common/util/clock.h"
#include "common/util/worker.h"

#include <malloc.h>
#include <poll.h>

#define RESCTRL_ROOT "/sys/fs/resctrl"
#define RENEW_NS NS_PER_S
/* An answer that took long is renewed only after this many times as long. */
#define REST_FACTOR 50
/* Policies that look the same last so many times as long again, in a run that stays on. */
#define UNCHANGED_FACTOR 300
/* Such a run keeps no more symbols than these. They have room for a JVM, or for a kernel. */
#define KEPT_NAME_BYTES ((size_t)10 << 20)
#define UNUSED_SNAPSHOTS 8
#define LAST_WAIT_NS (2 * NS_PER_S)
#define STOP_TIMEOUT_NS (300 * NS_PER_MS)
/* To give up on resctrl's thread is to leave a group behind. */
#define CACHE_TIMEOUT_NS (10 * NS_PER_S)

/* A slow debug file, a slow process and a slow resctrl each hold up only their own kind. */
enum lane { LANE_NAMES, LANE_PAGES, LANE_CACHE, LANE_COUNT };

struct job {
	uint64_t key, cost_ns;
	struct question question;
	struct answer answer;
};

struct cached_answer {
	uint64_t key;
	struct job *job; /* The one that gave the answer; NULL before the first. */
	uint64_t renew_at;
	unsigned long asked_in; /* The snapshot. */
	bool pending;
};

struct lookups {
	VEC(struct job *) noted;
	struct mailbox answered;
	struct lookup_state state;
	struct worker *workers[LANE_COUNT];
	struct intmap entries;
	unsigned long snapshot;
	size_t pending;
	uint64_t cache_key; /* Of the last question about cache use, or 0. */
	int quit_fd;
	uint64_t patience_ns;
	uint64_t deadline; /* Of all waits, once the user or the patience has set one; else 0. */
	bool gave_up;
};

struct lookups *lookups_new(void)
{
	struct lookups *lookups = xcalloc(1, sizeof(*lookups));

	mailbox_init(&lookups->answered);
	mailbox_make_pollable(&lookups->answered);
	lookups->state.resctrl.root = RESCTRL_ROOT;
	lookups->snapshot = 1;
	lookups_limit_waits(lookups, -1, NO_DEADLINE);
	return lookups;
}

void lookups_use_steps(struct lookups *lookups, const struct step_reader *steps)
{
	lookups->state.steps = steps;
}

void lookups_use_recording(struct lookups *lookups, const char *symfs, struct archive *archive)
{
	lookups->state.recorded = true;
	lookups->state.symfs = symfs;
	lookups->state.archive = archive;
}

void lookups_stay_on(struct lookups *lookups)
{
	lookups->state.stays_on = true;
}

void lookups_limit_waits(struct lookups *lookups, int quit_fd, uint64_t patience_ns)
{
	lookups->quit_fd = quit_fd;
	lookups->patience_ns = patience_ns;
}

static void job_free(void *object)
{
	struct job *job = object;

	if (!job)
		return;
	answer_free(&job->answer);
	free((char *)job->question.mapping.name);
	free((char *)job->question.mapping.file);
	free((int *)job->question.pids);
	free(job);
}

static void entry_free(void *object)
{
	struct cached_answer *entry = object;

	if (entry)
		job_free(entry->job);
	free(entry);
}

bool lookups_free(struct lookups *lookups)
{
	bool stopped[LANE_COUNT];

	for (int lane = 0; lane < LANE_COUNT; lane++)
		stopped[lane] =
			!lookups->workers[lane] ||
			worker_free(lookups->workers[lane], job_free,
				    lane == LANE_CACHE ? CACHE_TIMEOUT_NS : STOP_TIMEOUT_NS);
	if (stopped[LANE_CACHE])
		resctrl_release(&lookups->state.resctrl);
	if (stopped[LANE_NAMES])
		symbols_free(lookups->state.symbols);
	intmap_clear(&lookups->entries, entry_free);
	vec_each(job, &lookups->noted)
		job_free(*job);
	vec_free(&lookups->noted);
	if (!stopped[LANE_NAMES] || !stopped[LANE_PAGES] || !stopped[LANE_CACHE])
		return false;
	physmap_free(&lookups->state.physmap);
	mailbox_free(&lookups->answered, job_free);
	free(lookups);
	return true;
}

static void work(void *state, void *object)
{
	const uint64_t start = clock_now();
	struct job *job = object;

	question_answer(state, &job->question, &job->answer);
	job->cost_ns = clock_now() - start;
}

static void note(struct lookups *lookups, uint64_t key, const struct question *question)
{
	struct job *job = xcalloc(1, sizeof(*job));
	struct mapping *mapping = &job->question.mapping;

	job->key = key;
	job->question = *question;
	mapping->name = xstrdup(mapping->name);
	mapping->file = xstrdup(mapping->file);
	if (question->pids)
		job->question.pids = xmemdup(question->pids, question->pid_count * sizeof(int));
	lookups->pending++;
	vec_add(&lookups->noted, job);
}

void lookups_fetch(struct lookups *lookups)
{
	vec_each(job, &lookups->noted) {
		const enum subject subject = (*job)->question.subject;
		const enum lane lane = subject >= ABOUT_PLACEMENT ? LANE_PAGES : LANE_NAMES;
		struct worker **worker =
			&lookups->workers[subject == ABOUT_CACHE_USE ? LANE_CACHE : lane];

		/* A thread fails to start for want of memory. */
		if (!*worker)
			*worker = xcheck(worker_new("numatop-lookup", work, &lookups->state,
						    &lookups->answered));
		worker_post(*worker, *job);
	}
	lookups->noted.count = 0;
}

/* What a file says does not change; generated code, placement and cache use do. */
static uint64_t life_of(const struct lookups *lookups, const struct job *job)
{
	const struct question *question = &job->question;

	if (question->subject == ABOUT_CACHE_USE)
		return 0;
	/* A replay comes upon later policies as it goes. */
	if (lookups->state.recorded && question->pid_count)
		return 0;
	if (question->subject <= ABOUT_VARIABLE &&
	    (question->mapping.file || address_is_kernel(question->address)))
		return UINT64_MAX / 2;
	return MAX(RENEW_NS, REST_FACTOR * job->cost_ns);
}

static void take_in(struct lookups *lookups, struct job *job)
{
	struct cached_answer *entry = intmap_get(&lookups->entries, job->key);
	/* The pages of a process that has gone stay where they were last seen. */
	const bool worse = entry && entry->job && entry->job->answer.residency.known &&
			   !job->answer.residency.known;

	lookups->pending--;
	if (entry) {
		entry->pending = false;
		entry->renew_at = clock_now() + life_of(lookups, job);
	}
	if (!entry || worse) {
		job_free(job);
		return;
	}
	job_free(entry->job);
	entry->job = job;
}

void lookups_collect(struct lookups *lookups)
{
	for (struct job *job; (job = mailbox_take(&lookups->answered, NO_WAIT));)
		take_in(lookups, job);
}

/* While no thread has a question. */
static void shed_names(struct lookup_state *state)
{
	size_t bytes;

	if (!state->stays_on || !state->symbols)
		return;
	bytes = symbols_bytes(state->symbols);
	if (bytes > KEPT_NAME_BYTES) {
		symbols_free(state->symbols);
		state->symbols = NULL;
	}
	/* To read a table takes several times the memory that it then keeps. */
	if (bytes != state->name_bytes || !state->symbols)
		malloc_trim(0);
	state->name_bytes = bytes;
}

bool lookups_await(struct lookups *lookups)
{
	uint64_t heard = clock_now();

	lookups_fetch(lookups);
	while (lookups->pending) {
		const size_t pending = lookups->pending;
		struct pollfd ready[] = { { lookups->deadline ? -1 : lookups->quit_fd, POLLIN, 0 },
					  { lookups->answered.fd, POLLIN, 0 } };

		poll(ready, ARRAY_SIZE(ready), 100);
		lookups_collect(lookups);
		if (lookups->pending < pending)
			heard = clock_now();
		if (!lookups->deadline &&
		    (ready[0].revents || clock_now() - heard > lookups->patience_ns))
			lookups->deadline = clock_now() + LAST_WAIT_NS;
		if (lookups->deadline && clock_now() > lookups->deadline)
			break;
	}
	if (!lookups->pending) {
		lookups->deadline = 0;
		shed_names(&lookups->state);
	}
	lookups->gave_up |= lookups->pending > 0;
	return !lookups->pending;
}

bool lookups_gave_up(const struct lookups *lookups)
{
	return lookups->gave_up;
}

static bool is_due(const struct lookups *lookups, const struct cached_answer *entry,
		   const struct question *question)
{
	const struct job *job = entry->job;
	const bool unchanged = lookups->state.stays_on && job && job->answer.constraints &&
			       question->state && question->state == job->question.state;

	return clock_now() >=
	       entry->renew_at + (unchanged ? UNCHANGED_FACTOR * life_of(lookups, job) : 0);
}

const struct answer *lookups_ask(struct lookups *lookups, uint64_t key,
				 const struct question *question)
{
	struct cached_answer *entry;

	key = hash_mix(hash_mix(0, key), question->subject);
	entry = intmap_obtain(&lookups->entries, key, sizeof(*entry), NULL);
	entry->key = key;
	if (entry->asked_in != lookups->snapshot && !entry->pending &&
	    is_due(lookups, entry, question)) {
		entry->pending = true;
		note(lookups, key, question);
		if (question->subject == ABOUT_CACHE_USE)
			lookups->cache_key = key;
	}
	entry->asked_in = lookups->snapshot;
	return entry->job ? &entry->job->answer : NULL;
}

void lookups_advance(struct lookups *lookups)
{
	const struct cached_answer *entry;

	lookups->snapshot++;
	intmap_each_safe(entry, &lookups->entries)
		if (entry->asked_in + UNUSED_SNAPSHOTS < lookups->snapshot && !entry->pending)
			entry_free(intmap_remove(&lookups->entries, entry->key));
}

int lookups_fd(const struct lookups *lookups)
{
	return lookups->answered.fd;
}

bool lookups_are_pending(const struct lookups *lookups)
{
	return lookups->pending;
}

void lookups_release_cache(struct lookups *lookups)
{
	if (!lookups->cache_key)
		return;
	entry_free(intmap_remove(&lookups->entries, lookups->cache_key));
	lookups->cache_key = 0;
	note(lookups, 0, &(struct question){ .subject = ABOUT_CACHE_USE });
}
