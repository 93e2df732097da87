#include "common/util/node_bytes.h"

#include "common/util/idset.h"

uint64_t node_bytes_of(const struct node_bytes *bytes, int node)
{
	return node >= 0 && (size_t)node < bytes->by_id.count ? bytes->by_id.items[node] : 0;
}

uint64_t node_bytes_total(const struct node_bytes *bytes)
{
	uint64_t total = 0;

	vec_each(each, &bytes->by_id)
		total += *each;
	return total;
}

void node_bytes_add(struct node_bytes *bytes, unsigned long node, uint64_t more)
{
	if (node >= IDSET_LIMIT)
		return;
	vec_extend(&bytes->by_id, node + 1);
	bytes->by_id.items[node] += more;
}

void node_bytes_merge(struct node_bytes *bytes, const struct node_bytes *more)
{
	for (size_t node = 0; node < more->by_id.count; node++)
		node_bytes_add(bytes, node, more->by_id.items[node]);
}

void node_bytes_free(struct node_bytes *bytes)
{
	vec_free(&bytes->by_id);
}

void node_bytes_raise(struct node_bytes *bytes, const struct node_bytes *other)
{
	vec_extend(&bytes->by_id, other->by_id.count);
	for (size_t node = 0; node < other->by_id.count; node++)
		bytes->by_id.items[node] = MAX(bytes->by_id.items[node], other->by_id.items[node]);
}

void node_bytes_parse(struct node_bytes *bytes, const char *text, uint64_t unit)
{
	const char *end = strchrnul(text, '\n');

	for (char *at = (char *)text; (at = strstr(at, " N")) && at < end;) {
		const unsigned long node = strtoul(at + 2, &at, 10);

		if (*at == '=')
			node_bytes_add(bytes, node, strtoull(at + 1, NULL, 10) * unit);
	}
}

void node_bytes_scale_to(struct node_bytes *bytes, uint64_t total)
{
	node_bytes_scale(bytes, (double)total / (double)MAX(node_bytes_total(bytes), 1));
}

void node_bytes_scale(struct node_bytes *bytes, double factor)
{
	vec_each(each, &bytes->by_id)
		*each = (uint64_t)((double)*each * factor + 0.5);
}
