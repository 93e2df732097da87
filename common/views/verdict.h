/* Of the advice view: which services are worth examining, and why the others get no advice. */
#pragma once

#include "common/advice/workload.h"
#include "common/table/table.h"

enum standing {
	STANDING_IDLE,
	STANDING_UNSURE, /* It has too few samples. */
	STANDING_CACHED, /* It loses next to no time, wherever its pages are. */
	STANDING_LOCAL,
	STANDING_REMOTE,
};

/* These take a row whose loss has been estimated. */
enum standing verdict_standing(const struct table *table, const struct row *row);
/* The share of its accesses that has to become local, for a command to be worth it. */
double verdict_least_gain(const struct row *row);
/*
 * Says why a row has no advice, before those that the table has. Returns false if that is for want
 * of evidence.
 */
bool verdict_explain(struct table *table, const struct row *row);
/*
 * Takes the rows that are too brief or too light to judge as one. Returns false if together they
 * are busy, and not known to be well placed.
 */
bool verdict_explain_rest(struct table *table);
/* Notes the large services that are idle, and away from their memory. */
void verdict_note_idle(struct table *table);
