/* Columns of plain text, each as wide as its widest value and with a space between. */
#pragma once

#include "common/view/table.h"

/* Its width leaves out the space before it. */
struct field {
	const struct slot *slot;
	char *title;
	int width;
	bool left;
};

struct fields {
	VEC(struct field) list;
	bool untitled;
};

/* Text has the same columns with every source, so that a script finds each in one place. */
bool slot_is_printed(const struct slot *slot);
/* Prints the titles and the rows, and frees the fields. */
void fields_print(FILE *out, struct fields *fields, const struct table *table);
