/* The moves for a whole machine, obeyed on generated ones. */
#include "test/bench/machines.h"
#include "test/unit/unit.h"

#define MACHINES 1000

/* As the kernel would. Only taskset and migratepages go against a policy. */
static void move_pages_to(struct sim_machine *machine, struct sim_service *service, int to)
{
	int64_t *room = service->huge ? machine->pool : machine->room;

	ck_assert_msg(service->mem_nodes >> to & 1, "pages are sent out of their cpuset");
	ck_assert_msg(!service->pinned, "pinned pages are to move");
	for (int node = 0; node < machine->nodes; node++) {
		const int64_t mib = node == to ? 0 : service->mib[node];

		service->mib[node] -= mib;
		service->mib[to] += mib;
		room[node] += mib;
		room[to] -= mib;
	}
	ck_assert_msg(room[to] >= 0, "a node's memory or pool is overfilled");
}

static void move_threads_to(struct sim_machine *machine, struct sim_service *service,
			    const struct idset *cpus)
{
	const int to = idset_next(cpus, 0) / machine->cpus;

	idset_each(cpu, cpus)
		ck_assert_int_eq(cpu / machine->cpus, to);
	ck_assert_msg(service->cpu_nodes >> to & 1, "threads are sent out of their cpuset");
	machine->idle[service->node] += service->threads;
	machine->idle[to] -= service->threads;
	service->node = to;
	service->free_to_run = false;
	ck_assert_msg(machine->idle[to] >= 0, "a node's CPUs are overfilled");
}

static double time_lost(const struct sim_machine *machine, const struct sim_service *service)
{
	return service->threads *
	       (1 - (double)service->mib[service->node] / (double)sim_size(machine, service));
}

/* Returns whether that changed anything. */
static bool obey(struct sim_machine *machine, const struct workload *workload)
{
	struct sim_service *service = sim_service_of(machine, workload);
	const struct action *action = workload->finding->actions;
	const double before = time_lost(machine, service);

	if (!action || action->kind == ACTION_SHOW)
		return false;
	for (; action; action = action->next) {
		if (action->kind == ACTION_PIN_PROCESSES || action->kind == ACTION_PIN_THREADS) {
			move_threads_to(machine, service, &action->cpus);
			continue;
		}
		ck_assert(action->kind == ACTION_MOVE_ALL_PAGES || action->kind == ACTION_MIGRATE);
		ck_assert(service->bound_to == NO_NODE || action->mode == MIGRATE_FORCE ||
			  action->to == service->bound_to);
		move_pages_to(machine, service,
			      action->kind == ACTION_MIGRATE ? service->node : action->to);
	}
	ck_assert_double_lt(time_lost(machine, service), before);
	ck_assert_double_eq_tol(100 * time_lost(machine, service) / service->threads,
				100 * workload->finding->predicted, 2);
	return true;
}

/* In the order of its rows. Returns how many moves it had. */
static int obey_all(struct sim_machine *machine)
{
	struct sim_plan plan;
	int moves = 0;

	sim_plan_make(&plan, machine);
	for (unsigned int stage = 0; stage < machine->services.count; stage++)
		vec_each(workload, &plan.workloads.list)
			moves += workload->finding->stage == stage && obey(machine, workload);
	sim_plan_free(&plan);
	return moves;
}

TEST(the_moves_fit_and_gain_what_they_say_and_leave_nothing_to_gain)
{
	int moves = 0;

	for (int seed = 0; seed < MACHINES; seed++) {
		struct sim_machine machine =
			sim_generate((uint64_t)seed, 2 + seed % 3, 2 + seed % 7, 1 + seed % 11);

		moves += obey_all(&machine);
		ck_assert_msg(!obey_all(&machine), "machine %d needs more moves", seed);
		vec_free(&machine.services);
	}
	ck_assert_int_gt(moves, MACHINES);
}
