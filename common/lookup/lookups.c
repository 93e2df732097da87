#include "common/lookup/lookups.h"

#include "common/lookup/worker.h"
#include "common/util/clock.h"
#include "common/util/intmap.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define RESCTRL_ROOT "/sys/fs/resctrl"
#define RENEW_NS NS_PER_S
/* An answer that took long is renewed only after this many times as long. */
#define REST_FACTOR 50
#define UNUSED_SNAPSHOTS 8
#define STOP_PATIENCE_NS (300 * NS_PER_MS)
/* To give up on resctrl's thread is to leave a group behind. */
#define CACHE_PATIENCE_NS (10 * NS_PER_S)

/* A slow debug file, a slow process and a slow resctrl each hold up only their own kind. */
enum desk { DESK_NAMES, DESK_PAGES, DESK_CACHE, DESK_COUNT };

struct job {
	uint64_t key, cost_ns;
	struct question question;
	struct answer answer;
};

struct entry {
	uint64_t key;
	struct job *job; /* The one that gave the answer; NULL before the first. */
	uint64_t renew_at;
	unsigned long asked_in; /* The snapshot. */
	bool pending;
};

struct lookups {
	int quit_fd, done_fd;
	struct oracle oracle;
	struct worker *workers[DESK_COUNT];
	struct intmap entries;
	unsigned long snapshot;
	size_t pending;
	uint64_t cache_key; /* Of the last question about cache use, or 0. */
};

struct lookups *lookups_new(int quit_fd)
{
	struct lookups *lookups = xcalloc(1, sizeof(*lookups));

	lookups->quit_fd = quit_fd;
	lookups->done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	lookups->oracle.resctrl.root = RESCTRL_ROOT;
	lookups->snapshot = 1;
	return lookups;
}

void lookups_use_recording(struct lookups *lookups, const char *symfs)
{
	lookups->oracle.recorded = true;
	lookups->oracle.symfs = symfs;
}

static void job_free(void *object)
{
	struct job *job = object;

	if (!job)
		return;
	answer_free(&job->answer);
	free((char *)job->question.mapping.name);
	free((char *)job->question.mapping.file);
	free(job);
}

static void entry_free(void *object)
{
	struct entry *entry = object;

	if (entry)
		job_free(entry->job);
	free(entry);
}

bool lookups_free(struct lookups *lookups)
{
	bool stopped[DESK_COUNT];

	for (int desk = 0; desk < DESK_COUNT; desk++)
		stopped[desk] =
			!lookups->workers[desk] ||
			worker_free(lookups->workers[desk], job_free,
				    desk == DESK_CACHE ? CACHE_PATIENCE_NS : STOP_PATIENCE_NS);
	if (stopped[DESK_CACHE])
		resctrl_release(&lookups->oracle.resctrl);
	if (stopped[DESK_NAMES] && lookups->oracle.symbols)
		symbols_free(lookups->oracle.symbols);
	intmap_clear(&lookups->entries, entry_free);
	close(lookups->done_fd);
	if (!stopped[DESK_NAMES] || !stopped[DESK_PAGES] || !stopped[DESK_CACHE])
		return false;
	free(lookups);
	return true;
}

static void work(void *oracle, void *object)
{
	const uint64_t start = clock_now();
	struct job *job = object;

	question_answer(oracle, &job->question, &job->answer);
	job->cost_ns = clock_now() - start;
}

static void post(struct lookups *lookups, uint64_t key, const struct question *question)
{
	const enum subject subject = question->subject;
	const enum desk desk = subject == ABOUT_CACHE_USE   ? DESK_CACHE
			       : subject >= ABOUT_PLACEMENT ? DESK_PAGES
							    : DESK_NAMES;
	struct job *job = xcalloc(1, sizeof(*job));
	struct mapping *mapping = &job->question.mapping;

	job->key = key;
	job->question = *question;
	mapping->name = mapping->name ? xstrdup(mapping->name) : NULL;
	mapping->file = mapping->file ? xstrdup(mapping->file) : NULL;
	if (!lookups->workers[desk])
		lookups->workers[desk] = worker_new(work, &lookups->oracle, lookups->done_fd);
	lookups->pending++;
	worker_post(lookups->workers[desk], job);
}

/* What a file says does not change; generated code, placement and cache use do. */
static uint64_t life_of(const struct job *job)
{
	const struct question *question = &job->question;

	if (question->subject == ABOUT_CACHE_USE)
		return 0;
	if (question->subject <= ABOUT_VARIABLE &&
	    (question->mapping.file || address_is_kernel(question->address)))
		return UINT64_MAX / 2;
	return MAX(RENEW_NS, REST_FACTOR * job->cost_ns);
}

static void take_in(struct lookups *lookups, struct job *job)
{
	struct entry *entry = intmap_get(&lookups->entries, job->key);
	/* The pages of a process that has gone stay where they were last seen. */
	const bool worse = entry && entry->job && entry->job->answer.residency.known &&
			   !job->answer.residency.known;

	lookups->pending--;
	if (entry) {
		entry->pending = false;
		entry->renew_at = clock_now() + life_of(job);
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
	eventfd_t ignored;

	eventfd_read(lookups->done_fd, &ignored);
	for (int desk = 0; desk < DESK_COUNT; desk++)
		for (struct job *job;
		     lookups->workers[desk] && (job = worker_take(lookups->workers[desk]));)
			take_in(lookups, job);
}

/* Only this question is out, so collecting outdates no answer that is in use. */
static void await(struct lookups *lookups, const struct entry *entry)
{
	struct pollfd ready[] = { { lookups->quit_fd, POLLIN, 0 },
				  { lookups->done_fd, POLLIN, 0 } };

	while (entry->pending && poll(ready, ARRAY_SIZE(ready), 100) >= 0 && !ready[0].revents)
		lookups_collect(lookups);
}

const struct answer *lookups_ask(struct lookups *lookups, uint64_t key,
				 const struct question *question)
{
	struct entry *entry;

	key = hash_mix(hash_mix(0, key), question->subject);
	entry = intmap_get(&lookups->entries, key);
	if (!entry) {
		entry = xcalloc(1, sizeof(*entry));
		entry->key = key;
		intmap_put(&lookups->entries, key, entry);
	}
	if (entry->asked_in != lookups->snapshot && !entry->pending &&
	    clock_now() >= entry->renew_at) {
		entry->pending = true;
		post(lookups, key, question);
		if (question->subject == ABOUT_CACHE_USE)
			lookups->cache_key = key;
		if (lookups->quit_fd >= 0)
			await(lookups, entry);
	}
	entry->asked_in = lookups->snapshot;
	return entry->job ? &entry->job->answer : NULL;
}

void lookups_advance(struct lookups *lookups)
{
	VEC(uint64_t) unused = { 0 };
	const struct entry *entry;

	lookups->snapshot++;
	intmap_each(entry, &lookups->entries)
		if (entry->asked_in + UNUSED_SNAPSHOTS < lookups->snapshot && !entry->pending)
			vec_add(&unused, entry->key);
	vec_each(key, &unused)
		entry_free(intmap_remove(&lookups->entries, *key));
	vec_free(&unused);
}

int lookups_fd(const struct lookups *lookups)
{
	return lookups->done_fd;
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
	post(lookups, 0, &(struct question){ .subject = ABOUT_CACHE_USE });
}
