/* Threads that are kept to one node's CPUs, and wait for them beside an idle node. */
#include "common/advice/machine_exam.h"

#include <math.h>

/* Of the services in a queue, so many are tried for a move. Each has its page tables walked. */
#define MOST_TRIED 3

/* A busy service's running threads that are kept to one node. */
struct confined_service {
	const struct assessment *service;
	struct idset cpus;
	int threads;
	uint64_t bytes;
	int queued; /* The threads of all tenants on those CPUs, if they are too many; else 0. */
};

struct confined_services {
	VEC(struct confined_service) list;
};

static int compare_sizes(const void *left, const void *right)
{
	const struct confined_service *a = left, *b = right;

	return COMPARE(a->bytes, b->bytes) ?: COMPARE(a->service, b->service);
}

/* With the least memory first, since that is the cheapest to move. */
static struct confined_services find_tenants(const struct machine_exam *exam, int node)
{
	struct confined_services tenants = { 0 };

	for (const struct assessment *each = exam->services;
	     exam->count && each < exam->services + exam->count; each++) {
		struct confined_service tenant = { each };

		if (each->workload->cores < IDLE_CORES ||
		    each->workload->service.kind == SERVICE_KERNEL)
			continue;
		vec_each(entry, &each->workload->entries) {
			tenant.bytes += footprint_outside(&(*entry)->footprint, NULL);
			vec_each(thread, &(*entry)->threads) {
				if (!thread->running || (*entry)->in_kernel ||
				    machine_node_of_cpus(&exam->snapshot->topology,
							 &thread->affinity) != node)
					continue;
				tenant.threads++;
				idset_merge(&tenant.cpus, &thread->affinity);
			}
		}
		if (tenant.threads)
			vec_add(&tenants.list, tenant);
	}
	vec_sort(&tenants.list, compare_sizes);
	return tenants;
}

/*
 * The inventory shows one moment, so the CPUs also have to have been busy throughout. A service
 * that has a part of a node to itself was given that size on purpose.
 */
static int count_queue(struct machine_exam *exam, const struct confined_services *tenants,
		       const struct confined_service *tenant, int node)
{
	const struct idset *all = &snapshot_node(exam->snapshot, (size_t)node)->cpus;
	const int cpus = idset_count(&tenant->cpus);
	double cores = 0;
	int threads = 0;

	vec_each(rival, &tenants->list) {
		if (!idset_is_within(&rival->cpus, &tenant->cpus))
			continue;
		threads += rival->threads;
		cores += fmin(rival->service->workload->cores, rival->threads);
	}
	if (threads - cpus < fmax(1, LONG_QUEUE * cpus) ||
	    (threads == tenant->threads && !idset_is_within(all, &tenant->cpus)))
		return 0;
	if (exam->snapshot->seconds < LEAST_QUEUE_SECONDS) {
		exam->too_brief = true;
		return 0;
	}
	return cores >= SATURATED * cpus || machine_idle_cores(exam->snapshot, node) <=
						    (1 - SATURATED) * idset_count(all)
		       ? threads
		       : 0;
}

/* Another finding's command, which sends something there, would take the same room. */
static bool is_promised(const struct advice *advice, int id)
{
	return vec_find(each, &advice->advised, each->workload->finding->destination == id) ||
	       vec_find(each, &advice->machine,
			each->cause == CAUSE_QUEUEING && each->service &&
				idset_has(&each->others, id));
}

/* NO_NODE if none is idle enough. */
static int find_idlest(const struct snapshot *snapshot, int busy)
{
	int idlest = NO_NODE;

	for (int node = 0; node < (int)snapshot->topology.nodes.count; node++) {
		const struct node *each = snapshot_node(snapshot, (size_t)node);
		const double idle = machine_idle_cores(snapshot, node);

		if (node != busy && node_has_memory(each) && idle > 0 &&
		    idle >= IDLE_NODE_SHARE * idset_count(&each->cpus) &&
		    (idlest == NO_NODE || idle > machine_idle_cores(snapshot, idlest)))
			idlest = node;
	}
	return idlest;
}

/* Threads go only with their pages. Where a binding keeps those, a restart can still move both. */
static void try_move(struct machine_exam *exam, const struct confined_service *tenant, int to,
		     struct machine_finding *finding)
{
	const struct node *node = snapshot_node(exam->snapshot, (size_t)to);
	struct start_settings lasting = { 0 };
	struct service_analysis service;
	struct remedy remedy;

	if (!machine_analyse(exam, tenant->service, &service))
		return;
	remedy = remedy_gather(&service.analysis, to);
	lasting.cpus = remedy_cpus(&service.analysis, to);
	if (remedy.possible ||
	    (!finding->service && !service.workload.device && !remedy_is_job(&service.analysis) &&
	     idset_count(&lasting.cpus) && remedy_fits(&service.analysis, to))) {
		finding->service = tenant->service;
		lasting.policy = machine_start_policy(exam->snapshot, service.workload.constraints,
						      node->id);
		idset_add(&lasting.nodes, node->id);
		machine_take_remedy(finding, &service.analysis, remedy, lasting);
	} else {
		idset_free(&lasting.cpus);
	}
	analysis_free(&service.analysis);
}

/* The whole queue would only wait on the other node, and a service with a finding has its advice.
 */
static bool is_worth_moving(const struct confined_service *tenant, double idle_cores)
{
	const struct finding *own = tenant->service->workload->finding;

	return tenant->threads < tenant->queued && tenant->threads <= ceil(idle_cores) &&
	       !(own && own->symptom.cause);
}

static void examine_node(struct machine_exam *exam, int node, int idlest)
{
	const int to = snapshot_node(exam->snapshot, (size_t)idlest)->id;
	struct confined_services tenants = find_tenants(exam, node);
	struct machine_finding finding = { CAUSE_QUEUEING, .idle_cores = machine_idle_cores(
								   exam->snapshot, idlest) };
	int tries = is_promised(exam->advice, to) ? 0 : MOST_TRIED;

	vec_each(tenant, &tenants.list) {
		const int cpus = idset_count(&tenant->cpus);

		tenant->queued = count_queue(exam, &tenants, tenant, node);
		if (tenant->queued - cpus > finding.threads - finding.cpus) {
			finding.threads = tenant->queued;
			finding.cpus = cpus;
		}
		if (!finding.actions && is_worth_moving(tenant, finding.idle_cores) && tries-- > 0)
			try_move(exam, tenant, idlest, &finding);
	}
	vec_each(tenant, &tenants.list)
		idset_free(&tenant->cpus);
	vec_free(&tenants.list);
	if (!finding.threads)
		return;
	finding.lost_cores = fmin(finding.threads - finding.cpus, finding.idle_cores);
	idset_add(&finding.nodes, snapshot_node(exam->snapshot, (size_t)node)->id);
	idset_add(&finding.others, to);
	machine_conclude(exam, finding);
}

void machine_examine_queues(struct machine_exam *exam)
{
	for (int node = 0; node < (int)exam->snapshot->topology.nodes.count; node++) {
		const int idlest = find_idlest(exam->snapshot, node);

		/* numatop's own start can keep an idle node busy for a moment. */
		if (idlest != NO_NODE)
			examine_node(exam, node, idlest);
		else if (exam->snapshot->seconds < LEAST_QUEUE_SECONDS)
			examine_node(exam, node, node);
	}
}
