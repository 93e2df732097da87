#include "common/migrate/moved_runs.h"

#include "common/util/pagesize.h"

/* The values of `later` are tables of this many pages: each one's next node, plus one. */
#define TABLE_PAGES 512

uint64_t moved_run_end(const struct moved_run *run)
{
	return run->start + run->pages * page_bytes();
}

void moved_runs_add(struct moved_runs *runs, uint64_t address, int from, int to)
{
	struct moved_run *last = runs->list.count ? vec_last(&runs->list) : NULL;

	if (last && last->from == from && last->to == to && moved_run_end(last) == address)
		last->pages++;
	else
		vec_add(&runs->list,
			(struct moved_run){ address, 1, (uint16_t)from, (uint16_t)to });
}

static bool has_page(const struct moved_run *run, uint64_t address)
{
	return address >= run->start && address < moved_run_end(run);
}

bool moved_runs_miss(const struct moved_runs *runs, uint64_t address, int node)
{
	return vec_find(run, &runs->list, has_page(run, address)) &&
	       !vec_find(run, &runs->list,
			 (run->from == node || run->to == node) && has_page(run, address));
}

int moved_runs_origin(const struct moved_runs *runs, uint64_t address, int node)
{
	vec_each(run, &runs->list)
		if (run->to == node && has_page(run, address))
			node = run->from;
	return node;
}

void moved_runs_drop_repeated(struct moved_runs *runs, struct intmap *later)
{
	struct moved_runs kept = { 0 };

	vec_each(run, &runs->list) {
		for (uint64_t at = run->start; at < moved_run_end(run); at += page_bytes()) {
			const uint64_t page = at / page_bytes();
			uint16_t *next = intmap_obtain(later, page / TABLE_PAGES,
						       TABLE_PAGES * sizeof(*next), NULL);

			if (next[page % TABLE_PAGES] != run->to + 1)
				moved_runs_add(&kept, at, run->from, run->to);
			next[page % TABLE_PAGES] = (uint16_t)(run->to + 1);
		}
	}
	vec_free(&runs->list);
	*runs = kept;
}
