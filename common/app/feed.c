#include "common/app/feed.h"

#include <fcntl.h>
#include <sys/timerfd.h>

#define PROGRESS_EVERY_NS (NS_PER_S / 2)
#define ERASE_LINE "\r\033[K"

static void show_progress(void *context, uint64_t done, uint64_t total)
{
	struct feed *feed = context;

	if (!feed->progress_at || clock_now() < feed->progress_at)
		return;
	feed->progress_at = clock_now() + PROGRESS_EVERY_NS;
	feed->progress_shown = true;
	fprintf(stderr, ERASE_LINE "numatop: read %.0f MiB", (double)done / (1 << 20));
	if (total)
		fprintf(stderr, " (%.0f%%)", 100 * (double)done / (double)total);
}

static int read_ahead(struct feed *feed, struct error *error)
{
	const int status = feed->replay
				   ? replay_next(feed->replay, feed->accumulate, &feed->next, error)
				   : recall_next(&feed->recall, &feed->next, error);

	if (feed->progress_shown)
		fputs(ERASE_LINE, stderr);
	feed->progress_shown = false;
	return status;
}

/* The screen needs stdin for its keys. */
static int take_stdin(bool batch)
{
	const int fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	const int keys = open(batch ? "/dev/null" : "/dev/tty", O_RDONLY | O_CLOEXEC);

	if (keys >= 0) {
		dup2(keys, STDIN_FILENO);
		close(keys);
	}
	return fd;
}

/* By the calendar. That takes a first look at the file, so it cannot be a pipe. */
static int find_start(const struct options *options, int quit_fd, uint64_t *start_ns,
		      struct error *error)
{
	const char *path = options->input_path;
	const struct replay_config config = { path, &(struct scope){ .cgroup = NULL }, 1, quit_fd,
					      .samples_optional = true };
	struct snapshot *first = NULL;
	struct replay *replay = NULL;
	struct stat file;
	int status = 0;

	if (strcmp(path, "-") != 0 && stat(path, &file) == 0 && S_ISREG(file.st_mode))
		status = replay_open(&replay, open(path, O_RDONLY | O_CLOEXEC), &config, error)
				 ?: replay_next(replay, false, &first, error);
	if (first && first->wall_ns)
		*start_ns = first->wall_ns - first->until_ns;
	else if (status == 0)
		status = error_set(
			error, EINVAL,
			"It is not known when '%s' began, so give --from and --to in seconds.",
			path);
	snapshot_release(first);
	replay_free(replay);
	return status;
}

static int find_phase(const struct options *options, int quit_fd, struct phase *phase,
		      struct error *error)
{
	const struct given_moment *from = &options->from, *to = &options->to;
	uint64_t start_ns = 0;
	double from_s, to_s;
	const int status = MAX(from->kind, to->kind) > MOMENT_SINCE_START
				   ? find_start(options, quit_fd, &start_ns, error)
				   : 0;

	if (status)
		return status;
	from_s = from->kind ? moment_after(from, start_ns) : 0;
	to_s = to->kind ? moment_after(to, start_ns) : LATEST_S;
	if (from->kind && to->kind && to_s <= from_s)
		return error_set(error, EINVAL, "--to %s is not after --from %s.", to->text,
				 from->text);
	if (options->just_before) {
		const double length_s = to_s - from_s;

		to_s = from_s;
		from_s -= length_s;
	}
	*phase = (struct phase){ (uint64_t)(CLAMP(from_s, 0, LATEST_S) * NS_PER_S),
				 (uint64_t)(CLAMP(to_s, 0, LATEST_S) * NS_PER_S) };
	return 0;
}

static int open_replay(struct feed *feed, const struct options *options, int quit_fd,
		       struct error *error)
{
	const bool from_stdin = strcmp(options->input_path, "-") == 0;
	const uint64_t interval_ns = (uint64_t)(options->interval_s * NS_PER_S);
	const char *name = from_stdin ? "stdin" : options->input_path;
	/* Not blocking, because a FIFO would wait for its writer with our signals held back. */
	const int fd = from_stdin ? take_stdin(options->batch)
				  : open(options->input_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat file;
	int status;

	if (fd < 0)
		return error_set(error, errno, "Cannot open '%s'. %m.", name);
	feed->config = (struct replay_config){ name,
					       &options->scope,
					       interval_ns,
					       quit_fd,
					       show_progress,
					       feed,
					       options->batch ? options->depth : DEPTH_TOUCHES,
					       options_accept_no_source(options),
					       archive_add,
					       feed->archive,
					       options->from.kind || options->to.kind ? &feed->phase
										      : NULL };
	feed->progress_at = isatty(STDERR_FILENO) ? clock_now() + PROGRESS_EVERY_NS : 0;
	status = find_phase(options, quit_fd, &feed->phase, error);
	if (status)
		close(fd);
	else
		status = replay_open(&feed->replay, fd, &feed->config, error);
	if (status)
		return status;
	feed->file = fstat(fd, &file) == 0 && S_ISREG(file.st_mode) ? fd : -1;
	if (interval_ns && !from_stdin && feed->file >= 0)
		replay_read_names(feed->replay, open(options->input_path, O_RDONLY | O_CLOEXEC));
	return 0;
}

int feed_open_recording(struct feed *feed, const struct options *options, int quit_fd,
			struct error *error)
{
	/* On the screen it plays at the speed at which it was recorded. */
	const struct itimerspec beat = {
		ns_timespec(options->batch ? 1 : (uint64_t)(options->interval_s * NS_PER_S)),
		ns_timespec(1)
	};
	int status;

	feed->timer = -1;
	feed->archive = archive_new();
	feed->left = options->iterations;
	feed->lingers = !options->batch && !options->iterations;
	status = history_recognise(options->input_path)
			 ? recall_open(&feed->recall, options, error)
			 : open_replay(feed, options, quit_fd, error);
	if (status)
		return status;
	feed->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	if (feed->timer < 0 || timerfd_settime(feed->timer, 0, &beat, NULL))
		return error_set(error, errno, "Cannot make a timer. %m.");
	status = read_ahead(feed, error);
	if (!options->batch)
		feed->progress_at = 0;
	if (status == 0 && !feed->next)
		return error_set(error, ENODATA, "'%s' holds no interval.", feed->config.name);
	return status;
}

bool feed_close(struct feed *feed)
{
	if (!feed->replay && !feed->recall.history)
		return live_stop(feed->live);
	if (feed->replay && *replay_warning(feed->replay))
		error_print(replay_warning(feed->replay));
	snapshot_release(feed->next);
	replay_free(feed->replay);
	history_close(feed->recall.history);
	close(feed->timer);
	return true;
}

int feed_fd(const struct feed *feed)
{
	if (feed->live)
		return live_fd(feed->live);
	return feed->next && !feed->paused ? feed->timer : -1;
}

int feed_take(struct feed *feed, struct snapshot **snapshot, struct error *error)
{
	uint64_t beats;
	int status = 0;

	*snapshot = feed->live ? live_take(feed->live) : NULL;
	feed->ended |= *snapshot && (*snapshot)->last;
	if (feed->live || feed_fd(feed) < 0 || read(feed->timer, &beats, sizeof(beats)) < 0)
		return 0;
	*snapshot = feed->next;
	feed->next = NULL;
	if (--feed->left)
		status = read_ahead(feed, error);
	/* Damage that directly follows an interval is found only now. */
	if (!feed->next && feed->replay)
		replay_tell_damage(feed->replay, *snapshot);
	(*snapshot)->last = !feed->next && !feed->lingers;
	return status;
}

void feed_refresh(struct feed *feed)
{
	struct itimerspec beat;

	if (feed->live) {
		live_refresh(feed->live);
	} else if (timerfd_gettime(feed->timer, &beat) == 0) {
		beat.it_value = ns_timespec(1);
		timerfd_settime(feed->timer, 0, &beat, NULL);
	}
}

void feed_request(struct feed *feed, const struct collect_request *request, bool paused)
{
	feed->accumulate = request->accumulate;
	feed->paused = paused;
	if (feed->live)
		live_request(feed->live, request);
}
