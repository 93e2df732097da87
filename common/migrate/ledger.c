#include "common/migrate/ledger.h"

#include "common/stats/tally.h"

#include <math.h>

/* A change of the share that is not surely larger is no news. */
#define NOTABLE_CHANGE 0.05

struct account {
	uint64_t service;
	unsigned int living;
	struct report report;
	struct moves round;
	bool in_round, has_news;
	struct tally tally; /* The samples since its share was last worked out. */
	struct estimate share, told;
};

static bool has_service(const struct snap_task *process)
{
	return process->names && process->names->service.kind != SERVICE_UNKNOWN;
}

uint64_t service_key_of(const struct snap_task *process)
{
	return has_service(process) ? process->names->service.key : process->serial;
}

void ledger_join(struct ledger *ledger, const struct snap_task *process)
{
	const uint64_t key = service_key_of(process);
	struct account *account = intmap_get(&ledger->accounts, key);
	const char *name = process->name;

	if (!account) {
		account = xcalloc(1, sizeof(*account));
		*account = (struct account){ key, .report = { process->id, .before_pct = NAN,
							      .after_pct = NAN } };
		intmap_put(&ledger->accounts, key, account);
	} else if (has_service(process) && process->names->service.root) {
		account->report.pid = process->names->service.root;
		name = process->names->service.name;
	}
	snprintf(account->report.name, sizeof(account->report.name), "%s", name);
	account->report.processes++;
	account->living++;
}

void ledger_leave(struct ledger *ledger, uint64_t service)
{
	struct account *account = intmap_get(&ledger->accounts, service);

	account->living--;
}

void ledger_add(struct ledger *ledger, uint64_t service, const struct moves *moves)
{
	struct account *account = intmap_get(&ledger->accounts, service);

	moves_add(&account->round, moves);
	account->in_round = true;
}

static void update_share(struct account *account)
{
	struct report *report = &account->report;

	if (estimate_is_rough(tally_effective_count(&account->tally)))
		return;
	account->share = tally_remote_share(&account->tally);
	report->after_pct = 100 * account->share.value;
	if (isnan(report->before_pct) && !report->moves.bytes[OUTCOME_MOVED]) {
		report->before_pct = report->after_pct;
		account->told = account->share;
	}
	account->has_news |= !isnan(report->before_pct) && report->moves.bytes[OUTCOME_MOVED] &&
			     (isnan(account->told.value) ||
			      estimates_differ(account->share, account->told, NOTABLE_CHANGE));
	account->tally = (struct tally){ 0 };
}

static bool has_just_moved(const struct ledger *ledger, const struct account *account)
{
	return account->round.bytes[OUTCOME_MOVED] && !ledger->dry_run;
}

static void end_round(struct account *account)
{
	if (account->in_round)
		account->has_news |= report_add(&account->report, &account->round);
	idset_free(&account->round.to);
	account->round = (struct moves){ 0 };
	account->in_round = false;
}

/* Samples from before a move, or from while it went on, are not kept to be added to later ones. */
void ledger_measure(struct ledger *ledger, const struct snapshot *snapshot)
{
	struct account *account;

	intmap_each(account, &ledger->accounts) {
		if (has_just_moved(ledger, account)) {
			account->report.after_pct = NAN;
			account->tally = (struct tally){ 0 };
		}
	}
	vec_each(cell, &snapshot->cells[BY_BAND]) {
		account =
			intmap_get(&ledger->accounts, service_key_of(cell_process(snapshot, cell)));
		if (account)
			tally_add(&account->tally, snapshot, cell);
	}
	intmap_each(account, &ledger->accounts) {
		const bool moved = has_just_moved(ledger, account);

		end_round(account);
		update_share(account);
		if (moved)
			account->tally = (struct tally){ 0 };
	}
}

static void tell(const struct ledger *ledger, struct account *account, FILE *out)
{
	AUTO_FREE char *line = report_format(&account->report, ledger->dry_run);

	fprintf(out, "numatop: %s\n", line);
	account->told = isnan(account->report.after_pct) ? estimate_exact(NAN) : account->share;
	account->has_news = false;
}

static void account_free(void *object)
{
	struct account *account = object;

	idset_free(&account->round.to);
	idset_free(&account->report.moves.to);
	free(account);
}

void ledger_tell_news(struct ledger *ledger, FILE *out)
{
	struct account *account;

	intmap_each_safe(account, &ledger->accounts) {
		if (account->has_news || !account->living)
			tell(ledger, account, out);
		if (!account->living)
			account_free(intmap_remove(&ledger->accounts, account->service));
	}
}

void ledger_tell_all(struct ledger *ledger, FILE *out)
{
	struct account *account;

	intmap_each(account, &ledger->accounts) {
		end_round(account);
		tell(ledger, account, out);
	}
}

char *ledger_status(const struct ledger *ledger, uint64_t service)
{
	const struct account *account = intmap_get(&ledger->accounts, service);

	return account ? report_format(&account->report, ledger->dry_run) : NULL;
}

void ledger_free(struct ledger *ledger)
{
	intmap_clear(&ledger->accounts, account_free);
}
