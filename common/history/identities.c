#include "common/history/identities.h"

#include "common/table/grouping.h"

#include <math.h>

/* A living process's row is written again once in this time, and not in every interval. */
#define LEASE_NS (300 * NS_PER_S)

#define IDENTITIES(condition)                                                                  \
	"SELECT serial, pid, comm, cgroup, service, service_kind, service_key, service_root, " \
	"user, "                                                                               \
	"container, pod, cmdline, rank, ranks FROM process WHERE " condition

uint64_t identity_of(const struct snap_task *process)
{
	const struct process_names *names = process->names ?: &(struct process_names){ 0 };
	const char *texts[] = { process->name,	  process->cgroup, names->service.name, names->user,
				names->container, names->pod,	   names->command_line };
	uint64_t hash = HASH_WORDS(0, process->serial, names->service.key,
				   (uint64_t)names->service.root, (uint64_t)process->rank.size);

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		hash = hash_text(hash_mix(hash, i), texts[i] ?: "");
	return hash;
}

static void store(struct database *database, const struct snap_task *process, uint64_t first_ns,
		  uint64_t lease_ns)
{
	const struct process_names *names = process->names ?: &(struct process_names){ 0 };
	AUTO(arena_free) struct arena arena = { 0 };

	EXECUTE(database,
		"INSERT INTO process VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) "
		"ON CONFLICT (id) DO UPDATE SET first_ms = min(first_ms, ?2), lease_ms = "
		"max(lease_ms, "
		"?3) WHERE first_ms > ?2 OR lease_ms < ?3",
		WHOLE(identity_of(process)), WHOLE(MS(first_ns)), WHOLE(MS(lease_ns)),
		WHOLE(process->serial), REAL(process->merged ? NAN : (double)process->id),
		WORDS(process->name), WORDS(process->cgroup),
		WORDS(names->service.name ?: grouping_of(GROUP_SERVICE, process, &arena).label),
		WHOLE(names->service.kind), WHOLE(names->service.key), WHOLE(names->service.root),
		WORDS(names->user), WORDS(names->container), WORDS(names->pod),
		WORDS(names->command_line), WHOLE(process->rank.number), WHOLE(process->rank.size));
}

void identities_store(struct database *database, struct leases *leases,
		      const struct snap_task *process, struct period period)
{
	const uint64_t until_ns = (period.from_ns / LEASE_NS + 1) * LEASE_NS;

	if (!leases || process->exited) {
		store(database, process, period.from_ns, period.until_ns);
		return;
	}
	if (leases->until_ns != until_ns)
		intmap_clear(&leases->ids, NULL);
	leases->until_ns = until_ns;
	if (intmap_add(&leases->ids, identity_of(process)))
		store(database, process, period.from_ns, until_ns);
}

static struct snap_task take(struct database *database, sqlite3_stmt *row, struct arena *arena)
{
	struct process_names names = {
		{ (enum service_kind)sqlite3_column_int(row, 5),
		  (uint64_t)sqlite3_column_int64(row, 6), sqlite3_column_int(row, 7) },
		.user = database_text(row, 8, arena),
		.container = database_text(row, 9, arena),
		.pod = database_text(row, 10, arena),
		.command_line = database_text(row, 11, arena),
	};

	database_expect(database, names.service.kind < SERVICE_KINDS);
	if (names.service.kind)
		names.service.name = database_text(row, 4, arena) ?: "";
	return (struct snap_task){
		.serial = (uint64_t)sqlite3_column_int64(row, 0),
		.id = sqlite3_column_type(row, 1) == SQLITE_NULL ? MERGED_ID
								 : sqlite3_column_int(row, 1),
		.name = database_text(row, 2, arena) ?: "",
		.cgroup = database_text(row, 3, arena),
		.run_ns = NAN,
		.names = names.service.kind || names.user ? arena_copy(arena, &names, sizeof(names))
							  : NULL,
		.rank = { sqlite3_column_int(row, 12), sqlite3_column_int(row, 13) },
	};
}

struct snap_task identities_load(struct database *database, uint64_t id, struct arena *arena)
{
	sqlite3_stmt *row = SELECT(database, IDENTITIES("id = ?"), WHOLE(id));
	struct snap_task process = { .name = "" };

	if (database_row(database, row))
		process = take(database, row, arena);
	database_expect(database, identity_of(&process) == id);
	return process;
}

void identities_collect(struct database *database, struct period period)
{
	EXECUTE(database,
		"DELETE FROM process WHERE lease_ms > ?1 AND lease_ms <= ?2 AND first_ms >= ?1 AND "
		"id NOT IN (SELECT process FROM usage WHERE id BETWEEN ?1 << ?3 AND ?2 << ?3)",
		WHOLE(MS(period.from_ns)), WHOLE(MS(period.until_ns)), WHOLE(USAGE_BITS));
	EXECUTE(database,
		"DELETE FROM process WHERE lease_ms <= (SELECT min(from_ms) FROM period)");
}

bool identity_is_in_scope(const struct snap_task *process, const struct scope *scope)
{
	return scope_admits(
		scope, scope_reasons_after_rename(scope, scope_reasons_of_pid(scope, process->id),
						  process->name));
}

struct scoped_services identities_find_services(struct database *database,
						const struct scope *scope, struct period span)
{
	sqlite3_stmt *row = SELECT(database, IDENTITIES("lease_ms > ? AND first_ms < ?"),
				   WHOLE(MS(span.from_ns)), WHOLE(MS(span.until_ns)));
	struct scoped_services services = { scope };
	AUTO(arena_free) struct arena arena = { 0 };

	while (scope_is_narrow(scope) && database_row(database, row)) {
		const struct snap_task process = take(database, row, &arena);

		if (identity_is_in_scope(&process, scope))
			intmap_add(&services.keys, workload_key_of(&process));
		arena_reset(&arena);
	}
	return services;
}
