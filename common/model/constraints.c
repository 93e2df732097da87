#include "common/model/constraints.h"

#include "common/util/text.h"

enum policy policy_parse(const char *text, struct idset *nodes)
{
	const bool interleaved = text_starts(text, "interleave") || text_starts(text, "weighted ");

	if (text_starts(text, "weighted ") || text_starts(text, "prefer ("))
		text = strchr(text, ' ') + 1;
	text += strcspn(text, ": ");
	if (*text != ':')
		return POLICY_DEFAULT;
	idset_parse_start(nodes, text + 1);
	return interleaved && idset_count(nodes) > 1 ? POLICY_INTERLEAVED : POLICY_BOUND;
}

const struct service_policies *policy_inventory_find(const struct policy_inventory *policies,
						     uint64_t service)
{
	return policies ? vec_find(entry, &policies->services, entry->service == service) : NULL;
}

void policy_inventory_free(struct policy_inventory *policies)
{
	vec_free(&policies->services);
	arena_free(&policies->arena);
}

const struct constraints *constraints_of(const struct constraints *constraints, int pid)
{
	for (size_t i = 0; constraints && i < constraints->others.count; i++)
		if (constraints->others.items[i]->pid == pid)
			return constraints->others.items[i];
	return constraints;
}

static void free_one(struct constraints *constraints)
{
	vec_free(&constraints->others);
	node_bytes_free(&constraints->common);
	vec_each(binding, &constraints->bindings)
		idset_free(&binding->nodes);
	vec_free(&constraints->bindings);
	idset_free(&constraints->cpuset.affinity);
	idset_free(&constraints->cpuset.cpus);
	idset_free(&constraints->cpuset.parent_mems);
	vec_each(limit, &constraints->cpuset.limits)
		cpuset_limit_free(limit);
	vec_free(&constraints->cpuset.limits);
	binders_free(&constraints->binders);
	idset_free(&constraints->mems);
	node_bytes_free(&constraints->resident);
	node_bytes_free(&constraints->shared);
	node_bytes_free(&constraints->huge);
	node_bytes_free(&constraints->room);
	node_bytes_free(&constraints->huge_room);
	idset_free(&constraints->own.nodes);
	free(constraints);
}

void constraints_free(struct constraints *constraints)
{
	if (!constraints)
		return;
	vec_each(other, &constraints->others)
		free_one(*other);
	free_one(constraints);
}

const struct binding *constraints_binding(const struct constraints *constraints, uint64_t address)
{
	static const struct binding none;
	size_t after;

	if (!constraints || !constraints->bindings.count)
		return &none;
	after = vec_lower_bound(binding, &constraints->bindings, binding->start <= address);
	return &constraints->bindings.items[after ? after - 1 : 0];
}

const struct binding *constraints_opposing(const struct constraints *constraints, int node)
{
	for (size_t i = 0; constraints && i < constraints->bindings.count; i++)
		if (binding_opposes(&constraints->bindings.items[i], node))
			return &constraints->bindings.items[i];
	return constraints_binding(NULL, 0);
}

bool binding_opposes(const struct binding *binding, int node)
{
	return binding->policy == POLICY_INTERLEAVED ||
	       (binding->policy == POLICY_BOUND && !idset_has(&binding->nodes, node));
}
