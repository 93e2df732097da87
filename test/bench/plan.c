/* bench-plan: prints the milliseconds that a plan for 32 nodes and 1,000 services takes, and its
 * rows. */
#include "test/bench/machines.h"

#include <stdio.h>

int main(void)
{
	struct sim_machine machine = sim_generate(1, SIM_NODES, 96, 1000);
	struct sim_plan plan;
	int rows = 0;

	sim_plan_make(&plan, &machine);
	vec_each(workload, &plan.workloads.list)
		rows += !!workload->finding->symptom.cause;
	printf("%.1f %zu %d\n", (double)plan.took_ns / NS_PER_MS, machine.services.count, rows);
	sim_plan_free(&plan);
	vec_free(&machine.services);
	return 0;
}
