#include "common/history/writer.h"

#include "common/advice/wording.h"
#include "common/history/coarsen.h"
#include "common/history/store.h"
#include "common/util/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define MIB (UINT64_C(1) << 20)
/* A chart reads a row of each, so there is a limit however small they are. */
#define MOST_PERIODS 30000
/* The calendar and the clock that times an interval drift apart. More than this is a step. */
#define MOST_DRIFT_NS NS_PER_S
/* The log is copied into the file, with an fsync, once it has so many pages. */
#define LOG_PAGES 512

struct history_writer {
	struct history_config config;
	struct database database;
	int fd;	   /* It holds the lock against a second writer. */
	bool made; /* We made the file, and have stored nothing yet. */
	uint64_t run;
	int64_t periods;
	struct leases leases;

	/* Of the last interval that was stored. */
	uint64_t wall_ns, elapsed_ns;
	struct intmap began_ms; /* Of each finding, by its key. */

	uint64_t failures;
	bool failing;
};

/* Of the size, what is kept for the log, so that writing can go on while a reader holds it. */
static uint64_t log_bytes(const struct history_writer *writer)
{
	const uint64_t most = writer->config.most_bytes;

	return MAX(most / 16, MIN(most * 5 / 8, 4 * MIB));
}

static int open_database(struct history_writer *writer, struct error *error)
{
	struct database *database = &writer->database;
	const uint64_t pages = MIN(log_bytes(writer) / 8 / DATABASE_PAGE_BYTES, LOG_PAGES);
	AUTO_FREE char *settings = xasprintf("PRAGMA journal_mode = WAL; PRAGMA synchronous = "
					     "NORMAL; PRAGMA secure_delete = FAST;"
					     "PRAGMA wal_autocheckpoint = %" PRIu64
					     "; PRAGMA journal_size_limit = %" PRIu64,
					     pages, 2 * pages * DATABASE_PAGE_BYTES);
	int status = database_open(database, true, error);

	if (status)
		return status;
	writer->run = (uint32_t)NUMBER(database, "SELECT max(run) + 1 FROM period");
	database_script(database, settings);
	/* The first read makes the log's files, without which a reader takes this for a copy. */
	writer->periods = NUMBER(database, "SELECT count(*) FROM period");
	status = database_finish(database, error);
	if (status)
		database_close(database);
	return status;
}

static int open_file(struct history_writer *writer, struct error *error)
{
	const int flags = O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
	const char *path = writer->config.path;
	struct stat file;

	writer->fd = open(path, flags | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
	writer->made = writer->fd >= 0;
	if (!writer->made && errno == EEXIST)
		writer->fd = open(path, flags);
	if (writer->fd < 0 || fstat(writer->fd, &file))
		return error_set(error, errno, "Cannot open '%s' for the history. %m.", path);
	if (!S_ISREG(file.st_mode))
		return error_set(error, EINVAL, "A history has to be a file, and '%s' is not.",
				 path);
	if (file.st_uid != geteuid())
		return error_set(error, EPERM,
				 "'%s' is another user's, who could read the history in it.", path);
	if (flock(writer->fd, LOCK_EX | LOCK_NB)) {
		writer->made = false;
		return error_set(error, EBUSY, "Another numatop is writing the history '%s'.",
				 path);
	}
	if (file.st_size)
		return database_check_header(writer->fd, path, error);
	/* SQLite gives its other files the same mode. */
	fchmod(writer->fd, S_IRUSR | S_IWUSR);
	return 0;
}

int history_writer_open(struct history_writer **result, const struct history_config *config,
			struct error *error)
{
	struct history_writer *writer = xcalloc(1, sizeof(*writer));
	int status;

	*writer = (struct history_writer){ *config, { config->path } };
	status = open_file(writer, error);
	/* A full disk is no reason not to start: each interval tries again. */
	if (status == 0 && (status = open_database(writer, error)) == -EIO)
		status = 0;
	if (status)
		history_writer_close(writer);
	*result = status ? NULL : writer;
	return status;
}

/* If the file has been moved or removed, as after damage, a new one takes its place. */
static int reopen(struct history_writer *writer, struct error *error)
{
	int status = 0;

	if (!writer->config.temporary && !file_is_open_as(writer->config.path, writer->fd)) {
		if (writer->database.handle)
			sqlite3_wal_checkpoint_v2(writer->database.handle, NULL,
						  SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
		database_close(&writer->database);
		close_indirect(&writer->fd);
		writer->wall_ns = 0;
		status = open_file(writer, error);
	}
	if (status) {
		close_indirect(&writer->fd);
		writer->fd = -1;
	}
	return status || writer->database.handle ? status : open_database(writer, error);
}

static int begin(struct history_writer *writer, struct error *error)
{
	struct database *database = &writer->database;
	const uint64_t bytes =
		(uint64_t)NUMBER(database, "PRAGMA page_count") * DATABASE_PAGE_BYTES;
	const char *log = sqlite3_filename_wal(sqlite3_db_filename(database->handle, "main"));
	struct stat file;

	if (stat(log, &file) == 0 && file.st_size &&
	    bytes + (uint64_t)file.st_size + log_bytes(writer) / 2 > writer->config.most_bytes &&
	    NUMBER(database, "PRAGMA wal_checkpoint(TRUNCATE)"))
		return error_set(error, EBUSY,
				 "The history '%s' is full, because a program keeps a transaction "
				 "open on it.",
				 database->path);
	EXECUTE(database, "BEGIN IMMEDIATE");
	return 0;
}

/* The file shrinks only if it is too large, as after a run with a larger size. */
static int make_room(struct history_writer *writer, struct error *error)
{
	struct database *database = &writer->database;
	const int64_t most =
		(int64_t)((writer->config.most_bytes - log_bytes(writer)) / DATABASE_PAGE_BYTES);
	const int64_t slack = (int64_t)(log_bytes(writer) / 8 / DATABASE_PAGE_BYTES);

	for (int64_t left = 1; left;) {
		const int64_t pages = NUMBER(database, "PRAGMA page_count"),
			      unused = NUMBER(database, "PRAGMA freelist_count");
		const bool shrinks = pages > most + slack && unused;
		int status;

		if (!shrinks && pages - unused <= most && writer->periods < MOST_PERIODS)
			break;
		status = begin(writer, error);
		if (status)
			return status;
		if (shrinks)
			database_script(database, "PRAGMA incremental_vacuum(64)");
		else
			left = coarsen_step(database);
		status = database_finish(database, error);
		if (status)
			return status;
		if (shrinks && NUMBER(database, "PRAGMA page_count") >= pages)
			break;
		writer->periods = shrinks || !left ? writer->periods : left;
	}
	return 0;
}

/* An interval starts where the last one ended, unless there was a gap or the clock was set. */
static struct period period_of(const struct history_writer *writer, const struct snapshot *snapshot)
{
	const uint64_t until_ns = snapshot->wall_ns / NS_PER_MS * NS_PER_MS;
	const uint64_t length_ns = MAX((uint64_t)llround(snapshot->seconds * 1000), 1) * NS_PER_MS;
	const uint64_t from_ns = until_ns - MIN(length_ns, until_ns);
	const bool follows = writer->wall_ns && snapshot->from_ns == writer->elapsed_ns &&
			     writer->wall_ns < until_ns &&
			     (uint64_t)llabs((int64_t)(from_ns - writer->wall_ns)) < MOST_DRIFT_NS;

	return (struct period){ follows ? writer->wall_ns : from_ns, until_ns };
}

static void date_results(struct history_writer *writer, struct results *results, struct period span)
{
	struct intmap began_ms = { 0 };

	vec_each(result, &results->list) {
		const size_t began = span.from_ns == writer->wall_ns
					     ? intmap_get_index(&writer->began_ms, result->key)
					     : SIZE_MAX;

		result->from_ns = span.from_ns;
		result->until_ns = span.until_ns;
		result->seconds = (double)(span.until_ns - span.from_ns) / NS_PER_S;
		result->began_ns = began == SIZE_MAX ? span.from_ns : began * NS_PER_MS;
		intmap_put_index(&began_ms, result->key, (size_t)MS(result->began_ns));
	}
	intmap_clear(&writer->began_ms, NULL);
	writer->began_ms = began_ms;
}

/* Moves the start past a stored period that it just reaches into. Returns whether it then fits. */
static bool fit(struct database *database, struct period *span)
{
	struct period_row stored;

	while (periods_find(database, span->from_ns, &stored) &&
	       stored.span.from_ns < span->until_ns) {
		if (stored.span.until_ns >= MIN(span->from_ns + MOST_DRIFT_NS, span->until_ns))
			return false;
		span->from_ns = stored.span.until_ns;
	}
	return true;
}

static int append(struct history_writer *writer, const struct snapshot *snapshot,
		  struct results *results, enum basis basis, struct error *error)
{
	struct database *database = &writer->database;
	struct storing storing = { { period_of(writer, snapshot), writer->run, .basis = basis },
				   writer->run << SERIAL_BITS,
				   writer->config.arguments,
				   &writer->leases };
	struct period *span = &storing.period.span;
	int status = make_room(writer, error) ?: begin(writer, error);
	bool fits;

	if (status)
		return status;
	fits = fit(database, span);
	date_results(writer, results, *span);
	/* A lease reaches back only to the period for which it was taken. */
	if (span->from_ns != writer->wall_ns)
		intmap_clear(&writer->leases.ids, NULL);
	if (fits)
		store_period(database, &storing, snapshot, results);
	else
		store_late_results(database, results);
	status = database_finish(database, error);
	writer->wall_ns = status ? 0 : span->until_ns;
	writer->elapsed_ns = snapshot->until_ns;
	writer->periods += status == 0 && fits;
	if (status || fits)
		return status;
	return error_set(error, EEXIST,
			 "The history '%s' already holds this time, as when the clock is set back, "
			 "so only findings are added.",
			 database->path);
}

void history_append(struct history_writer *writer, const struct snapshot *snapshot,
		    const struct table *findings, struct table_builder *builder)
{
	AUTO(arena_free) struct arena text = { 0 };
	AUTO_FREE struct results results = { .text = &text };
	struct error error, warning;
	int status = 0;

	if (!(snapshot->seconds > 0))
		return;
	if (!snapshot->wall_ns || MS(snapshot->wall_ns) >= LATEST_MS)
		status = error_set(&error, EINVAL, "A history needs the date, which is not known.");
	else
		status = reopen(writer, &error);
	if (status == 0) {
		results_gather(&results, snapshot, findings, builder);
		status = append(writer, snapshot, &results, advice_basis(findings->inputs.advice),
				&error);
	}
	writer->made &= status != 0;
	writer->failures += status != 0;
	if (status && !writer->failing) {
		error_set(&warning, 0, "Warning: %s Intervals are left out while that lasts.",
			  error.text);
		error_print(warning.text);
	}
	writer->failing = status;
}

uint64_t history_failures(const struct history_writer *writer)
{
	return writer->failures;
}

void history_writer_close(struct history_writer *writer)
{
	if (!writer)
		return;
	/* Without its log it is one plain file, which can be read on any medium. */
	if (writer->database.handle)
		database_script(&writer->database, "PRAGMA journal_mode = DELETE");
	database_close(&writer->database);
	if (writer->made)
		unlink(writer->config.path);
	close_indirect(&writer->fd);
	intmap_clear(&writer->leases.ids, NULL);
	intmap_clear(&writer->began_ms, NULL);
	free(writer);
}
