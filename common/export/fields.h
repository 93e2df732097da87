/* Columns of plain text, each as wide as its widest value and with a space between. */
#pragma once

#include "common/table/table.h"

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

/* The columns of text, in their order: pass NULL, then the one returned. */
const struct slot *fields_next_slot(const struct table *table, const struct slot *previous);
/* Prints the titles and the rows, and frees the fields. */
void fields_print(FILE *out, struct fields *fields, const struct table *table);
/* The long texts that follow a row. */
void fields_print_paragraphs(FILE *out, const struct table *table, const struct row *row);
