/* Turns findings into steps that can be tried, and says why each of the others is left alone. */
#pragma once

#include "common/act/pilot.h"
#include "common/advice/advise.h"

/* It lasts as long as its advice. */
struct candidate {
	struct proposal proposal;
	const struct workload *service; /* NULL for the machine's own settings. */
	enum cause cause;
	const struct action *actions;
	double floor;	     /* NAN if it has none. */
	const char *lasting; /* The KEEP step, or NULL. */
	const char *evidence;
	const char *objection; /* Why it is left alone, or NULL. */
};

struct candidates {
	VEC(struct candidate) list;
	struct arena text;
};

struct remit {
	const struct pilot *pilot;
	bool whole_machine; /* Its settings may be changed too. */
	const char *root;   /* Of the kubelet's files. */
};

/* Also adds a proposal to the reading for each that has no objection. */
void candidates_find(struct candidates *candidates, struct reading *reading,
		     const struct advice *advice, const struct remit *remit);
void candidates_free(struct candidates *candidates);

/* Whether someone has kept a thread of the process off some node. */
bool process_is_confined(const struct inventory_process *entry, const struct topology *topology);
