#include "common/history/periods.h"

#include "common/advice/wording.h"

bool periods_take(struct database *database, sqlite3_stmt *statement, struct period_row *row)
{
	const char *verdict;

	if (!database_row(database, statement))
		return false;
	*row = (struct period_row){ { database_time_ns(database, statement, 0),
				      database_time_ns(database, statement, 1) },
				    (uint32_t)sqlite3_column_int(statement, 2),
				    (enum period_level)sqlite3_column_int(statement, 3),
				    VERDICT_UNKNOWN,
				    (enum basis)sqlite3_column_int(statement, 5) };
	verdict = (const char *)sqlite3_column_text(statement, 4) ?: "";
	while (row->verdict <= VERDICT_FINDINGS && strcmp(verdict_name(row->verdict), verdict) != 0)
		row->verdict++;
	database_expect(database,
			row->span.from_ns < row->span.until_ns && row->level < PERIOD_LEVELS &&
				row->verdict <= VERDICT_FINDINGS && row->basis <= BASIS_PLACEMENT);
	return !database->failure;
}

struct period_rows periods_take_all(struct database *database, sqlite3_stmt *statement)
{
	struct period_rows rows = { 0 };

	for (struct period_row row; periods_take(database, statement, &row);) {
		database_expect(database, !rows.list.count || vec_last(&rows.list)->span.until_ns <=
								      row.span.from_ns);
		vec_add(&rows.list, row);
	}
	return rows;
}

bool periods_find(struct database *database, uint64_t time_ns, struct period_row *row)
{
	return periods_take(
		database,
		SELECT(database, PERIODS(OVERLAPPING), WHOLE(MS(time_ns)), WHOLE(LATEST_MS)), row);
}

bool periods_cover(struct database *database, uint64_t time_ns)
{
	struct period_row row;

	return periods_find(database, time_ns, &row) && row.span.from_ns <= time_ns;
}

uint64_t periods_overlap(struct period a, struct period b)
{
	const uint64_t from = MAX(a.from_ns, b.from_ns), until = MIN(a.until_ns, b.until_ns);

	return until > from ? until - from : 0;
}
