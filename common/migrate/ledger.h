/* For each service that has had pages to move: what was moved, and what that did to its share. */
#pragma once

#include "common/migrate/report.h"

struct ledger {
	struct intmap accounts; /* By service_key_of(). */
	bool dry_run;
};

/* A process whose service is not known is one by itself. */
uint64_t service_key_of(const struct snap_task *process);

/* A process has pages to move for the first time; and later, it has gone. */
void ledger_join(struct ledger *ledger, const struct snap_task *process);
void ledger_leave(struct ledger *ledger, uint64_t service);
/* Adds one process's part of a round, which ledger_measure() ends. */
void ledger_add(struct ledger *ledger, uint64_t service, const struct moves *moves);
void ledger_measure(struct ledger *ledger, const struct snapshot *snapshot);

/* A line for each service of which there is news. One that has gone is then forgotten. */
void ledger_tell_news(struct ledger *ledger, FILE *out);
void ledger_tell_all(struct ledger *ledger, FILE *out);
/* An inert line that the caller frees; NULL if the service has no account. */
char *ledger_status(const struct ledger *ledger, uint64_t service);
void ledger_free(struct ledger *ledger);
