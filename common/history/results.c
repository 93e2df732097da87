#include "common/history/results.h"

#include "common/history/packing.h"

#include <math.h>

#define RESULTS(condition)                                                                        \
	"SELECT from_ms, until_ms, began_ms, kind, key, service_key, service, pid, comm, label, " \
	"lost_cores, text, data FROM result WHERE " condition

void results_store(struct database *database, const struct results *results)
{
	vec_each(result, &results->list) {
		const struct tally *tally = &result->tally;
		AUTO_FREE struct codec codec = { 0 };

		pack_result(&codec, result);
		codec_seal(&codec);
		EXECUTE(database,
			"REPLACE INTO result VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
			WHOLE(MS(result->from_ns)), WHOLE(MS(result->until_ns)),
			WHOLE(MS(result->began_ns)), WHOLE(result->kind), WHOLE(result->key),
			WHOLE(result->names.service.key), WORDS(result->names.service.name),
			REAL(result->process.name ? (double)result->process.id : NAN),
			WORDS(result->process.name), WORDS(result->label),
			REAL(result->advice.lost_cores), WORDS(result->text), BLOB(&codec),
			WHOLE(tally->samples),
			REAL(round(1000 * tally->weight[REMOTE] / tally_accesses(tally)) / 10));
	}
}

static struct past_result take(struct database *database, sqlite3_stmt *row, struct arena *text)
{
	struct codec codec = database_blob(row, 12, text);
	struct past_result result = {
		.from_ns = database_time_ns(database, row, 0),
		.until_ns = database_time_ns(database, row, 1),
		.began_ns = database_time_ns(database, row, 2),
		.kind = (enum result_kind)sqlite3_column_int(row, 3),
		.key = (uint64_t)sqlite3_column_int64(row, 4),
		.names.service = { SERVICE_PROCESS, (uint64_t)sqlite3_column_int64(row, 5),
				   .name = database_text(row, 6, text) ?: "" },
		.process = { .id = sqlite3_column_int(row, 7),
			     .name = database_text(row, 8, text) },
		.label = database_text(row, 9, text) ?: "",
		.advice.lost_cores = database_real(row, 10),
		.text = database_text(row, 11, text),
		.times = 1,
	};

	pack_result(&codec, &result);
	database_expect(database, !codec.damaged && result.kind < RESULT_KINDS &&
					  (result.process.name || result.kind != RESULT_FUNCTION));
	result.last_began_ns = result.began_ns;
	if (!result.process.name)
		result.names.service.name = NULL;
	return result;
}

static bool is_in_scope(const struct past_result *result, const struct scoped_services *services)
{
	return !result->process.name || identity_is_in_scope(&result->process, services->scope) ||
	       intmap_get(&services->keys, result->names.service.key);
}

/* The words are those of the worst interval. The loss is the mean of those that measured it. */
static void add(struct past_result *sum, const struct past_result *later)
{
	const struct past_result earlier = *sum;
	const double first = earlier.advice.lost_cores, second = later->advice.lost_cores;

	if (!(later->worst_cores < earlier.worst_cores) &&
	    (!isnan(later->worst_cores) || isnan(earlier.worst_cores)))
		*sum = *later;
	sum->from_ns = earlier.from_ns;
	sum->until_ns = MAX(earlier.until_ns, later->until_ns);
	sum->began_ns = earlier.began_ns;
	sum->last_began_ns = later->began_ns;
	sum->times = earlier.times + (later->began_ns != earlier.last_began_ns);
	sum->seconds = earlier.seconds + later->seconds;
	sum->run_ns = earlier.run_ns + later->run_ns;
	sum->advice.lost_cores =
		isnan(first + second)
			? fmax(first, second)
			: (first * earlier.seconds + second * later->seconds) / sum->seconds;
	sum->tally = earlier.tally;
	tally_merge(&sum->tally, &later->tally);
}

void results_load(struct results *results, struct database *database, struct period span,
		  uint64_t earliest_ns, const struct scoped_services *services, bool by_time)
{
	sqlite3_stmt *row = SELECT(
		database, RESULTS("from_ms >= ? AND from_ms < ? AND until_ms > ? ORDER BY from_ms"),
		WHOLE(MS(earliest_ns)), WHOLE(MS(span.until_ns)), WHOLE(MS(span.from_ns)));
	AUTO_FREE struct intmap positions = { 0 };

	while (database_row(database, row)) {
		const struct past_result result = take(database, row, results->text);
		const uint64_t key = hash_mix(
			result.key, by_time && result.kind == RESULT_FINDING ? result.began_ns : 0);
		const size_t at = intmap_get_index(&positions, key);

		if (!is_in_scope(&result, services))
			continue;
		if (at == SIZE_MAX) {
			intmap_put_index(&positions, key, results->list.count);
			vec_add(&results->list, result);
		} else {
			add(&results->list.items[at], &result);
		}
	}
}

/* Whether the same service has a finding, of any cause, that ends as this starts or the reverse. */
static bool has_neighbour(struct database *database, const struct past_result *result,
			  enum bearing direction)
{
	return NUMBER(database,
		      direction == FORWARD ? "SELECT count(*) FROM result WHERE from_ms = ?1 AND "
					     "+kind = 0 AND service_key IS ?2"
					   : "SELECT count(*) FROM result WHERE from_ms = (SELECT "
					     "max(from_ms) FROM result "
					     "WHERE from_ms < ?1) AND until_ms = ?1 AND +kind = 0 "
					     "AND service_key IS ?2",
		      WHOLE(MS(direction == FORWARD ? result->until_ns : result->from_ns)),
		      WHOLE(result->names.service.key));
}

uint64_t results_find_start(struct database *database, uint64_t time_ns, enum bearing direction,
			    const struct scoped_services *services)
{
	AUTO(arena_free) struct arena text = { 0 };
	int64_t ms = MS(direction == FORWARD ? time_ns : time_ns + NS_PER_MS - 1);

	/* All the rows of one time that a finding came are passed over in one step. */
	for (;; arena_reset(&text)) {
		sqlite3_stmt *row;
		const int64_t last = ms;

		ms = direction == FORWARD ? NUMBER(database,
						   "SELECT min(began_ms) FROM result WHERE kind = "
						   "0 AND began_ms > ?",
						   WHOLE(ms))
					  : NUMBER(database,
						   "SELECT max(began_ms) FROM result WHERE kind = "
						   "0 AND began_ms < ?",
						   WHOLE(ms));
		if (ms <= 0 || (direction == FORWARD ? ms <= last : ms >= last))
			return 0;
		row = SELECT(database, RESULTS("from_ms = ?1 AND +began_ms = ?1 AND +kind = 0"),
			     WHOLE(ms));
		while (database_row(database, row)) {
			const struct past_result result = take(database, row, &text);
			uint64_t settled_ns;

			if (!is_in_scope(&result, services) ||
			    has_neighbour(database, &result, BACKWARD))
				continue;
			settled_ns = has_neighbour(database, &result, FORWARD) ? result.until_ns
									       : result.began_ns;
			if (direction == FORWARD || settled_ns < time_ns)
				return settled_ns;
		}
	}
}

uint64_t results_find_worst(struct database *database, struct period span,
			    const struct scoped_services *services)
{
	AUTO(arena_free) struct arena text = { 0 };
	sqlite3_stmt *row = SELECT(
		database, RESULTS("from_ms >= ? AND from_ms < ? AND +kind = 0 ORDER BY from_ms"),
		WHOLE(MS(span.from_ns)), WHOLE(MS(span.until_ns)));
	uint64_t worst_ns = 0, at_ns = 0;
	double most = 0, sum = 0;

	for (; database_row(database, row); arena_reset(&text)) {
		const struct past_result result = take(database, row, &text);

		if (!is_in_scope(&result, services))
			continue;
		sum = (result.from_ns == at_ns ? sum : 0) + past_harm(&result);
		at_ns = result.from_ns;
		if (sum >= most) {
			most = sum;
			worst_ns = at_ns;
		}
	}
	return worst_ns;
}
