#include "common/history/history.h"

#include "common/history/recollect.h"
#include "common/history/results.h"
#include "common/util/file.h"

#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>

struct history {
	struct database database;
	const struct scope *scope;
};

bool history_recognise(const char *path)
{
	struct stat file;
	/* To open a FIFO would wake its writer. */
	const AUTO_CLOSE int fd = stat(path, &file) == 0 && S_ISREG(file.st_mode)
					  ? open(path, O_RDONLY | O_CLOEXEC)
					  : -1;

	return database_recognise(fd);
}

static int check_file(const char *path, struct error *error)
{
	const AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	return fd < 0 ? error_set(error, errno, "Cannot open '%s'. %m.", path)
		      : database_check_header(fd, path, error);
}

int history_open(struct history **result, const char *path, const struct scope *scope,
		 struct error *error)
{
	struct history *history = xmemdup(&(struct history){ { path }, scope }, sizeof(*history));
	struct period extent;
	int status = check_file(path, error) ?: database_open(&history->database, false, error);

	if (status == 0)
		status = history_extent(history, &extent, error);
	if (status)
		history_close(history);
	*result = status ? NULL : history;
	return status;
}

void history_close(struct history *history)
{
	if (history)
		database_close(&history->database);
	free(history);
}

static struct database *begin(struct history *history)
{
	database_follow(&history->database);
	EXECUTE(&history->database, "BEGIN");
	return &history->database;
}

/* `lack` says what is missing, unless it was found. */
static int finish(struct history *history, bool found, const char *lack, struct error *error)
{
	const int status = database_finish(&history->database, error);

	if (status || found)
		return status;
	return error_set(error, ENOENT, "The history '%s' holds %s.", history->database.path, lack);
}

static bool find_before(struct database *database, uint64_t time_ns, struct period_row *row)
{
	return periods_take(database,
			    SELECT(database,
				   PERIODS("from_ms < ?1 AND until_ms <= ?1 ORDER BY from_ms DESC"),
				   WHOLE(MS(time_ns))),
			    row);
}

static bool find_extent(struct database *database, struct period *extent)
{
	struct period_row first, last;

	if (!periods_find(database, 0, &first) || !find_before(database, UINT64_MAX, &last))
		return false;
	*extent = (struct period){ first.span.from_ns, last.span.until_ns };
	return true;
}

int history_extent(struct history *history, struct period *extent, struct error *error)
{
	return finish(history, find_extent(begin(history), extent), "no interval yet", error);
}

int history_find(struct history *history, uint64_t time_ns, enum bearing direction,
		 struct period *found, struct error *error)
{
	struct period_row row;
	const bool exists =
		(direction == FORWARD ? periods_find : find_before)(begin(history), time_ns, &row);

	if (exists)
		*found = row.span;
	return finish(history, exists, direction == FORWARD ? "nothing later" : "nothing earlier",
		      error);
}

int history_read(struct history *history, struct period span, struct snapshot **snapshot,
		 struct error *error)
{
	struct database *database = begin(history);
	AUTO(arena_free) struct arena text = { 0 };
	struct period extent = { 0 };
	const char *lack = NULL;
	int status;

	find_extent(database, &extent);
	*snapshot = recollect(database, span, history->scope);
	if (*snapshot) {
		(*snapshot)->from_ns = (*snapshot)->past->from_ns - extent.from_ns;
		(*snapshot)->until_ns = (*snapshot)->wall_ns - extent.from_ns;
	} else {
		lack = arena_printf(&text, "nothing %s. It goes %s",
				    past_span(&text, span.from_ns, span.until_ns),
				    past_span(&text, extent.from_ns, extent.until_ns));
	}
	status = finish(history, *snapshot, lack, error);
	if (status) {
		snapshot_release(*snapshot);
		*snapshot = NULL;
	}
	return status;
}

/* The step that holds that time, or else the nearest. */
static size_t step_of(struct period span, size_t count, uint64_t time_ns)
{
	const uint64_t offset = CLAMP(time_ns, span.from_ns, span.until_ns - 1) - span.from_ns;

	return (size_t)((__uint128_t)offset * count / (span.until_ns - span.from_ns));
}

static void add_to_chart(struct database *database, sqlite3_stmt *row, struct period span,
			 struct history_point *points, size_t count)
{
	const uint64_t from = database_time_ns(database, row, 0),
		       until = database_time_ns(database, row, 1);
	const struct period found = { database_time_ns(database, row, 4),
				      database_time_ns(database, row, 5) };
	const double remote = database_real(row, 2), stalled = database_real(row, 3);

	for (size_t i = step_of(span, count, from); i <= step_of(span, count, until - 1); i++) {
		points[i].covered = true;
		points[i].remote_share = fmax(points[i].remote_share, remote);
		points[i].stall_share = fmax(points[i].stall_share, stalled);
	}
	for (size_t i = step_of(span, count, found.from_ns);
	     periods_overlap(found, span) && i <= step_of(span, count, found.until_ns - 1); i++)
		points[i].finding = true;
}

int history_chart(struct history *history, struct period span, struct history_point *points,
		  size_t count, struct error *error)
{
	struct database *database = begin(history);
	sqlite3_stmt *row = SELECT(
		database,
		"SELECT from_ms, until_ms, max(0, min(1, 1.0 * remote / (local + remote))), "
		"max(0, min(1, 1.0 * stalled_ns / ticked_ns)), found_from_ms, found_until_ms "
		"FROM period WHERE " OVERLAPPING,
		WHOLE(MS(span.from_ns)), WHOLE(MS(span.until_ns)));

	for (size_t i = 0; i < count; i++)
		points[i] = (struct history_point){ .remote_share = NAN, .stall_share = NAN };
	while (count && span.from_ns < span.until_ns && database_row(database, row))
		add_to_chart(database, row, span, points, count);
	return database_finish(database, error);
}

int history_find_finding(struct history *history, uint64_t time_ns, enum bearing direction,
			 uint64_t *began_ns, struct error *error)
{
	struct database *database = begin(history);
	struct scoped_services services = identities_find_services(
		database, history->scope, (struct period){ 0, UINT64_MAX });
	const uint64_t found = results_find_start(database, time_ns, direction, &services);

	intmap_clear(&services.keys, NULL);
	if (found)
		*began_ns = found;
	return finish(history, found,
		      direction == FORWARD ? "no later finding" : "no earlier finding", error);
}

int history_find_worst(struct history *history, struct period span, uint64_t *time_ns,
		       struct error *error)
{
	struct database *database = begin(history);
	struct scoped_services services = identities_find_services(database, history->scope, span);

	*time_ns = results_find_worst(database, span, &services);
	intmap_clear(&services.keys, NULL);
	return finish(history, *time_ns, "no finding", error);
}
