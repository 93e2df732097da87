#include "common/symbols/spans.h"

void spans_add(struct spans *spans, uint64_t start, uint64_t end, size_t value)
{
	if (start < end)
		vec_add(&spans->list, (struct span){ start, end, value });
}

static void heap_push(struct span *heap, size_t *count, struct span span)
{
	size_t at = (*count)++;

	for (; at && heap[(at - 1) / 2].value < span.value; at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = span;
}

static void heap_pop(struct span *heap, size_t *count)
{
	const struct span last = heap[--*count];
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < *count; at = child) {
		child += child + 1 < *count && heap[child + 1].value > heap[child].value;
		if (heap[child].value <= last.value)
			break;
		heap[at] = heap[child];
	}
	heap[at] = last;
}

/* Sweeps upwards. The spans that have begun form a heap in the part of the array already read. */
void spans_seal(struct spans *spans)
{
	struct span *const all = spans->list.items;
	const size_t count = spans->list.count;
	struct spans flat = { 0 };
	size_t next = 0, begun = 0;
	uint64_t at = 0;

	vec_sort_by(&spans->list, start);
	while (next < count || begun) {
		uint64_t end;

		if (!begun)
			at = all[next].start;
		while (next < count && all[next].start <= at)
			heap_push(all, &begun, all[next++]);
		end = next < count ? MIN(all[0].end, all[next].start) : all[0].end;
		spans_add(&flat, at, end, all[0].value);
		at = end;
		while (begun && all[0].end <= at)
			heap_pop(all, &begun);
	}
	spans_free(spans);
	*spans = flat;
}

const struct span *spans_at(const struct spans *spans, uint64_t address)
{
	const size_t at = vec_lower_bound(span, &spans->list, span->end <= address);

	return at < spans->list.count && spans->list.items[at].start <= address
		       ? &spans->list.items[at]
		       : NULL;
}

size_t spans_find(const struct spans *spans, uint64_t address)
{
	const struct span *span = spans_at(spans, address);

	return span ? span->value : NO_SPAN;
}

size_t spans_bytes(const struct spans *spans)
{
	return spans->list.capacity * sizeof(struct span);
}

void spans_free(struct spans *spans)
{
	vec_free(&spans->list);
}
