/* Which key leads from which window to which. */
#pragma once

#include "common/table/table.h"

#define KEY_RETURN '\r'

/* What the new window is about. */
enum carry {
	CARRY_NOTHING,
	CARRY_TASK_FOCUS, /* The same tasks as this one. */
	CARRY_FOCUS,	  /* All the same as this one. */
	CARRY_TASK,	  /* The selected row's process or thread. */
	CARRY_AREA,
	CARRY_FUNCTION,
	CARRY_OBJECT,
	CARRY_CALLER,
	CARRY_TYPE,
	CARRY_GROUP,
	CARRY_NODE,
};

struct route {
	const struct view *from; /* NULL for any. */
	int key;
	const struct view *to;
	enum carry carry;
	const char *label;
	bool row_optional; /* With no row, it carries the focus alone. */
};

/* The routes out of a view, in the order of the key bar: pass NULL, then the one returned. */
const struct route *route_next(const struct view *from, const struct route *previous);
const struct route *route_find(const struct view *from, int key);
/* False if its window could only say why it is empty. The key works all the same. */
bool route_has_figures(const struct route *route, const struct snapshot *snapshot);
/* False if it would open a row that only the earlier of two runs has. `row` may be NULL. */
bool route_leads_from(const struct route *route, const struct row *row);
/* Returns false if the route needs a row, and `row` is NULL. */
bool route_focus(const struct route *route, const struct table *table, const struct row *row,
		 struct focus *focus);

struct key_name {
	char text[8];
};

struct key_name route_key_name(const struct route *route);
