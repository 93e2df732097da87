#include "common/app/seeker.h"

#include "common/history/writer.h"
#include "common/ui/timebar.h"
#include "common/util/worker.h"
#include "common/views/views.h"

#include <fcntl.h>
#include <sys/eventfd.h>

#define INDEX_BYTES (UINT64_C(256) << 20)

struct seek_job {
	uint64_t time_ns; /* 0 for the job that makes the index. */
	struct snapshot *snapshot;
	int status;
	struct error error;
};

struct seeker {
	const struct run *run;
	uint64_t step_ns;
	int stop; /* Readable, and `stopping` set, once the threads are to end. */
	atomic_bool stopping;
	struct mailbox done;
	struct worker *indexer, *replayer;

	char *folder, *path; /* Of the index. */
	struct history_writer *writer;
	struct history *index;
	struct scope everything;
	bool indexing;
	const struct seek_job *wanted;

	/* The replayer's own. */
	struct replay *replay;
	uint64_t reached_ns;
};

uint64_t seeker_time_of(const struct run *run, const struct snapshot *snapshot)
{
	return snapshot->wall_ns ?: UNDATED_NS + run->feed.phase.from_ns + snapshot->until_ns;
}

/* The same file, even if it has been renamed or replaced since. */
static int open_again(const struct seeker *seeker, struct replay **replay, enum depth depth,
		      struct archive *archive, struct error *error)
{
	const struct feed *feed = &seeker->run->feed;
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", feed->file);
	const int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct replay_config config = feed->config;

	if (fd < 0)
		return error_set(error, errno, "Cannot open '%s' again. %m.", config.name);
	config.interval_ns = seeker->step_ns;
	config.quit_fd = seeker->stop;
	config.progress = NULL;
	config.depth = depth;
	config.archive = archive;
	return replay_open(replay, fd, &config, error);
}

static void index_interval(struct seeker *seeker, struct table_builder *builder,
			   struct snapshot *snapshot)
{
	AUTO(table_free) struct table findings;
	struct check check = { 0 };

	snapshot->wall_ns = seeker_time_of(seeker->run, snapshot);
	check_note_run(&check, snapshot);
	lookups_advance(builder->lookups);
	builder_build_complete(builder, &findings, snapshot,
			       &(struct query){ &view_advice, .doubt = check.doubt });
	history_append(seeker->writer, snapshot, &findings, builder);
}

/* It has an archive of its own, in which each service's policies are those of its time. */
static void make_index(void *context, void *argument)
{
	struct seeker *seeker = context;
	struct seek_job *job = argument;
	struct archive *archive = archive_new();
	struct table_builder builder = { lookups_new() };
	struct snapshot *snapshot = NULL;
	struct replay *replay = NULL;

	lookups_use_steps(builder.lookups, seeker->run->platform->steps);
	lookups_limit_waits(builder.lookups, seeker->stop, NO_DEADLINE);
	lookups_use_recording(builder.lookups, seeker->run->options->symfs, archive);
	job->status = open_again(seeker, &replay, DEPTH_USUAL, archive, &job->error);
	while (!job->status && !seeker->stopping &&
	       !(job->status = replay_next(replay, false, &snapshot, &job->error)) && snapshot) {
		index_interval(seeker, &builder, snapshot);
		snapshot_release(snapshot);
		if (history_failures(seeker->writer))
			job->status = error_set(
				&job->error, ENOSPC,
				"Cannot write the rest of the index. TMPDIR may be full.");
	}
	replay_free(replay);
	if (builder_free(&builder))
		archive_free(archive);
}

/* It gives way to any later job, which may be able to go on from there. */
static void replay_to(void *context, void *argument)
{
	struct seeker *seeker = context;
	struct seek_job *job = argument;
	struct snapshot *snapshot;

	while (!job->status && !job->snapshot && !seeker->stopping &&
	       !worker_has_backlog(seeker->replayer)) {
		if (!seeker->replay || seeker->reached_ns > job->time_ns) {
			replay_free(seeker->replay);
			seeker->replay = NULL;
			seeker->reached_ns = 0;
			job->status = open_again(seeker, &seeker->replay, DEPTH_TOUCHES,
						 seeker->run->feed.archive, &job->error);
			continue;
		}
		job->status = replay_next(seeker->replay, false, &snapshot, &job->error);
		if (!snapshot)
			return;
		seeker->reached_ns = seeker_time_of(seeker->run, snapshot);
		if (seeker->reached_ns > job->time_ns)
			job->snapshot = snapshot;
		else
			snapshot_release(snapshot);
	}
}

static void free_job(void *argument)
{
	struct seek_job *job = argument;

	snapshot_release(job->snapshot);
	free(job);
}

/* Both ends keep their files open, so that not even a kill leaves the index behind. */
static void remove_index(const struct seeker *seeker)
{
	static const char *const suffixes[] = { "", "-wal", "-shm" };

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		AUTO_FREE char *path = xasprintf("%s%s", seeker->path, suffixes[i]);

		unlink(path);
	}
	rmdir(seeker->folder);
}

int seeker_start(struct seeker **result, const struct run *run, uint64_t step_ns,
		 struct error *error)
{
	const char *parent = getenv("TMPDIR") && *getenv("TMPDIR") ? getenv("TMPDIR") : "/var/tmp";
	struct seeker *seeker = xcalloc(1, sizeof(*seeker));
	int status = 0;

	seeker->run = run;
	seeker->step_ns = step_ns;
	seeker->stop = eventfd(0, EFD_CLOEXEC);
	seeker->folder = xasprintf("%s/numatop.XXXXXX", parent);
	mailbox_init(&seeker->done);
	if (seeker->stop < 0 || mailbox_make_pollable(&seeker->done) || !mkdtemp(seeker->folder))
		status = error_set(error, errno, "Cannot make an index in %s. %m.", parent);
	if (status == 0) {
		seeker->path = xasprintf("%s/index", seeker->folder);
		status = history_writer_open(
			&seeker->writer,
			&(struct history_config){ seeker->path, INDEX_BYTES, .temporary = true },
			error);
	}
	if (status) {
		seeker_free(seeker);
		return status;
	}
	/* A thread fails to start for want of memory. */
	seeker->indexer = xcheck(worker_new("numatop-index", make_index, seeker, &seeker->done));
	seeker->replayer = xcheck(worker_new("numatop-seek", replay_to, seeker, &seeker->done));
	seeker->indexing = true;
	worker_post(seeker->indexer, xcalloc(1, sizeof(struct seek_job)));
	*result = seeker;
	return 0;
}

void seeker_free(struct seeker *seeker)
{
	if (!seeker)
		return;
	seeker->stopping = true;
	eventfd_write(seeker->stop, 1);
	if (seeker->indexer) {
		worker_free(seeker->indexer, free_job, NO_DEADLINE);
		worker_free(seeker->replayer, free_job, NO_DEADLINE);
	}
	mailbox_free(&seeker->done, free_job);
	replay_free(seeker->replay);
	history_close(seeker->index);
	history_writer_close(seeker->writer);
	if (seeker->path && !seeker->index)
		remove_index(seeker);
	close(seeker->stop);
	free(seeker->folder);
	free(seeker->path);
	free(seeker);
}

struct history *seeker_index(struct seeker *seeker)
{
	struct error too_soon;

	if (!seeker->index &&
	    history_open(&seeker->index, seeker->path, &seeker->everything, &too_soon) == 0)
		remove_index(seeker);
	return seeker->index;
}

bool seeker_is_indexing(const struct seeker *seeker)
{
	return seeker->indexing;
}

bool seeker_is_replaying(const struct seeker *seeker)
{
	return seeker->wanted;
}

void seeker_want(struct seeker *seeker, uint64_t time_ns)
{
	struct seek_job *job = time_ns ? xcalloc(1, sizeof(*job)) : NULL;

	seeker->wanted = job;
	if (!job)
		return;
	job->time_ns = time_ns;
	worker_post(seeker->replayer, job);
}

int seeker_fd(const struct seeker *seeker)
{
	return seeker->done.fd;
}

int seeker_take(struct seeker *seeker, struct snapshot **snapshot, struct error *error)
{
	int status = 0;

	*snapshot = NULL;
	for (struct seek_job *job; (job = mailbox_take(&seeker->done, NO_WAIT)); free_job(job)) {
		seeker->indexing &= job->time_ns != 0;
		if (job->status) {
			status = job->status;
			*error = job->error;
		}
		if (job == seeker->wanted) {
			*snapshot = snapshot_hold(job->snapshot);
			seeker->wanted = NULL;
		}
	}
	return status;
}
