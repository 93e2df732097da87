#include "common/perf/fault_runs.h"

#include "common/perf/record.h"
#include "common/util/clock.h"
#include "common/util/pagesize.h"

#include <sys/ioctl.h>

#define OPEN_RUNS MOST_SWEEPS
/* After a longer pause, the run's pages may have been given back and touched by another thread. */
#define IDLE_NS (2 * NS_PER_MS)
/* Code that takes so many faults in a row gets a run of its own. Briefer turns share one. */
#define STEADY_FAULTS 4
/* Unwinding takes some microseconds, so one CPU may ask for it this often, after a burst. */
#define UNWIND_EVERY_NS (NS_PER_MS / 4)
#define UNWIND_BURST_NS NS_PER_S
/* A stack that keeps changing is looked at less often, down to once in so many times. */
#define MOST_PATIENCE 256
/* Threads that can be in the middle of a fault on one CPU, without being confused. */
#define PENDING_FAULTS 16
#define LARGEST_RECORD (UINT64_C(2) * FAULT_STACK_BYTES)
/* With more events on one CPU, to switch them costs more than it saves. */
#define MOST_SWITCHES 128
/* A sweep that has stopped may only be waiting for its CPU. */
#define RESUME_NS (100 * NS_PER_MS)
/* Where programs are loaded. */
#define LOWEST_CODE (UINT64_C(4) << 20)
#define HIGHEST_CODE (UINT64_C(1) << 47)

enum { IP, SP, FP, REGISTERS };

struct fault {
	int pid, tid;
	uint64_t time, address;
	uint64_t registers[REGISTERS]; /* Zeros for a 32-bit task, but for the first. */
	uint64_t top; /* Of the stack. In a leaf such as memset(), it tells the callers apart. */
	bool present;
};

struct fault_run {
	struct bounds pages; /* Empty while the run is not open. */
	struct fault first, last;

	/* The latest faults that came from the same code. */
	struct bounds streak;
	struct fault streak_first;
	unsigned int streak_faults;

	struct fault sampled; /* The one whose stack this has, if its size is not 0. */
	uint32_t stack_size;
	unsigned int patience, waited;
	uint64_t *stack;
};

struct fault_runs {
	int cpu;
	bool copies;
	uint64_t page_bytes;
	unsigned int position[REGISTERS]; /* In a record. */
	uint64_t latest, paid_until;
	struct fault_sweeps sweeps;
	VEC(int) switches;
	bool skipping, has_skipped; /* Those events are off; they have ever been. */
	struct eventbuf *buffer;
	size_t most_bytes;
	struct fault pending[PENDING_FAULTS]; /* By thread id. */
	size_t count, recent;		      /* Of the runs that may be open; the last one used. */
	struct fault_run open[OPEN_RUNS];
	uint64_t stacks[OPEN_RUNS][FAULT_STACK_BYTES / sizeof(uint64_t)];
};

static unsigned int sample_position(const struct register_layout *layout, int which)
{
	const unsigned int numbers[] = { [IP] = layout->count - 1U,
					 [SP] = layout->stack_pointer,
					 [FP] = layout->frame_pointer };

	return layout->in_sample[numbers[which]];
}

struct perf_event_attr fault_runs_attr(enum fault_event event,
				       const struct register_layout *registers)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = event == FAULT_BEGUN ? PERF_COUNT_SW_PAGE_FAULTS
					       : PERF_COUNT_SW_PAGE_FAULTS_MIN,
		.sample_period = event == FAULT_STACK ? FAULT_STACK_PERIOD : 1,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR |
			       (event == FAULT_STACK ? 0 : SAMPLE_DATA_PAGE_SIZE),
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};

	if (event == FAULT_SIZED)
		return attr;
	attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr.sample_stack_user = event == FAULT_STACK ? FAULT_STACK_BYTES : sizeof(uint64_t);
	for (int which = 0; which < REGISTERS; which++) {
		uint64_t mask = registers->sample_mask;

		for (unsigned int skip = sample_position(registers, which); skip; skip--)
			mask &= mask - 1;
		attr.sample_regs_user |= mask & -mask;
	}
	return attr;
}

struct fault_runs *fault_runs_new(const struct register_layout *registers, int cpu, bool copies)
{
	struct fault_runs *runs = xcalloc(1, sizeof(*runs));

	runs->cpu = cpu;
	runs->copies = copies;
	runs->page_bytes = runs->sweeps.page_bytes = page_bytes();
	for (int which = 0; which < REGISTERS; which++)
		for (int other = 0; other < REGISTERS; other++)
			runs->position[which] += sample_position(registers, other) <
						 sample_position(registers, which);
	for (size_t i = 0; i < OPEN_RUNS; i++)
		runs->open[i].stack = runs->stacks[i];
	return runs;
}

void fault_runs_free(struct fault_runs *runs)
{
	vec_free(&runs->switches);
	free(runs);
}

void fault_runs_add_switch(struct fault_runs *runs, int fd)
{
	vec_add(&runs->switches, fd);
}

/* A whole stack may use up the burst, and a lone caller only half of it. */
static bool can_afford_unwinding(struct fault_runs *runs, bool whole)
{
	const uint64_t paid_until =
		MAX(runs->paid_until, runs->latest - MIN(runs->latest, UNWIND_BURST_NS));

	if (paid_until + (whole ? 0 : UNWIND_BURST_NS / 2) > runs->latest)
		return false;
	runs->paid_until = paid_until + UNWIND_EVERY_NS;
	return true;
}

static bool holds(struct bounds range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

static struct bounds joined(struct bounds a, struct bounds b)
{
	return (struct bounds){ MIN(a.start, b.start), MAX(a.end, b.end) };
}

/* With the run's stack, if that was taken in these pages. */
static void emit(struct fault_runs *runs, struct fault_run *run, struct bounds pages)
{
	const bool sampled = run->stack_size && holds(pages, run->sampled.address);
	const struct fault *code = sampled ? &run->sampled : &run->first;
	struct event event = { run->first.time, EVENT_FAULT, code->pid, code->tid, runs->cpu };

	if (pages.start >= pages.end)
		return;
	event.fault = (struct unwindable){
		.change = { code->present ? OBJECT_COPY : OBJECT_RUN, .address = pages.start,
			    .size = pages.end - pages.start,
			    .lasted_ns = run->last.time - run->first.time },
		.ip = code->registers[IP],
		.sp = code->registers[SP],
		.fp = code->registers[FP],
		.stack = sampled ? run->stack : &code->top,
		.stack_size = sampled ? run->stack_size : sizeof(code->top),
	};
	if (!event.fault.sp || (!sampled && !can_afford_unwinding(runs, false)))
		event.fault.stack_size = 0;
	eventbuf_add(runs->buffer, &event);
	if (sampled)
		run->stack_size = 0;
}

/* The run goes on with only `kept`, which is at one of its ends and began with that fault. */
static void split(struct fault_runs *runs, struct fault_run *run, struct bounds kept,
		  struct fault first)
{
	emit(runs, run, (struct bounds){ run->pages.start, kept.start });
	emit(runs, run, (struct bounds){ kept.end, run->pages.end });
	run->pages = run->streak = kept;
	run->first = run->streak_first = first;
}

static bool is_same_code(const struct fault *a, const struct fault *b)
{
	return a->registers[IP] == b->registers[IP] && a->registers[SP] == b->registers[SP] &&
	       a->top == b->top;
}

static bool is_latest_of(const struct fault_run *run, const struct fault *fault)
{
	return run->last.time == fault->time && run->last.tid == fault->tid;
}

static bool continues(const struct fault_run *run, const struct fault *fault, struct bounds page)
{
	return (page.start == run->pages.end || page.end == run->pages.start) &&
	       run->last.tid == fault->tid && run->last.present == fault->present &&
	       fault->time - run->last.time < IDLE_NS &&
	       (run->streak_faults < STEADY_FAULTS || is_same_code(&run->last, fault));
}

static struct fault_run *find_continued(struct fault_runs *runs, const struct fault *fault,
					struct bounds page)
{
	for (size_t i = 0, at = runs->recent; i < runs->count;
	     i++, at = at + 1 < runs->count ? at + 1 : 0) {
		if (continues(&runs->open[at], fault, page)) {
			runs->recent = at;
			return &runs->open[at];
		}
	}
	return NULL;
}

static struct fault_run *open_run(struct fault_runs *runs, const struct fault *fault,
				  struct bounds page)
{
	struct fault_run *run = runs->open;

	if (runs->count < OPEN_RUNS) {
		run += runs->count++;
	} else {
		for (struct fault_run *other = run; other < runs->open + OPEN_RUNS; other++)
			run = other->last.time < run->last.time ? other : run;
		emit(runs, run, run->pages);
	}
	runs->recent = (size_t)(run - runs->open);
	*run = (struct fault_run){ page, *fault, *fault, page, *fault, 1, .stack = run->stack };
	return run;
}

static struct bounds page_of(const struct fault *fault, uint64_t bytes)
{
	return (struct bounds){ fault->address & -bytes, (fault->address & -bytes) + bytes };
}

static void add_fault(struct fault_runs *runs, const struct fault *fault)
{
	const struct bounds page = page_of(fault, runs->page_bytes);
	struct fault_run *run = find_continued(runs, fault, page);

	if (!run) {
		open_run(runs, fault, page);
		return;
	}
	if (!is_same_code(&run->last, fault) ||
	    (page.start != run->streak.end && page.end != run->streak.start)) {
		run->streak = page;
		run->streak_first = *fault;
		run->streak_faults = 0;
	}
	run->pages = joined(run->pages, page);
	run->streak = joined(run->streak, page);
	run->last = *fault;
	if (++run->streak_faults == STEADY_FAULTS)
		split(runs, run, run->streak, run->streak_first);
}

/* A fault that was being served while the ring was last drained gets a new run. */
static struct fault_run *run_of(struct fault_runs *runs, const struct fault *fault)
{
	if (runs->count && is_latest_of(&runs->open[runs->recent], fault))
		return &runs->open[runs->recent];
	for (size_t i = 0; i < runs->count; i++)
		if (is_latest_of(&runs->open[i], fault))
			return &runs->open[i];
	return open_run(runs, fault, page_of(fault, runs->page_bytes));
}

/* Of a file, a large page is one that was cached. The resolver cuts the run to its mapping. */
static void add_size(struct fault_runs *runs, const struct fault *fault, uint64_t bytes)
{
	struct fault_run *run = run_of(runs, fault);

	run->pages = joined(run->pages, page_of(fault, bytes));
	run->streak = joined(run->streak, page_of(fault, bytes));
}

static bool may_be_code(const struct fault_run *run, uint64_t word)
{
	return word >= LOWEST_CODE && word < HIGHEST_CODE && !holds(run->pages, word);
}

static bool has_other_callers(const struct fault_run *run, const uint64_t *stack, uint32_t size)
{
	for (size_t i = 0; i < MIN(size, run->stack_size) / sizeof(*stack); i++)
		if (stack[i] != run->stack[i] && may_be_code(run, stack[i]) &&
		    may_be_code(run, run->stack[i]))
			return true;
	return false;
}

/* Two calls of one function may fill arrays that lie side by side. */
static void add_stack(struct fault_runs *runs, const struct fault *fault, const uint64_t *stack,
		      uint32_t size)
{
	struct fault_run *run = run_of(runs, fault);
	const struct bounds page = page_of(fault, runs->page_bytes);

	if (run->stack_size && !has_other_callers(run, stack, size)) {
		run->patience = 0;
		return;
	}
	if ((run->stack_size && run->waited++ < run->patience) || !can_afford_unwinding(runs, true))
		return;
	if (run->stack_size) {
		split(runs, run,
		      fault->address > run->sampled.address
			      ? (struct bounds){ page.start, run->pages.end }
			      : (struct bounds){ run->pages.start, page.end },
		      *fault);
		run->patience = MIN(2 * run->patience + 1, MOST_PATIENCE);
		run->waited = 0;
	}
	run->sampled = *fault;
	run->stack_size = size;
	memcpy(run->stack, stack, size);
}

/*
 * The records tell apart by their contents, since the kernel can give one event's id to another's
 * sample. It can also pad a record to the other's size.
 */
enum { AT_TASK = 1, AT_TIME, AT_ADDRESS, AT_ABI, AT_REGISTERS };
enum { AT_SIZE = AT_ABI, AT_ROOM = AT_REGISTERS + REGISTERS, AT_STACK };

static struct fault read_fault(const struct fault_runs *runs, const uint64_t *words)
{
	const bool wide = words[AT_ABI] == PERF_SAMPLE_REGS_ABI_64;
	struct fault fault = { (int)words[AT_TASK], (int)(words[AT_TASK] >> 32), words[AT_TIME],
			       words[AT_ADDRESS] };

	for (int which = 0; which < (wide ? REGISTERS : 1); which++)
		fault.registers[which] = words[AT_REGISTERS + runs->position[which]];
	if (words[AT_ROOM] && words[AT_STACK + words[AT_ROOM] / sizeof(*words)])
		fault.top = words[AT_STACK];
	return fault;
}

static bool is_wanted(const struct fault_runs *runs, const struct fault *fault)
{
	return fault->address < GUEST_ADDRESS && (!fault->present || runs->copies);
}

static void take_begun(struct fault_runs *runs, struct fault *fault, const uint64_t *words,
		       size_t count)
{
	const size_t at_size = words[AT_ROOM] ? AT_STACK + 2 : AT_STACK;

	*fault = read_fault(runs, words);
	fault->present = at_size < count && words[at_size];
	if (is_wanted(runs, fault))
		add_fault(runs, fault);
}

static void add_step(struct fault_runs *runs, const struct fault *fault, struct sweep_step step)
{
	struct fault_run *run = find_continued(runs, fault, step.pages);

	if (!run) {
		run = open_run(runs, fault, step.pages);
		run->first.time = step.began;
	}
	run->pages = joined(run->pages, step.pages);
	run->last = *fault;
}

/* `begun` is the same fault as it began, or NULL if that was not reported. */
static void take_stack(struct fault_runs *runs, const struct fault *begun, const uint64_t *words)
{
	const struct fault fault = begun ? *begun : read_fault(runs, words);
	const uint64_t size = MIN(words[AT_STACK + words[AT_ROOM] / sizeof(*words)],
				  MIN(words[AT_ROOM], FAULT_STACK_BYTES));
	struct sweep_step step = { 0 };

	if (fault.present)
		runs->sweeps.in_step = 0;
	else
		step = fault_sweeps_take(&runs->sweeps,
					 (struct sweep_mark){ fault.tid, fault.registers[SP],
							      fault.address & -runs->page_bytes,
							      fault.time });
	if (!is_wanted(runs, &fault) || (!begun && (!runs->has_skipped || !step.began)))
		return;
	if (!begun)
		add_step(runs, &fault, step);
	if (size)
		add_stack(runs, &fault, words + AT_STACK, (uint32_t)size);
}

static void take_exit(struct fault_runs *runs, const struct perf_event_header *record)
{
	static const struct perf_event_attr plain;
	struct event event;

	if (record_parse(&(struct record_format){ &plain }, record, &event) > 0 &&
	    event.tid != event.pid)
		eventbuf_add(runs->buffer, &event);
}

static bool take_record(void *context, const struct perf_event_header *record)
{
	struct fault_runs *runs = context;
	const uint64_t *words = (const void *)record;
	const size_t count = record->size / sizeof(*words);
	struct fault *fault;
	size_t room;
	bool served;

	if (eventbuf_bytes(runs->buffer) > runs->most_bytes)
		return false;
	if (record->type == PERF_RECORD_EXIT)
		take_exit(runs, record);
	if (record->type != PERF_RECORD_SAMPLE || count <= AT_SIZE || (int)words[AT_TASK] <= 0)
		return true;
	runs->latest = words[AT_TIME];
	fault = &runs->pending[(words[AT_TASK] >> 32) % PENDING_FAULTS];
	served = fault->tid == (int)(words[AT_TASK] >> 32) && fault->address == words[AT_ADDRESS];
	if (!words[AT_ABI] || words[AT_ABI] > PERF_SAMPLE_REGS_ABI_64) {
		/* A write copies only one small page of a huge one. */
		if (served && words[AT_SIZE] > runs->page_bytes && !fault->present &&
		    is_wanted(runs, fault))
			add_size(runs, fault, words[AT_SIZE]);
		return true;
	}
	room = count > AT_ROOM ? words[AT_ROOM] / sizeof(*words) : count;
	if (count < AT_STACK + room + (room > 0))
		return true;
	if (room <= 1)
		take_begun(runs, fault, words, count);
	else
		take_stack(runs, served ? fault : NULL, words);
	return true;
}

static void follow_sweeps(struct fault_runs *runs)
{
	const bool skip = runs->switches.count <= MOST_SWITCHES &&
			  fault_sweeps_suffice(&runs->sweeps, clock_now());

	if (skip == runs->skipping)
		return;
	vec_each(fd, &runs->switches)
		ioctl(*fd, skip ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
	if (!runs->has_skipped)
		eventbuf_add(runs->buffer,
			     &(struct event){ runs->latest, EVENT_OBJECT,
					      .object.event = OBJECT_FAULTS_SKIPPED });
	runs->skipping = skip;
	runs->has_skipped = true;
}

/* The kernel tells of a loss only with its next record, which may never come. */
bool fault_runs_drain(struct fault_runs *runs, const struct ring *ring,
		      struct ring_scratch *scratch, struct eventbuf *buffer, size_t most_bytes)
{
	const uint64_t tail = ring->control->data_tail;

	runs->buffer = buffer;
	runs->most_bytes = most_bytes;
	ring_drain(ring, &(struct ring_reader){ take_record, runs, scratch });
	for (size_t i = 0; i < runs->count; i++)
		emit(runs, &runs->open[i], runs->open[i].pages);
	runs->count = runs->recent = 0;
	if (ring_written_since(ring, tail) + LARGEST_RECORD > ring->size)
		eventbuf_add(buffer, &(struct event){ runs->latest, EVENT_OBJECT,
						      .object = { OBJECT_FAULT_LOSS,
								  .lasted_ns = clock_now() -
									       runs->latest } });
	follow_sweeps(runs);
	return fault_sweeps_suffice(&runs->sweeps, clock_now() - RESUME_NS);
}
