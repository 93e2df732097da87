#include "common/collect/locate.h"

#include "common/model/touches.h"

#define MOST_STEADY_WORDS 1024
/* What is stepped by more wraps round, as a random number does. */
#define LONGEST_STEP (UINT64_C(1) << 32)
/* Two late reads in one batch that give addresses this close have seen the same moment. */
#define SAME_MOMENT_BYTES (UINT64_C(1) << 20)

struct tick_memory {
	const struct locator *locator;
	const struct sample *sample;
	bool may_be_late;
};

struct steady_word {
	uint64_t value, since; /* The latter is a batch. */
};

/*
 * The loop does not change this word, but the program may have left the loop since the tick. So the
 * word is trusted only once it has kept its value from one batch to another.
 */
static enum certainty trust_in(const struct locator *locator, uint64_t address, uint64_t value)
{
	struct steady_word *word;

	if (locator->steady_words->count >= MOST_STEADY_WORDS)
		intmap_clear(locator->steady_words, free);
	word = intmap_obtain(locator->steady_words, address, sizeof(*word), NULL);
	if (word->value != value || !word->since)
		*word = (struct steady_word){ value, locator->batch };
	return word->since < locator->batch ? CERTAIN : CERTAIN_OF_LATER;
}

/* The tick's copy of the stack lacks what a function that calls no other keeps below the pointer.
 */
static struct evaluated load(void *context, uint64_t address, unsigned int bits, bool steady)
{
	const struct tick_memory *reading = context;
	const struct locator *locator = reading->locator;
	const struct sample *sample = reading->sample;
	const uint64_t offset =
		address - sample->regs[locator->layout->in_sample[locator->layout->stack_pointer]];
	const size_t size = bits / 8;
	struct evaluated outcome = { 0, CERTAIN };

	if (offset < sample->stack_size && offset + size <= sample->stack_size)
		memcpy(&outcome.value, (const char *)sample->stack + offset, size);
	else if (!locator->peeker || (!steady && !reading->may_be_late))
		outcome.certainty = CERTAIN_OF_NOTHING;
	else if (!steady)
		outcome.certainty = peek_now(locator->peeker, address, &outcome.value, size) == size
					    ? CERTAIN_OF_LATER
					    : CERTAIN_OF_NOTHING;
	else
		outcome.certainty =
			peek_cached(locator->peeker, address, &outcome.value, size) == size
				? trust_in(locator, address, outcome.value)
				: CERTAIN_OF_NOTHING;
	return outcome;
}

static void begin(struct evaluation *evaluation, const struct recipe *recipe,
		  struct tick_memory *reading)
{
	evaluation->terms = recipe->terms;
	evaluation->regs = reading->sample->regs;
	evaluation->load = load;
	evaluation->context = reading;
	memset(evaluation->states, 0, recipe->term_count);
}

static bool is_usable(const struct locator *locator, struct evaluated outcome, enum certainty least)
{
	const struct region *region = maps_find(locator->maps, outcome.value);

	return outcome.certainty >= least && region && region->readable;
}

/*
 * In order: what it really was; the address of the instruction's next run; either of those from
 * memory that is read now; the start of the array; and the pointer that it has loaded.
 */
static struct evaluated find_address(const struct locator *locator, const struct recipe *recipe,
				     struct evaluation *evaluation, struct sample *sample)
{
	struct tick_memory late = { locator, sample, true };
	struct evaluated own = terms_evaluate(evaluation, recipe->address), next;

	if (own.certainty == CERTAIN)
		return own;
	sample->flags |= SAMPLE_INEXACT;
	next = terms_evaluate(evaluation, recipe->next);
	if (is_usable(locator, next, CERTAIN))
		return next;
	begin(evaluation, recipe, &late);
	own = terms_evaluate(evaluation, recipe->address);
	if (is_usable(locator, own, CERTAIN_OF_LATER))
		return own;
	next = terms_evaluate(evaluation, recipe->next);
	if (is_usable(locator, next, CERTAIN_OF_LATER))
		return next;
	/* The mappings may be out of date, so what is not in them is the last resort. */
	if (recipe->loaded && !is_usable(locator, own, CERTAIN_OF_BASE))
		return terms_evaluate(evaluation, recipe->loaded);
	return own.certainty ? own : next;
}

int64_t mark_bytes(const struct mark *mark)
{
	return MIN(llabs(mark->step), (int64_t)CACHE_LINE_BYTES * mark->marker.accesses);
}

/* Returns whether it found all of them. */
static bool read_scatter(const struct locator *locator, const struct recipe *recipe,
			 const struct sample *sample, struct scatter *scatter)
{
	struct tick_memory late = { locator, sample, true };
	struct evaluation evaluation;
	bool whole = true;

	scatter->count = 0;
	begin(&evaluation, recipe, &late);
	for (size_t i = 0; recipe->drains && i < recipe->marker_count; i++) {
		const struct marker *marker = &recipe->markers[i];
		const struct evaluated address =
			terms_evaluate(&evaluation, marker->step ? NO_TERM : marker->position);

		if (is_usable(locator, address, CERTAIN_OF_LATER))
			scatter->marks[scatter->count++] = (struct mark){
				*marker, address.value,
				(int64_t)(address.value -
					  terms_evaluate(&evaluation, marker->before).value)
			};
		else
			whole &= marker->step != NO_TERM;
	}
	return whole;
}

static void read_markers(const struct recipe *recipe, struct evaluation *evaluation,
			 struct progress *progress)
{
	progress->count = 0;
	progress->bytes = 0;
	for (size_t i = 0; i < recipe->marker_count; i++) {
		const struct marker *marker = &recipe->markers[i];
		const struct evaluated step = terms_evaluate(evaluation, marker->step);
		struct mark mark = { *marker, .step = (int64_t)step.value };
		struct evaluated position;

		if (step.certainty != CERTAIN || !step.value ||
		    step.value + LONGEST_STEP >= 2 * LONGEST_STEP)
			continue;
		progress->bytes += (double)mark_bytes(&mark);
		position = terms_evaluate(evaluation, marker->position);
		mark.position = position.value;
		if (position.certainty == CERTAIN)
			progress->marks[progress->count++] = mark;
	}
}

void locate_tick(const struct locator *locator, struct known_code *known, struct sample *sample,
		 struct progress *progress, struct scatter *scatter)
{
	const struct recipe *recipe = &known->recipe;
	struct tick_memory reading = { locator, sample };
	const bool sees_stores =
		read_scatter(locator, recipe, sample, scatter) && !recipe->hides_stores;
	struct evaluation evaluation;
	struct evaluated address;

	begin(&evaluation, recipe, &reading);
	read_markers(recipe, &evaluation, progress);
	sample->op = recipe->op;
	sample->gap = recipe->op == OP_UNRESOLVED ? GAP_ADDRESS : GAP_NONE;
	if (!op_is_memory(recipe->op))
		return;
	address = find_address(locator, recipe, &evaluation, sample);
	/* A later read can come between two uses of a variable. The last that worked then stands
	 * in. */
	if (known->late_address && address.certainty != CERTAIN &&
	    !is_usable(locator, address, CERTAIN_OF_BASE))
		address = (struct evaluated){ known->late_address, CERTAIN_OF_LATER };
	if (!address.certainty || !address.value || address_is_kernel(address.value)) {
		sample->op = OP_UNRESOLVED;
		sample->gap = GAP_ADDRESS;
		return;
	}
	sample->ip = recipe->instruction;
	sample->addr = address.value;
	sample->gap = sees_stores || !recipe->keeps_time ? GAP_NONE : GAP_STORES;
	sample->array_start = address.certainty == CERTAIN_OF_BASE;
	sample->flags |= recipe->modifies && recipe->op == OP_LOAD ? SAMPLE_MODIFIES : 0;
	known->lowest = known->highest ? MIN(known->lowest, address.value) : address.value;
	known->highest = MAX(known->highest, address.value);
	if (address.certainty != CERTAIN_OF_LATER)
		return;
	if (address.value == known->late_address ||
	    (known->late_in == locator->batch &&
	     address.value - known->late_address + SAME_MOMENT_BYTES < 2 * SAME_MOMENT_BYTES))
		sample->gap = GAP_ADDRESS;
	known->late_address = address.value;
	known->late_in = locator->batch;
}
