/* Generated machines with services on them, and the plan that is made for one. */
#pragma once

#include "common/advice/schedule.h"
#include "common/model/model.h"
#include "common/util/clock.h"
#include "test/mgen/random.h"

#include <math.h>

#define SIM_NODES 32
#define SIM_SAMPLES 100
#define SIM_FIRST_PID 1000
#define SIM_HEAP UINT64_C(0x7f0000000000)

/* Sizes are in MiB. Each of its threads keeps one CPU busy, and uses all its memory evenly. */
struct sim_service {
	int threads, node;
	int64_t mib[SIM_NODES];
	bool huge, pinned, free_to_run;
	int bound_to;		       /* By a policy; or NO_NODE. */
	uint32_t cpu_nodes, mem_nodes; /* Masks of what its cpuset allows. */
};

struct sim_machine {
	int nodes, cpus; /* For each node. */
	int idle[SIM_NODES];
	int64_t room[SIM_NODES], pool[SIM_NODES];
	VEC(struct sim_service) services;
	uint64_t random;
};

struct sim_plan {
	struct snapshot *snapshot;
	struct workloads workloads; /* Beside the services. */
	struct arena text;
	uint64_t took_ns;
};

static int sim_below(struct sim_machine *machine, int bound)
{
	machine->random = random_next(machine->random);
	return (int)random_below(machine->random, (uint64_t)bound);
}

static int64_t sim_size(const struct sim_machine *machine, const struct sim_service *service)
{
	int64_t mib = 0;

	for (int node = 0; node < machine->nodes; node++)
		mib += service->mib[node];
	return mib;
}

static void sim_add_service(struct sim_machine *machine)
{
	const int node = sim_below(machine, machine->nodes),
		  far = sim_below(machine, machine->nodes);
	const int other = sim_below(machine, machine->nodes), kind = sim_below(machine, 10);
	struct sim_service service = { 1 + sim_below(machine, 3),
				       node,
				       .huge = kind == 0,
				       .pinned = kind == 1,
				       .free_to_run = sim_below(machine, 2),
				       .bound_to = kind == 2 ? far : NO_NODE,
				       .cpu_nodes = sim_below(machine, 5) ? ~0U : 1U << node,
				       .mem_nodes = kind == 3 ? 1U << far : ~0U };

	service.threads = MIN(service.threads, machine->idle[node]);
	service.mib[far] = INT64_C(100) * (1 + sim_below(machine, 8));
	service.mib[other] += kind > 6 ? service.mib[far] / 2 : 0;
	machine->idle[node] -= service.threads;
	if (service.threads)
		vec_add(&machine->services, service);
}

/* It has fewer services if its CPUs run out. */
static struct sim_machine sim_generate(uint64_t seed, int nodes, int cpus, int services)
{
	struct sim_machine machine = { nodes, cpus, .random = random_next(seed) };

	for (int node = 0; node < nodes; node++) {
		machine.idle[node] = cpus;
		machine.room[node] = sim_below(&machine, 3) ? sim_below(&machine, 300 * cpus) : 0;
		machine.pool[node] = INT64_C(2) * sim_below(&machine, 300);
	}
	while (services--)
		sim_add_service(&machine);
	return machine;
}

static void sim_add_cpus(const struct sim_machine *machine, uint32_t nodes, struct idset *cpus)
{
	for (int cpu = 0; cpu < machine->nodes * machine->cpus; cpu++)
		if (nodes >> cpu / machine->cpus & 1)
			idset_add(cpus, cpu);
}

static void sim_run_service(const struct sim_machine *machine, int index, struct model *model)
{
	const struct sim_service *service = &machine->services.items[index];
	const int pid = SIM_FIRST_PID + index;
	const int64_t size = sim_size(machine, service);
	int64_t below = service->mib[0];

	model_take(model, &(struct event){ .type = EVENT_MAP,
					   .time = 1,
					   .pid = pid,
					   .mapping = { SIM_HEAP, SIM_HEAP + ((uint64_t)size << 20),
							.name = "" } });
	for (int i = 0, node = 0; i < SIM_SAMPLES; i++) {
		const int64_t at = size * i / SIM_SAMPLES;

		while (at >= below)
			below += service->mib[++node];
		model_take(model,
			   &(struct event){ .type = EVENT_SAMPLE,
					    .time = 2,
					    .pid = pid,
					    .tid = pid,
					    .cpu = service->node * machine->cpus,
					    .sample = { .period = 1000,
							.addr = SIM_HEAP + ((uint64_t)at << 20),
							.node = (int16_t)node,
							.op = OP_LOAD,
							.level = LEVEL_DRAM } });
	}
	model_take(model, &(struct event){ .type = EVENT_RUNTIME,
					   .time = 3,
					   .pid = pid,
					   .runtime = { (uint64_t)service->threads * NS_PER_S } });
}

static struct snapshot *sim_observe(const struct sim_machine *machine)
{
	const size_t nodes = (size_t)machine->nodes;
	struct topology topology = { .distances = xcalloc(nodes * nodes, sizeof(int)) };
	struct snapshot *snapshot;
	struct model *model;

	for (int node = 0; node < machine->nodes; node++) {
		vec_add(&topology.nodes,
			(struct node){ .id = node, .memory = { .total = 1 << 30, .known = true } });
		sim_add_cpus(machine, 1U << node, &vec_last(&topology.nodes)->cpus);
	}
	model = model_new(&topology, &(struct origin){ .abilities = CAN_SAMPLE | CAN_TELL_LEVEL });
	for (int i = 0; i < (int)machine->services.count; i++)
		sim_run_service(machine, i, model);
	snapshot = model_close(model, &(struct interval_end){ NS_PER_S });
	for (int node = 0; node < machine->nodes; node++) {
		snapshot->nodes[node].known_ns = machine->cpus;
		snapshot->nodes[node].busy_ns = machine->cpus - machine->idle[node];
	}
	model_free(model);
	topology_free(&topology);
	return snapshot;
}

static struct constraints *sim_constraints(const struct sim_machine *machine,
					   const struct sim_service *service)
{
	struct constraints *constraints = xcalloc(1, sizeof(*constraints));
	struct binding binding = { SIM_HEAP, .huge = service->huge };

	if (service->bound_to != NO_NODE) {
		binding.policy = POLICY_BOUND;
		idset_add(&binding.nodes, service->bound_to);
	}
	vec_add(&constraints->bindings, binding);
	sim_add_cpus(machine, service->cpu_nodes, &constraints->cpuset.cpus);
	sim_add_cpus(machine, service->free_to_run ? service->cpu_nodes : 1U << service->node,
		     &constraints->cpuset.affinity);
	for (unsigned int node = 0; node < (unsigned int)machine->nodes; node++) {
		const uint64_t bytes = (uint64_t)service->mib[node] << 20;

		if (service->mem_nodes >> node & 1)
			idset_add(&constraints->mems, (int)node);
		node_bytes_add(&constraints->resident, node, bytes);
		node_bytes_add(&constraints->huge, node, service->huge ? bytes : 0);
		node_bytes_add(&constraints->room, node, (uint64_t)machine->room[node] << 20);
		node_bytes_add(&constraints->huge_room, node, (uint64_t)machine->pool[node] << 20);
		constraints->pinned_bytes += service->pinned ? bytes : 0;
	}
	return constraints;
}

static struct sim_service *sim_service_of(const struct sim_machine *machine,
					  const struct workload *workload)
{
	return &machine->services.items[workload->busiest->id - SIM_FIRST_PID];
}

static void sim_plan_make(struct sim_plan *plan, const struct sim_machine *machine)
{
	VEC(struct workload *) all = { 0 };
	uint64_t start;

	*plan = (struct sim_plan){ sim_observe(machine) };
	workloads_find(&plan->workloads, plan->snapshot);
	vec_each(workload, &plan->workloads.list) {
		workload->constraints = sim_constraints(machine, sim_service_of(machine, workload));
		workload->least_gain = 0.05;
		workload->share = estimate_exact(NAN);
		vec_add(&all, workload);
	}
	start = clock_now();
	schedule_moves(plan->snapshot, all.items, all.count, &plan->text);
	plan->took_ns = clock_now() - start;
	vec_free(&all);
}

static void sim_plan_free(struct sim_plan *plan)
{
	vec_each(workload, &plan->workloads.list)
		constraints_free((struct constraints *)workload->constraints);
	workloads_free(&plan->workloads);
	snapshot_release(plan->snapshot);
	arena_free(&plan->text);
}
