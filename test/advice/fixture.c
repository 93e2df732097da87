#include "test/advice/fixture.h"

#include "common/advice/evidence.h"

static struct constraints *constraints;
static struct evidence evidence;
static struct advice advice;

static void release(void)
{
	advice_free(&advice);
	evidence_free(&evidence);
	evidence = (struct evidence){ 0 };
	constraints_free(constraints);
}

struct constraints *fixture_start(unsigned int abilities)
{
	scene_start(abilities);
	scene_at_end(release);
	scene_map(HEAP, HEAP + 4096 * MIB, "");
	constraints = xcalloc(1, sizeof(*constraints));
	vec_add(&constraints->bindings, (struct binding){ HEAP });
	idset_parse_list(&constraints->cpuset.affinity, "0-1");
	idset_parse_list(&constraints->cpuset.cpus, "0-3");
	idset_parse_list(&constraints->mems, "0-1");
	node_bytes_add(&constraints->resident, 1, 128 * MIB);
	node_bytes_add(&constraints->room, 0, 480 * MIB);
	node_bytes_add(&constraints->room, 1, 480 * MIB);
	return constraints;
}

const struct advice *fixture_advise(void)
{
	return fixture_advise_in((struct advice_scope){ .most_examined = 32 });
}

const struct advice *fixture_advise_in(struct advice_scope scope)
{
	const struct snapshot *snapshot = evidence_add(&evidence, scene_close());
	struct policy_inventory policies = { 0 };

	advice_free(&advice);
	advice_list_needs(&policies, snapshot, &scope);
	vec_each(entry, &policies.services)
		entry->constraints = entry->root == SCENE_PID && !entry->ended ? constraints : NULL;
	advise(&advice, snapshot, &policies, &scope);
	policy_inventory_free(&policies);
	return &advice;
}

int main(void)
{
	return unit_run();
}
