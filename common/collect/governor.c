#include "common/collect/governor.h"

#include "common/stats/estimate.h"

#include <math.h>

/* What is left of a CPU's activity after each step. */
#define FADE 0.75

/* A CPU or process is nominated if this share of its fills or ticks is remote, on so many samples.
 */
#define NOMINEE_SHARE 0.1
#define NOMINEE_SAMPLES 4
/* A CPU is also nominated if this share of its samples is of nominated processes. */
#define SHARE_OF_NOMINEES 0.25
/* A process that has faded to this much of one sample is forgotten. */
#define FORGOTTEN 0.1
/* Samples from memory a second: with fewer, a nominee gets a burst; with fewer still, ticks too. */
#define AMPLE_ACCESSES 50
#define SCANT_ACCESSES 3

/* What the rate aims at. A share nearer to 0 or 100% than this could change, and that has to show.
 */
#define WANTED_MARGIN 0.03
/* The estimate of a stall is no surer than this, however many ticks it has. */
#define WANTED_STALL_MARGIN 0.075
#define EXTREME_SHARE 0.065
/* To tell a stall from a hit takes many ticks, whatever the margin. A long interval has enough. */
#define LEAST_RATE 67
#define LONG_INTERVAL_S 10
#define LEAST_RATE_IF_LONG 43
/* With less of its time at memory instructions, a process's remote share is of no interest. */
#define NOTABLE_MEMORY_TIME 0.1
/* In a share; and twice as much in its use of CPUs. */
#define NOTABLE_CHANGE 0.1

struct process_need {
	double rate; /* On a CPU that it keeps busy; INFINITY for the usual rate. */
	struct estimate remote, stall;
	double cores;
};

struct process_remoteness {
	uint32_t pid;
	double samples;
	struct remoteness recent;
};

struct process_sums {
	double samples, weight, stall_ns;
	double accesses, by_locality[2];
};

void governor_free(struct governor *governor)
{
	intmap_clear(&governor->needs, free);
	intmap_clear(&governor->remoteness, free);
	vec_free(&governor->cpus);
}

static double usual_rate(const struct governor *governor)
{
	return budget_rate(governor->budget, governor->plan, MEASURE_MEMORY, governor->active);
}

static bool counts_fills(const struct governor *governor)
{
	return governor->plan->origin.abilities & CAN_COUNT_RMA;
}

static bool looks_remote(const struct remoteness *seen)
{
	return seen->remote_samples >= NOMINEE_SAMPLES &&
	       seen->weight[REMOTE] >= NOMINEE_SHARE * (seen->weight[LOCAL] + seen->weight[REMOTE]);
}

/*
 * The local threads of a remote process need a burst as well. Their few samples would otherwise
 * weigh so much that neither its share nor the users of its pages could be told.
 */
static bool is_nominated(const struct cpu_activity *activity)
{
	return looks_remote(&activity->remoteness) ||
	       activity->of_nominees > SHARE_OF_NOMINEES * activity->latest;
}

/* Of a sample that nominates; NEITHER for any other. */
static enum locality side_of(const struct governor *governor, const struct event *event)
{
	const struct sample *sample = &event->sample;
	int node;

	if (sample->measure == MEASURE_RMA || sample->measure == MEASURE_LMA)
		return sample->measure == MEASURE_RMA ? REMOTE : LOCAL;
	if (sample->measure != MEASURE_TICKS || counts_fills(governor) || !op_is_memory(sample->op))
		return NEITHER;
	node = topology_find(governor->topology, sample->node);
	if (node == NO_NODE)
		return NEITHER;
	return node == topology_find_cpu(governor->topology, event->cpu) ? LOCAL : REMOTE;
}

static void add_side(struct remoteness *seen, enum locality side, uint64_t period)
{
	seen->weight[side] += (double)period;
	seen->remote_samples += side == REMOTE;
}

static void take_side(struct governor *governor, const struct event *event, enum locality side)
{
	const uint32_t pid = (uint32_t)event->pid;
	struct process_remoteness *process =
		intmap_obtain(&governor->remoteness, pid, sizeof(*process), NULL);

	process->pid = pid;
	process->samples++;
	add_side(&process->recent, side, event->sample.period);
	add_side(&governor->cpus.items[event->cpu].activity.remoteness, side, event->sample.period);
}

static void take_sample(struct governor *governor, const struct event *event)
{
	const uint32_t pid = (uint32_t)event->pid;
	const struct process_need *need = intmap_get(&governor->needs, pid);
	const struct process_remoteness *process = intmap_get(&governor->remoteness, pid);
	struct cpu_activity *activity = &governor->cpus.items[event->cpu].activity;

	activity->samples++;
	activity->accesses += event->sample.op == OP_LOAD && level_is_memory(event->sample.level);
	activity->latest++;
	activity->of_nominees += process && looks_remote(&process->recent);
	activity->judged++;
	activity->wanted += fmin(need ? need->rate : INFINITY, usual_rate(governor));
}

void governor_take(struct governor *governor, const struct event *event)
{
	enum locality side;

	if (event->type != EVENT_SAMPLE || event->pid <= 0 ||
	    (size_t)event->cpu >= governor->cpus.count)
		return;
	side = side_of(governor, event);
	if (side != NEITHER)
		take_side(governor, event, side);
	else if (event->sample.measure == MEASURE_MEMORY)
		take_sample(governor, event);
}

/* Of the source's samples. One that has yet to come is allowed for. */
static double yield_of(const struct cpu_activity *activity)
{
	return (activity->accesses + 0.5) / (activity->samples + 1);
}

/* Interrupts a second that would give it enough samples from memory. */
static double wanted_burst(const struct governor *governor, const struct cpu_activity *activity)
{
	if (!(governor->plan->origin.abilities & CAN_TELL_LEVEL) || !is_nominated(activity))
		return 0;
	return CLAMP(AMPLE_ACCESSES / yield_of(activity) - usual_rate(governor), 0,
		     budget_most_burst(governor->budget));
}

static bool is_at_work(const struct cpu_activity *activity)
{
	return activity->samples >= 1;
}

static bool wants_ticks(const struct governor *governor, const struct governed_cpu *cpu)
{
	/* Once they run they stay on for longer, so that chance does not flip them. */
	const double scant = cpu->ticks ? 2 * SCANT_ACCESSES : SCANT_ACCESSES;

	if (!(governor->plan->origin.abilities & CAN_ADD_TICKS) || !is_at_work(&cpu->activity))
		return false;
	if (!counts_fills(governor))
		return yield_of(&cpu->activity) * usual_rate(governor) < AMPLE_ACCESSES;
	return is_nominated(&cpu->activity) &&
	       yield_of(&cpu->activity) * (usual_rate(governor) + cpu->burst) < scant;
}

/*
 * Ticks stand for a service only if they run on all of its CPUs. So every CPU at work gets them
 * when one wants them, if that leaves half for the bursts. Returns what is left unspent.
 */
static double grant_ticks(struct governor *governor, double unspent)
{
	const double rate =
		budget_rate(governor->budget, governor->plan, MEASURE_TICKS, governor->active);
	double for_all = 0;
	bool wanted = false;

	vec_each(cpu, &governor->cpus) {
		cpu->ticks = wants_ticks(governor, cpu);
		wanted |= cpu->ticks;
		for_all += is_at_work(&cpu->activity) ? rate : 0;
	}
	wanted &= for_all <= unspent / 2;
	vec_each(cpu, &governor->cpus) {
		cpu->ticks = (wanted ? is_at_work(&cpu->activity) : cpu->ticks) && unspent >= rate;
		unspent -= cpu->ticks ? rate : 0;
	}
	return unspent;
}

static void fade_remoteness(struct remoteness *seen)
{
	seen->weight[LOCAL] *= FADE;
	seen->weight[REMOTE] *= FADE;
	seen->remote_samples *= FADE;
}

static void fade_processes(struct governor *governor)
{
	struct process_remoteness *process;

	intmap_each_safe(process, &governor->remoteness) {
		fade_remoteness(&process->recent);
		process->samples *= FADE;
		if (process->samples <= FORGOTTEN)
			free(intmap_remove(&governor->remoteness, process->pid));
	}
}

static void fade_cpu(struct cpu_activity *activity)
{
	activity->samples *= FADE;
	activity->accesses *= FADE;
	activity->judged *= FADE;
	activity->wanted *= FADE;
	activity->latest = activity->of_nominees = 0;
	fade_remoteness(&activity->remoteness);
}

void governor_step(struct governor *governor, int active)
{
	double unspent, bursts = 0;

	governor->active = active;
	vec_each(node, &governor->topology->nodes)
		idset_each(cpu, &node->cpus)
			vec_extend(&governor->cpus, (size_t)cpu + 1);
	vec_each(cpu, &governor->cpus) {
		const struct cpu_activity *activity = &cpu->activity;

		cpu->burst = wanted_burst(governor, activity);
		cpu->scale =
			governor->thrifty && cpu->burst == 0 && activity->judged >= 1
				? fmin(activity->wanted / activity->judged / usual_rate(governor),
				       1)
				: 1;
		bursts += cpu->burst;
	}
	unspent = grant_ticks(governor, budget_unspent(governor->budget, active));
	vec_each(cpu, &governor->cpus) {
		if (bursts > unspent)
			cpu->burst *= unspent / bursts;
		fade_cpu(&cpu->activity);
	}
	fade_processes(governor);
}

double governor_rate(const struct governor *governor, int cpu, enum measure measure, int active)
{
	const double usual = budget_rate(governor->budget, governor->plan, measure, active);
	const struct governed_cpu *governed =
		(size_t)cpu < governor->cpus.count ? &governor->cpus.items[cpu] : NULL;

	if (!governed || measure == MEASURE_TICKS)
		return usual;
	return usual * governed->scale + (measure == MEASURE_MEMORY ? governed->burst : 0);
}

bool governor_wants_ticks(const struct governor *governor, int cpu)
{
	return (size_t)cpu < governor->cpus.count && governor->cpus.items[cpu].ticks;
}

static double samples_for(double share, double margin)
{
	return estimate_samples_for(fmin(fmax(share, EXTREME_SHARE), 1 - EXTREME_SHARE), margin);
}

static struct process_need need_of(const struct governor *governor, const struct snapshot *snapshot,
				   const struct snap_task *process, const struct process_sums *sums)
{
	const bool ticks = snapshot->origin.abilities & CAN_TELL_TIME;
	const double yield = sums->accesses / sums->samples;
	struct process_need need = {
		.remote = estimate_share(sums->by_locality[REMOTE] / (sums->by_locality[LOCAL] +
								      sums->by_locality[REMOTE]),
					 sums->accesses),
		.stall = estimate_share(ticks ? sums->stall_ns / sums->weight : 0, sums->samples),
		.cores = fmin(process->run_ns / (snapshot->seconds * NS_PER_S), 1),
	};
	double samples = ticks ? samples_for(need.stall.value, WANTED_STALL_MARGIN) : 0;

	if (!ticks || (snapshot->topology.nodes.count > 1 && yield >= NOTABLE_MEMORY_TIME))
		samples = fmax(samples, samples_for(need.remote.value, WANTED_MARGIN) / yield);
	need.rate = fmax(samples / (need.cores * governor->interval_s),
			 governor->interval_s < LONG_INTERVAL_S ? LEAST_RATE : LEAST_RATE_IF_LONG);
	return need;
}

static bool has_moved(struct estimate before, struct estimate now)
{
	const struct estimate rise = estimate_minus(now, before);

	return fabs(rise.value) > NOTABLE_CHANGE &&
	       estimate_above(estimate_scale(rise, copysign(1, rise.value)), 0) == PROOF_YES;
}

static struct process_sums *sum_processes(const struct snapshot *snapshot)
{
	struct process_sums *all = xcalloc(snapshot->processes.count, sizeof(*all));

	vec_each(cell, &snapshot->cells[BY_BAND]) {
		struct process_sums *sums = &all[cell_owner(snapshot, cell)];
		const enum locality locality = cell_locality(snapshot, cell);

		if (cell->key.measure != MEASURE_MEMORY)
			continue;
		sums->samples += (double)cell->count;
		sums->weight += cell->weight;
		sums->stall_ns += cell->ns;
		if (locality != NEITHER) {
			sums->accesses += (double)cell->count;
			sums->by_locality[locality] += cell->weight;
		}
	}
	return all;
}

void governor_review(struct governor *governor, const struct snapshot *snapshot)
{
	AUTO_FREE struct process_sums *sums = NULL;
	struct intmap needs = { 0 };

	if (governor->budget->narrow)
		return;
	sums = sum_processes(snapshot);
	for (size_t i = 0; i < snapshot->processes.count; i++) {
		const struct snap_task *process = &snapshot->processes.items[i];
		const struct process_need *before =
			intmap_get(&governor->needs, (uint32_t)process->id);
		struct process_need need;

		/* One whose samples could not show a change keeps the usual rate. */
		if (process->exited ||
		    sums[i].samples < estimate_samples_for(0.5, NOTABLE_CHANGE) ||
		    intmap_get(&needs, (uint32_t)process->id))
			continue;
		need = need_of(governor, snapshot, process, &sums[i]);
		if (before && (has_moved(before->remote, need.remote) ||
			       has_moved(before->stall, need.stall) ||
			       fabs(need.cores - before->cores) > 2 * NOTABLE_CHANGE))
			need.rate = INFINITY;
		intmap_put(&needs, (uint32_t)process->id, xmemdup(&need, sizeof(need)));
	}
	intmap_clear(&governor->needs, free);
	governor->needs = needs;
	/* What was seen under the earlier needs must not hold the rate back. */
	vec_each(cpu, &governor->cpus)
		cpu->activity.wanted = cpu->activity.judged = 0;
}
