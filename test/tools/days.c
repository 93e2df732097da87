/*
 * usage: tool-days COUNT
 * Runs the pilot of --auto on a simulated machine, for so many seeded days of changing load, beside
 * the same days with nothing done. Prints a line of JSON for each day.
 */
#include "common/act/pilot.h"
#include "test/mgen/random.h"

#include <math.h>
#include <stdio.h>

#define DAY_S (24 * 3600.0)
#define HOUR_S 3600.0
#define MIB (1024.0 * 1024)
#define RATE (64 * MIB)
/* Of any service's accesses, wherever its pages are. */
#define FLOOR 0.02
#define SERVICES 2
/* A step is in vain if it is taken back, or if the next follows so soon. */
#define SOON_S 600

enum temper {
	STEADY,	  /* It stays on one node. */
	SHIFTS,	  /* It changes its node every few hours. */
	RESTLESS, /* It does so every few seconds, or minutes. */
	SHARED,	  /* Both nodes use all of it, and the advice is wrong. */
	CROWDS,	  /* To move it helps it, and makes the machine swap. */
	TEMPERS
};

static const char *const temper_names[TEMPERS] = { "steady", "shifts", "restless", "shared",
						   "crowds" };

struct simulated_service {
	enum temper temper;
	double bytes, samples_per_s;
	double stay_s[2]; /* On each node, on average. */
	uint64_t seed;	  /* Of its load, which nothing that is done to it changes. */
	int node;	  /* Of its threads. Its pages begin on node 0. */
	double change_s;  /* When they go to the other. */
	double on_one;	  /* The share of its pages on node 1. */

	double window_remote_s, remote_s, untouched_remote_s;
	unsigned int steps, vain_steps, late_steps;
	double stepped_s;
};

struct simulated_machine {
	struct simulated_service services[SERVICES];
	struct pilot pilot;
	uint64_t seed; /* Of the samples. */
	double now_s, window_s;
	double swapping_s;
	double allowance, overdraft; /* In bytes. */
};

static double uniform(uint64_t *seed)
{
	*seed = random_next(*seed);
	return ((double)random_below(*seed, 1 << 30) + 0.5) / (1 << 30);
}

/* Each order of magnitude is as likely as the next. */
static double between(uint64_t *seed, double low, double high)
{
	return low * pow(high / low, uniform(seed));
}

static void plan_change(struct simulated_service *service)
{
	service->change_s -= service->stay_s[service->node] * log(uniform(&service->seed));
}

static struct simulated_service make_service(uint64_t seed)
{
	struct simulated_service service = { .seed = seed };
	uint64_t *dice = &service.seed;

	service.temper = (enum temper)(TEMPERS * uniform(dice));
	service.bytes = between(dice, 32 * MIB, 32768 * MIB);
	service.samples_per_s = between(dice, 20, 2000);
	service.node = service.temper >= SHARED || uniform(dice) < 0.5;
	service.stay_s[0] = service.stay_s[1] = INFINITY;
	if (service.temper == SHIFTS || service.temper == RESTLESS) {
		service.stay_s[0] = service.temper == SHIFTS ? between(dice, HOUR_S, 8 * HOUR_S)
							     : between(dice, 5, 600);
		service.stay_s[1] = service.stay_s[0] * between(dice, 0.2, 5);
	}
	plan_change(&service);
	return service;
}

static double share_of(const struct simulated_service *service, double on_one)
{
	if (service->temper == SHARED)
		return 0.5;
	return FLOOR + (1 - FLOOR) * (service->node ? 1 - on_one : on_one);
}

static bool is_swapping(const struct simulated_machine *machine)
{
	for (int i = 0; i < SERVICES; i++)
		if (machine->services[i].temper == CROWDS && machine->services[i].on_one > 0.5)
			return true;
	return false;
}

static void pass(struct simulated_machine *machine, double seconds)
{
	const double until_s = machine->now_s + seconds;

	for (int i = 0; i < SERVICES; i++) {
		struct simulated_service *service = &machine->services[i];

		for (double at = machine->now_s, end; at < until_s; at = end) {
			end = fmin(service->change_s, until_s);
			service->window_remote_s += (end - at) * share_of(service, service->on_one);
			service->remote_s += (end - at) * share_of(service, service->on_one);
			service->untouched_remote_s += (end - at) * share_of(service, 0);
			if (end < service->change_s)
				continue;
			service->node = !service->node;
			plan_change(service);
		}
	}
	machine->swapping_s += is_swapping(machine) * seconds;
	machine->allowance = fmin(machine->allowance + RATE * seconds, 0);
	machine->window_s += seconds;
	machine->now_s = until_s;
}

static void begin_window(struct simulated_machine *machine)
{
	machine->window_s = 0;
	for (int i = 0; i < SERVICES; i++)
		machine->services[i].window_remote_s = 0;
}

/* The mover here ignores the budget, so that only the pilot keeps to it. Returns the bytes. */
static double move(struct simulated_machine *machine, struct simulated_service *service, double to)
{
	const double from = service->on_one, bytes = fabs(to - from) * service->bytes;

	machine->allowance -= bytes;
	service->on_one = (from + to) / 2;
	pass(machine, 1 + bytes / (4 * RATE));
	service->on_one = to;
	begin_window(machine);
	return bytes;
}

/* The estimate that so many samples of a true share could give. */
static struct estimate sample(uint64_t *seed, double share, double count)
{
	const double noise = 2 * (uniform(seed) + uniform(seed) + uniform(seed) - 1.5);

	share = fmin(share, 1);
	return estimate_share(fmin(fmax(share + noise * sqrt(share * (1 - share) / count), 0), 1),
			      count);
}

static void read_machine(struct simulated_machine *machine, struct reading *reading)
{
	reading->parties.count = reading->proposals.count = 0;
	reading->until_s = machine->now_s;
	reading->seconds = machine->window_s;
	reading->sure = true;
	for (int i = 0; i < SERVICES; i++) {
		const struct simulated_service *service = &machine->services[i];
		const struct party party = { (uint64_t)i + 1, i + 1 };
		const struct estimate share =
			sample(&machine->seed, service->window_remote_s / machine->window_s,
			       service->samples_per_s * machine->window_s);

		reading_add(reading, party, 1)->gauges[GAUGE_SAMPLES] = share;
		if (estimate_above(share, service->temper == SHARED ? 0.3 : 0.6) == PROOF_YES)
			vec_add(&reading->proposals,
				(struct proposal){ party, GAUGE_SAMPLES, share.value - FLOOR,
						   service->bytes });
	}
	reading_add(reading, (struct party){ MACHINE_KEY }, NAN)->gauges[GAUGE_RECLAIM] =
		estimate_exact(is_swapping(machine) * 10 * MIB);
}

static void count_step(struct simulated_machine *machine, struct simulated_service *service)
{
	machine->overdraft = fmax(machine->overdraft, -machine->allowance);
	service->vain_steps += service->stepped_s && machine->now_s < service->stepped_s + SOON_S;
	service->late_steps += machine->now_s > DAY_S / 2;
	service->steps++;
	service->stepped_s = machine->now_s;
}

/* Windows in which nothing is due and nothing changes are all alike, and pass as one. */
static double quiet_seconds(const struct simulated_machine *machine)
{
	double seconds = DAY_S - machine->now_s;

	for (int i = 0; i < SERVICES; i++) {
		const struct simulated_service *service = &machine->services[i];

		if (share_of(service, service->on_one) > 2 * FLOOR)
			return 2;
		seconds = fmin(seconds, service->change_s - machine->now_s);
	}
	return fmax(seconds, 2);
}

static void run_day(struct simulated_machine *machine)
{
	struct pilot *pilot = &machine->pilot;
	struct reading reading = { 0 };
	double before = 0, next_s = 2;

	while (machine->now_s < DAY_S) {
		struct simulated_service *service;
		enum decision decision;

		pass(machine, next_s);
		read_machine(machine, &reading);
		decision = pilot_decide(pilot, &reading);
		service = &machine->services[MAX(pilot->step.party.pid, 1) - 1];
		next_s = decision == DECIDE_NEW_WINDOW ? quiet_seconds(machine) : 2;
		if (decision == DECIDE_NEW_WINDOW) {
			begin_window(machine);
		} else if (decision == DECIDE_BEGIN) {
			count_step(machine, service);
			before = service->on_one;
			pilot_acted(pilot, move(machine, service, 1 - before), true, false);
		} else if (decision == DECIDE_TAKE_BACK) {
			service->vain_steps++;
			service->stepped_s = 0;
			pilot_restored(pilot, move(machine, service, before));
		} else if (decision == DECIDE_RELEASE) {
			count_step(machine, service);
			pilot_restored(pilot, move(machine, service, 0));
		}
	}
	reading_free(&reading);
	pilot_free(pilot);
}

static void print_day(const struct simulated_machine *machine)
{
	printf("{\"overdraft_mib\":%.1f,\"swapping_pct\":%.3f,\"services\":[",
	       machine->overdraft / MIB, 100 * machine->swapping_s / machine->now_s);
	for (int i = 0; i < SERVICES; i++) {
		const struct simulated_service *service = &machine->services[i];

		printf("%s{\"temper\":\"%s\",\"remote_pct\":%.3f,\"untouched_pct\":%.3f,"
		       "\"steps\":%u,\"vain_steps\":%u,\"late_steps\":%u,\"stay_s\":[%.0f,%.0f]}",
		       i ? "," : "", temper_names[service->temper],
		       100 * service->remote_s / machine->now_s,
		       100 * service->untouched_remote_s / machine->now_s, service->steps,
		       service->vain_steps, service->late_steps, fmin(service->stay_s[0], DAY_S),
		       fmin(service->stay_s[1], DAY_S));
	}
	puts("]}");
}

int main(int argc, char **argv)
{
	const unsigned long days = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;

	for (unsigned long day = 0; day < days; day++) {
		struct simulated_machine machine = { .pilot = { true, RATE },
						     .seed = hash_mix(day, SERVICES) };

		for (int i = 0; i < SERVICES; i++)
			machine.services[i] = make_service(HASH_WORDS(0, day, (uint64_t)i));
		run_day(&machine);
		print_day(&machine);
	}
	return !days;
}
