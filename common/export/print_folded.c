/* Call chains as folded stacks. */
#include "common/export/print.h"
#include "common/util/text.h"

#include <math.h>

struct folded_amount {
	uint64_t samples;
	double periods, size;
};

struct chain {
	char *frames;
	double size;
};

static struct folded_amount amount_of(const struct tally *tally, enum weight weight)
{
	struct folded_amount amount = { 0 };

	for (int side = LOCAL; side <= REMOTE; side++) {
		if (weight == (side == LOCAL ? WEIGHT_REMOTE : WEIGHT_LOCAL))
			continue;
		amount.samples += tally->count[side];
		amount.periods += tally->weight[side];
		amount.size += weight == WEIGHT_LATENCY ? tally->latency[side].cycles
							: tally->weight[side];
	}
	return amount;
}

/* For each row, what is left of it without the chains that go on to a caller. */
static struct folded_amount *amounts_ending(const struct table *table, enum weight weight)
{
	struct folded_amount *amounts = xcalloc(table->all.count, sizeof(*amounts));

	for (size_t i = 0; i < table->all.count; i++) {
		const struct row *row = &table->all.items[i];

		amounts[i] = amount_of(&row->tally, weight);
		if (row->parent) {
			amounts[row->parent - 1].samples -= amounts[i].samples;
			amounts[row->parent - 1].size -= amounts[i].size;
		}
	}
	return amounts;
}

/* The format has no escapes, and a number after a space would be read as a second count. */
static void put_frame(FILE *out, const char *name)
{
	AUTO_FREE char *inert = text_escape(name && *name ? name : "[unknown]");

	for (char *at = inert; (at = strpbrk(at, "; "));)
		*at = *at == ';' ? ':' : '_';
	fputs(inert, out);
}

/* The tree grows from the sampled function, so the way back up it starts at the root. */
static char *frames_of(const struct table *table, const struct row *row)
{
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);

	put_frame(out, column_read(COL_COMM, table, row).text);
	for (;; row = &table->all.items[row->parent - 1]) {
		fputc(';', out);
		put_frame(out, column_read(COL_FUNCTION, table, row).text);
		if (!row->parent)
			return membuf_close(&buffer);
	}
}

static int compare_chains(const void *left, const void *right)
{
	return strcmp(((const struct chain *)left)->frames, ((const struct chain *)right)->frames);
}

/* Sorted chains that read the same become one line. Rounding the running sum keeps the total. */
static void put_chains(FILE *out, const struct chain *chains, size_t count, double scale)
{
	double sum = 0, printed = 0;

	for (size_t i = 0; i < count; i++) {
		sum += scale * chains[i].size;
		if (i + 1 < count && compare_chains(&chains[i], &chains[i + 1]) == 0)
			continue;
		if (round(sum) > printed) {
			fprintf(out, "%s %.0f\n", chains[i].frames, round(sum) - printed);
			printed = round(sum);
		}
	}
}

void print_folded(FILE *out, const struct table *table, enum weight weight)
{
	AUTO_FREE struct folded_amount *amounts = NULL;
	AUTO_FREE VEC(struct chain) chains = { 0 };
	struct folded_amount total;

	if (weight == WEIGHT_DEFAULT)
		weight = table->snapshot->topology.nodes.count == 1 ? WEIGHT_ALL : WEIGHT_REMOTE;
	total = amount_of(&table->total.tally, weight);
	if (total.periods <= 0)
		return;
	amounts = amounts_ending(table, weight);
	for (size_t i = 0; i < table->all.count; i++)
		if (amounts[i].samples)
			vec_add(&chains, (struct chain){ frames_of(table, &table->all.items[i]),
							 amounts[i].size });
	vec_sort(&chains, compare_chains);
	put_chains(out, chains.items, chains.count, (double)total.samples / total.periods);
	vec_each(chain, &chains)
		free(chain->frames);
}
