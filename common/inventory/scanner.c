#include "common/inventory/scanner.h"

#include "common/inventory/scan.h"
#include "common/sys/procfs.h"
#include "common/util/clock.h"
#include "common/util/mailbox.h"

/* An inventory is renewed only after this many times the CPU time that it took. */
#define REST_FACTOR 10
#define BACKGROUND_REST_FACTOR 200
/* For the screen's verdict, which nobody has asked for. It alone skips idle processes there. */
#define VERDICT_REST_FACTOR 1000
/* In the background the least rest doubles from the first to the second. */
#define FIRST_BACKGROUND_REST_NS (NS_PER_S / 2)
#define BACKGROUND_DOUBLINGS 6U
#define SCREEN_WAIT_NS (100 * NS_PER_MS)
#define BATCH_WAIT_NS (30 * NS_PER_S)
#define HELD_UP_NS NS_PER_S
#define MOST_HELD_UP 16
#define STOP_TIMEOUT_NS (300 * NS_PER_MS)

struct scan_job {
	struct scan scan;
	pthread_t thread;
	atomic_int tid;
	struct mailbox done;
	uint64_t cost_ns;
	/* The scanner's own: when it last saw the scan make progress, and how far that was. */
	uint64_t moved_at;
	unsigned long steps;
};

static void *run(void *context)
{
	struct scan_job *job = context;

	pthread_setname_np(pthread_self(), "numatop-scan");
	atomic_store(&job->tid, gettid());
	scan_run(&job->scan);
	job->cost_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
	mailbox_post(&job->done, job);
	return NULL;
}

/* Once its mailbox has said that it is done. */
static void job_free(struct scan_job *job)
{
	pthread_join(job->thread, NULL);
	scan_free(&job->scan);
	mailbox_free(&job->done, NULL);
	free(job);
}

/* While nothing is asked for, the latest grows old, and the next request has to start afresh. */
void scanner_request(struct scanner *scanner, const struct inventory_request *request)
{
	scanner->request = *request;
	if (request->parts || request->background_parts)
		return;
	inventory_release(scanner->latest);
	scanner->latest = NULL;
}

bool scanner_is_lacking(const struct scanner *scanner)
{
	const struct inventory_request *request = &scanner->request;
	const unsigned int parts = request->parts | request->background_parts;

	return parts && !inventory_has(scanner->latest, parts, request->focus);
}

bool scanner_is_due(const struct scanner *scanner)
{
	const struct inventory_request *request = &scanner->request;
	uint64_t rest_ns = REST_FACTOR * scanner->cost_ns;

	if (scanner->job || !(request->parts | request->background_parts))
		return false;
	if (!request->parts)
		rest_ns =
			MAX((request->skips_idle ? VERDICT_REST_FACTOR : BACKGROUND_REST_FACTOR) *
				    scanner->cost_ns,
			    FIRST_BACKGROUND_REST_NS << MIN(scanner->count, BACKGROUND_DOUBLINGS));
	return scanner_is_lacking(scanner) || clock_now() >= scanner->ended_at + rest_ns;
}

void scanner_start(struct scanner *scanner, const struct topology *topology,
		   const struct numbers *scope, const struct numbers *gone)
{
	struct scan_job *job = xcalloc(1, sizeof(*job));
	struct scan *scan = &job->scan;
	size_t kept = 0;

	vec_each(earlier, &scanner->held_up) {
		if (mailbox_take(&(*earlier)->done, NO_WAIT)) {
			job_free(*earlier);
			continue;
		}
		vec_add(&scan->stuck.list, atomic_load(&(*earlier)->scan.waiting_for));
		scanner->held_up.items[kept++] = *earlier;
	}
	scanner->held_up.count = kept;
	numbers_sort(&scan->stuck);
	scan->root = "";
	scan->parts = scanner->request.parts | scanner->request.background_parts;
	scan->focus = scanner->request.focus;
	scan->skips_idle = scanner->request.skips_idle;
	scan->previous = inventory_hold(scanner->latest);
	topology_copy(&scan->topology, topology);
	scan->carries = scanner->request.carries;
	vec_copy(&scan->scope.list, &scope->list);
	vec_copy(&scan->gone.list, &gone->list);
	mailbox_init(&job->done);
	job->moved_at = clock_now();
	/* A thread fails to start for want of memory. */
	scanner->job = xcheck(pthread_create(&job->thread, NULL, run, job) ? NULL : job);
}

static struct inventory *finish(struct scanner *scanner)
{
	struct scan_job *job = scanner->job;

	inventory_release(scanner->latest);
	scanner->latest = inventory_hold(job->scan.inventory);
	scanner->ended_at = clock_now();
	/* The first scan says nothing of the cost of those that carry from it. */
	scanner->cost_ns = job->scan.carries && !job->scan.has_previous ? 0 : job->cost_ns;
	scanner->count++;
	scanner->job = NULL;
	job_free(job);
	return scanner->latest;
}

static void restart_if_held_up(struct scanner *scanner)
{
	struct scan_job *job = scanner->job;
	const unsigned long steps = atomic_load(&job->scan.steps);
	struct topology topology;
	AUTO_FREE struct numbers scope = { 0 }, gone = { 0 };

	if (steps != job->steps)
		job->moved_at = clock_now();
	job->steps = steps;
	/* On a busy machine a step can be slow without waiting for any lock. */
	if (clock_now() < job->moved_at + HELD_UP_NS || !atomic_load(&job->scan.waiting_for) ||
	    scanner->held_up.count == MOST_HELD_UP ||
	    !procfs_is_asleep("", getpid(), atomic_load(&job->tid)))
		return;
	/* Starting can free the job, if it has ended after all. */
	topology_copy(&topology, &job->scan.topology);
	vec_copy(&scope.list, &job->scan.scope.list);
	vec_copy(&gone.list, &job->scan.gone.list);
	atomic_store(&job->scan.cancelled, true);
	vec_add(&scanner->held_up, job);
	scanner_start(scanner, &topology, &scope, &gone);
	topology_free(&topology);
}

struct inventory *scanner_collect(struct scanner *scanner, bool wait)
{
	const struct inventory_request *request = &scanner->request;
	uint64_t deadline = clock_now();

	if (wait && (request->parts || scanner_is_lacking(scanner)))
		deadline += request->batch ? BATCH_WAIT_NS : SCREEN_WAIT_NS;
	while (scanner->job) {
		if (mailbox_take(&scanner->job->done, MIN(deadline, clock_now() + HELD_UP_NS / 4)))
			return finish(scanner);
		restart_if_held_up(scanner);
		if (clock_now() >= deadline)
			break;
	}
	return NULL;
}

/* A job that does not end in time keeps all that it uses, and ends with the program. */
void scanner_free(struct scanner *scanner)
{
	const uint64_t deadline = clock_now() + STOP_TIMEOUT_NS;

	if (scanner->job) {
		atomic_store(&scanner->job->scan.cancelled, true);
		vec_add(&scanner->held_up, scanner->job);
	}
	vec_each(job, &scanner->held_up) {
		if (mailbox_take(&(*job)->done, deadline))
			job_free(*job);
		else
			pthread_detach((*job)->thread);
	}
	vec_free(&scanner->held_up);
	inventory_release(scanner->latest);
}
