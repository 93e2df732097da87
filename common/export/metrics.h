/* Which views and columns Prometheus gets, and under what names. Dashboards depend on these. */
#pragma once

#include "common/table/view.h"

#define SUBJECT_LABELS 2

/* What a view's series are about. */
struct metric_subject {
	const struct view *view;
	const char *name;		       /* Its metrics start with numatop_NAME_. */
	enum column_id labels[SUBJECT_LABELS]; /* Named by their keys; COL_NONE for none. */
	bool capped;			       /* Nothing else bounds its rows. */
};

enum metric_kind {
	METRIC_OF_SUMS,	   /* Where rows are merged, it is read from their summed samples. */
	METRIC_ADDITIVE,   /* There, it is the sum of theirs. */
	METRIC_OF_ONE_ROW, /* There, it is left out. */
	METRIC_OF_MACHINE, /* Every row has the same, which is exported once as
			      numatop_machine_NAME. */
};

struct metric {
	const char *name; /* NULL if the column is not exported. */
	double scale;	  /* From the column's unit to the base unit. */
	bool per_second;
	const char *help; /* Where the column's own does not fit. */
	enum metric_kind kind;
};

/* NULL if the view is not exported. */
const struct metric_subject *metrics_subject(const struct view *view);
const struct metric *metrics_of_column(enum column_id id);
