#include "common/act/pilot.h"

#include "common/advice/thresholds.h"

#include <math.h>

/* Of a run that ends: each service gets at most so many steps. */
#define MOST_STEPS 3
/* A finding has to last this many times as long, each time that a step has not held. */
#define BACK_OFF 5
/* A step has held if its finding stays away for this long, and for this many times its patience. */
#define HOLD_S 600
#define HOLD_FACTOR 10
/* A moment without a finding cancels so many with it: a step is for one that is mostly there. */
#define FORGETTING 3
/* After a step that was taken back. */
#define LEAST_RETRY_S 60
#define MOST_PATIENCE_S (24 * 3600)
/* Threads that we have pinned have to queue for this long before they are let go. */
#define RELEASE_S 10

/* What is remembered of a service. */
struct track_record {
	uint64_t key;
	double seen_s;
	/* The time for which it has had a proposal, less what has been forgotten. */
	double due_s;
	double patience_s; /* That has to reach this; 0 for the least. */
	double kept_s;	   /* When its last step was kept, until it is due again; else 0. */
	unsigned int steps;
	bool stuck;

	/* Of its steps that have been kept, and still stand. */
	struct standing {
		struct judgement first; /* RULING_PENDING if there is none. */
		double aim;		/* The share that the first was to leave. */
		/* The share that they have saved at the least, times the time. */
		double saved_s;
		bool pinned;
		struct estimate waiting; /* Before it was pinned. */
		double queued_s;	 /* Like `due_s`, for which it has waited more than that. */
	} standing;
};

static struct track_record *record_of(struct pilot *pilot, uint64_t key)
{
	struct track_record *record = intmap_get(&pilot->records, key);

	if (!record) {
		record = xcalloc(1, sizeof(*record));
		record->key = key;
		intmap_put(&pilot->records, key, record);
	}
	return record;
}

/* A move pays only if the finding outlasts it. */
static double patience_for(const struct pilot *pilot, const struct proposal *proposal)
{
	const struct track_record *record = intmap_get(&pilot->records, proposal->party.key);

	return fmax(record->patience_s,
		    fmax(SHORTEST_WINDOW_S, proposal->bytes / pilot->bytes_per_s));
}

static void back_off(struct pilot *pilot, const struct proposal *proposal, double least_s)
{
	record_of(pilot, proposal->party.key)->patience_s =
		fmin(fmax(BACK_OFF * patience_for(pilot, proposal), least_s), MOST_PATIENCE_S);
}

/* The finding is back, after a step that was kept. */
static void note_return(struct pilot *pilot, const struct proposal *proposal, double now_s)
{
	struct track_record *record = record_of(pilot, proposal->party.key);
	const double held_s = now_s - record->kept_s;

	if (held_s < fmax(HOLD_S, HOLD_FACTOR * record->patience_s))
		back_off(pilot, proposal, 0);
	else if (held_s > BACK_OFF * fmax(HOLD_S, HOLD_FACTOR * record->patience_s))
		record->patience_s /= BACK_OFF;
	record->kept_s = 0;
}

static double count_time(double sum_s, bool applies, double seconds)
{
	return fmax(sum_s + (applies ? seconds : -FORGETTING * seconds), 0);
}

/* What has become remote since the step might be local now, had the step not been made. */
static void update_standing(struct standing *standing, const struct reading *reading,
			    double seconds)
{
	const struct judgement *first = &standing->first;
	const double share = reading_gauge(reading, first->party.key, first->gauge).value;
	const struct estimate waiting = reading_gauge(reading, first->party.key, GAUGE_WAITING);

	if (!isnan(share))
		standing->saved_s +=
			seconds * (first->before.value - share - fmax(share - standing->aim, 0));
	if (standing->pinned)
		standing->queued_s = count_time(
			standing->queued_s,
			trial_is_worse(GAUGE_WAITING, standing->waiting, waiting), seconds);
}

static void update_records(struct pilot *pilot, const struct reading *reading)
{
	const double seconds = fmin(reading->seconds, reading->until_s - pilot->counted_s);
	struct track_record *record;

	pilot->counted_s = reading->until_s;
	vec_each(proposal, &reading->proposals)
		if (record_of(pilot, proposal->party.key)->kept_s)
			note_return(pilot, proposal, reading->until_s);
	intmap_each_safe(record, &pilot->records) {
		const bool due =
			vec_find(each, &reading->proposals, each->party.key == record->key);

		record->due_s = count_time(record->due_s, due, seconds);
		if (record->standing.first.ruling)
			update_standing(&record->standing, reading, seconds);
		if (reading_find(reading, record->key))
			record->seen_s = reading->until_s;
		if (!due && ((!record->steps && !record->due_s) ||
			     reading->until_s > record->seen_s + MOST_PATIENCE_S))
			free(intmap_remove(&pilot->records, record->key));
	}
}

static bool is_due(const struct pilot *pilot, const struct proposal *proposal, double now_s)
{
	const struct track_record *record = intmap_get(&pilot->records, proposal->party.key);

	if (!pilot->stays_on)
		return record->steps < MOST_STEPS;
	return now_s >= pilot->free_at_s && record->due_s >= patience_for(pilot, proposal);
}

static enum decision begin(struct pilot *pilot, const struct reading *reading,
			   const struct proposal *proposal)
{
	struct track_record *record = record_of(pilot, proposal->party.key);

	reading_free(&pilot->before);
	vec_copy(&pilot->before.parties, &reading->parties);
	pilot->step = *proposal;
	pilot->began_s = reading->until_s;
	pilot->judgement = (struct judgement){ RULING_PENDING };
	record->steps++;
	pilot->found_stuck = false;
	record->due_s = 0;
	return DECIDE_BEGIN;
}

/* Why its steps are to be taken back after all; RULING_PENDING if they are not. */
static struct judgement review(const struct pilot *pilot, const struct reading *reading,
			       const struct track_record *record)
{
	const struct standing *standing = &record->standing;
	const struct proposal *again =
		vec_find(each, &reading->proposals, each->party.key == record->key);
	struct judgement judgement = standing->first;

	/* It has outgrown the CPUs that we gave it. */
	if (standing->queued_s >= RELEASE_S)
		return (struct judgement){ RULING_HARMED, judgement.party, GAUGE_WAITING,
					   standing->waiting,
					   reading_gauge(reading, record->key, GAUGE_WAITING) };
	judgement.after = reading_gauge(reading, record->key, judgement.gauge);
	judgement.ruling =
		judgement.ruling && judgement.gauge < GAUGE_WAITING && again &&
				judgement.after.value > judgement.before.value - ABOVE_FLOOR &&
				(record->due_s >= patience_for(pilot, again) ||
				 standing->saved_s <= again->bytes / pilot->bytes_per_s)
			? RULING_LAPSED
			: RULING_PENDING;
	return judgement;
}

static bool find_release(struct pilot *pilot, const struct reading *reading)
{
	struct track_record *record;

	intmap_each(record, &pilot->records) {
		const struct judgement judgement = review(pilot, reading, record);

		if (!judgement.ruling)
			continue;
		pilot->step = (struct proposal){ judgement.party };
		pilot->judgement = judgement;
		pilot->began_s = reading->until_s;
		pilot->releasing = true;
		record->standing = (struct standing){ 0 };
		record->due_s = 0;
		record->stuck = false;
		if (judgement.ruling == RULING_HARMED)
			back_off(pilot, &pilot->step, HOLD_S);
		return true;
	}
	return false;
}

static enum decision choose(struct pilot *pilot, const struct reading *reading)
{
	const bool longest = reading->seconds >= LONGEST_WINDOW_S;
	bool rough = false;

	if (reading->seconds < SHORTEST_WINDOW_S || !(reading->sure || longest))
		return DECIDE_WAIT;
	update_records(pilot, reading);
	if (pilot->stays_on && reading->until_s >= pilot->free_at_s && find_release(pilot, reading))
		return DECIDE_RELEASE;
	vec_each(proposal, &reading->proposals) {
		if (!is_due(pilot, proposal, reading->until_s))
			continue;
		if (trial_can_tell(reading, proposal))
			return begin(pilot, reading, proposal);
		rough = true;
	}
	if (rough && !longest)
		return DECIDE_WAIT;
	return pilot->stays_on ? DECIDE_NEW_WINDOW : DECIDE_FINISH;
}

static enum decision judge(struct pilot *pilot, const struct reading *reading)
{
	struct track_record *record = record_of(pilot, pilot->step.party.key);

	pilot->judgement = trial_judge(&pilot->before, reading, &pilot->step);
	if (!pilot->judgement.ruling)
		return DECIDE_WAIT;
	pilot->on_trial = false;
	pilot->began_s = reading->until_s;
	if (pilot->judgement.ruling != RULING_HELPED)
		return DECIDE_TAKE_BACK;
	record->kept_s = reading->until_s;
	if (!record->standing.first.ruling)
		record->standing = (struct standing){
			pilot->judgement, fmax(pilot->judgement.before.value - pilot->step.gain, 0)
		};
	if (pilot->step.pins && !record->standing.pinned)
		record->standing.waiting =
			reading_gauge(&pilot->before, record->key, GAUGE_WAITING);
	record->standing.pinned |= pilot->step.pins;
	return DECIDE_KEEP;
}

enum decision pilot_decide(struct pilot *pilot, const struct reading *reading)
{
	return pilot->on_trial ? judge(pilot, reading) : choose(pilot, reading);
}

static void charge(struct pilot *pilot, double bytes)
{
	pilot->free_at_s = fmax(pilot->free_at_s, pilot->began_s) + bytes / pilot->bytes_per_s;
}

/* The step has come to nothing. Only the news that its pages are stuck makes for a better plan. */
static void give_up(struct pilot *pilot)
{
	struct track_record *record = record_of(pilot, pilot->step.party.key);

	if (pilot->found_stuck) {
		record->due_s = patience_for(pilot, &pilot->step);
	} else {
		record->steps = MOST_STEPS;
		back_off(pilot, &pilot->step, LEAST_RETRY_S);
	}
	pilot->on_trial = pilot->found_stuck = false;
}

void pilot_acted(struct pilot *pilot, double bytes, bool changed, bool stuck)
{
	struct track_record *record = record_of(pilot, pilot->step.party.key);

	charge(pilot, bytes);
	pilot->found_stuck = stuck && !record->stuck;
	record->stuck |= stuck;
	pilot->on_trial = true;
	if (!changed)
		give_up(pilot);
}

void pilot_restored(struct pilot *pilot, double bytes)
{
	charge(pilot, bytes);
	if (!pilot->releasing)
		give_up(pilot);
	pilot->releasing = false;
}

bool pilot_found_stuck(const struct pilot *pilot, uint64_t key)
{
	const struct track_record *record = intmap_get(&pilot->records, key);

	return record && record->stuck;
}

bool pilot_has_pinned(const struct pilot *pilot, uint64_t key)
{
	const struct track_record *record = intmap_get(&pilot->records, key);

	return record && record->standing.pinned;
}

bool pilot_has_tried(const struct pilot *pilot, uint64_t key)
{
	const struct track_record *record = intmap_get(&pilot->records, key);

	return record && record->steps;
}

void pilot_free(struct pilot *pilot)
{
	reading_free(&pilot->before);
	intmap_clear(&pilot->records, free);
}
