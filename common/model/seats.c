#include "common/model/seats.h"

#include "common/util/clock.h"

/* Past twice this many stays, all but so many are settled, and forgotten if they have ended. */
#define OPEN_STAYS ((size_t)2048)
#define MOST_TOUCHERS 65536
/* Threads whose lives overlap without end get this many seats for each that is alive at once. */
#define SEATS_PER_THREAD 4
/* A thread that nobody joins can exit this long after the next phase has begun. */
#define LINGER_NS (50 * NS_PER_MS)
/* A thread is idle with a tenth of the mean samples of its burst, if that mean is this many. */
#define TELLING_SAMPLES 20

/* Threads that were started one after the other, while the earlier ones were at work. */
struct burst {
	struct stay *first, *end;
	size_t passing; /* How many of them are gone two bursts later. The others are there to stay.
			 */
};

struct seating {
	VEC(struct burst) bursts;
	VEC(uint64_t) free_at; /* By seat, less FIRST_SEAT. */
	size_t next;	       /* The seat after the one that was taken last. */
	size_t seated;	       /* The passing threads since the seats were last begun again. */
	size_t usual_team, most_alive;
};

void seats_clear(struct seats *seats)
{
	vec_free(&seats->stays);
	intmap_clear(&seats->by_serial, NULL);
	intmap_clear(&seats->touchers, NULL);
}

struct stay *seats_find(const struct seats *seats, uint64_t serial)
{
	const size_t at = intmap_get_index(&seats->by_serial, serial);

	return at == SIZE_MAX ? NULL : &seats->stays.items[at];
}

void seats_add(struct seats *seats, uint64_t serial, int tid, uint64_t born)
{
	if (seats_find(seats, serial))
		return;
	intmap_put_index(&seats->by_serial, serial, seats->stays.count);
	vec_add(&seats->stays, (struct stay){ serial, born, UINT64_MAX, .tid = tid });
	seats->changed = true;
}

void seats_note_exit(struct seats *seats, uint64_t serial, uint64_t time)
{
	struct stay *stay = seats_find(seats, serial);

	if (stay && time < stay->ended) {
		stay->ended = MAX(time, stay->born);
		seats->changed = true;
	}
}

static void list_toucher(struct seats *seats, int tid, uint32_t seat)
{
	if (seats->touchers.count < MOST_TOUCHERS || intmap_get(&seats->touchers, (uint32_t)tid))
		intmap_put_index(&seats->touchers, (uint32_t)tid, seat);
}

void seats_note_touch(struct seats *seats, uint64_t serial, int tid, uint32_t seat)
{
	struct stay *stay = seats_find(seats, serial);

	if (stay) {
		seats->changed |= !stay->touched;
		stay->touched = true;
	} else {
		list_toucher(seats, tid, seat);
	}
}

static int compare_births(const void *left, const void *right)
{
	const struct stay *a = left, *b = right;

	return COMPARE(b->settled, a->settled) ?: COMPARE(a->born, b->born) ?: COMPARE(a->tid, b->tid);
}

static int compare_numbers(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* When it is taken to have finished its work. */
static uint64_t done_at(const struct stay *stay)
{
	return stay->ended - MIN((stay->ended - stay->born) / 4, LINGER_NS);
}

static bool is_leaving(uint64_t ended, uint64_t now)
{
	return ended <= now || ended - now <= LINGER_NS;
}

/* Its last thread is done; or that is about to exit, and half of them are done. */
static bool is_over(const struct burst *burst, uint64_t now)
{
	const struct stay *last = burst->end - 1;
	ptrdiff_t done = 0;

	if (done_at(last) <= now || !is_leaving(last->ended, now))
		return done_at(last) <= now;
	for (const struct stay *stay = burst->first; stay < last; stay++)
		done += done_at(stay) <= now;
	return 2 * done >= burst->end - burst->first;
}

static size_t count_most_alive(const struct seats *seats)
{
	AUTO_FREE VEC(uint64_t) ends = { 0 };
	size_t started = 0, ended = 0, most = 0;

	vec_each(stay, &seats->stays)
		vec_add(&ends, done_at(stay));
	vec_sort(&ends, compare_numbers);
	vec_each(stay, &seats->stays) {
		while (ended < started && ends.items[ended] <= stay->born)
			ended++;
		started++;
		most = MAX(most, started - ended);
	}
	return most;
}

/* Of the burst that is so many later. */
static uint64_t start_of(const struct seating *seating, const struct burst *burst, size_t later)
{
	const size_t at = (size_t)(burst - seating->bursts.items) + later;

	return at < seating->bursts.count ? seating->bursts.items[at].first->born : UINT64_MAX;
}

/* The usual team is the largest, but for one and a fiftieth of the others. */
static void find_bursts(struct seating *seating, const struct seats *seats)
{
	AUTO_FREE VEC(uint64_t) sizes = { 0 };

	vec_each(stay, &seats->stays) {
		if (stay->settled)
			continue;
		if (!seating->bursts.count || is_over(vec_last(&seating->bursts), stay->born))
			vec_add(&seating->bursts, (struct burst){ stay, stay });
		vec_last(&seating->bursts)->end++;
	}
	vec_each(burst, &seating->bursts) {
		for (const struct stay *stay = burst->first; stay < burst->end; stay++)
			burst->passing += stay->ended <= start_of(seating, burst, 2);
		/* One that is far larger than the threads at any time is several phases in one. */
		if (2 * burst->passing < 3 * seating->most_alive)
			vec_add(&sizes, burst->passing);
	}
	vec_sort(&sizes, compare_numbers);
	if (sizes.count > 1)
		seating->usual_team = sizes.items[sizes.count - 2 - sizes.count / 50];
}

static bool is_free(const struct seating *seating, size_t seat, uint64_t time)
{
	return seat >= seating->free_at.count || seating->free_at.items[seat] <= time;
}

/* Returns how many seats are free then. */
static size_t begin_again(struct seating *seating, uint64_t time)
{
	size_t vacated = 0;

	seating->next = seating->seated = 0;
	vec_each(free_at, &seating->free_at) {
		*free_at = is_leaving(*free_at, time) ? 0 : *free_at;
		vacated += !*free_at;
	}
	return vacated;
}

static void occupy(struct seating *seating, struct stay *stay, size_t seat)
{
	vec_extend(&seating->free_at, seat + 1);
	seating->free_at.items[seat] = MAX(seating->free_at.items[seat], stay->ended);
	seating->next = seat + 1;
	stay->seat = FIRST_SEAT + (uint32_t)seat;
}

static void take_next_seat(struct seating *seating, struct stay *stay)
{
	size_t seat = seating->next < SEATS_PER_THREAD * seating->most_alive ? seating->next : 0;

	while (!is_free(seating, seat, stay->born))
		seat++;
	occupy(seating, stay, seat);
}

/* It does next to nothing, or lives on into the next phase. */
static bool is_helper(const struct stay *stay, double mean_samples, uint64_t next_burst)
{
	return !is_leaving(stay->ended, next_burst) ||
	       (mean_samples >= TELLING_SAMPLES && (double)stay->samples < mean_samples / 10);
}

/*
 * A short thread can end before the next of its team has started. So a burst carries on where the
 * last one stopped, if it fits into what is left of the usual team.
 */
static void seat_burst(struct seating *seating, const struct burst *burst)
{
	const size_t size = (size_t)(burst->end - burst->first);
	const uint64_t next_burst = start_of(seating, burst, 1);
	const size_t vacated = seating->seated + size > seating->usual_team
				       ? begin_again(seating, burst->first->born)
				       : 0;
	const bool outnumbers = vacated && size > vacated;
	double mean = 0;

	burst->first->leads = !seating->next;
	seating->seated += burst->passing;
	for (const struct stay *stay = burst->first; stay < burst->end; stay++)
		mean += (double)stay->samples / (double)size;
	/* A helper that is started along with a team must not take the seat of a worker. */
	for (int helpers = 0; helpers <= outnumbers; helpers++)
		for (struct stay *stay = burst->first; stay < burst->end; stay++)
			if (!outnumbers || is_helper(stay, mean, next_burst) == helpers)
				take_next_seat(seating, stay);
}

/* The open stays have to begin where the seats begin again, if they ever do. */
static void settle_oldest(struct seats *seats)
{
	struct stay *open = seats->stays.items + seats->stays.count - OPEN_STAYS;
	uint64_t since;

	while (open < vec_last(&seats->stays) && (open->settled || !open->leads))
		open++;
	since = open->born;
	for (struct stay *stay = seats->stays.items; stay < open; stay++)
		stay->settled = true;
	vec_keep(stay, &seats->stays, !stay->settled || stay->ended > since);
}

static void index_stays(struct seats *seats)
{
	intmap_clear(&seats->by_serial, NULL);
	for (size_t i = 0; i < seats->stays.count; i++)
		intmap_put_index(&seats->by_serial, seats->stays.items[i].serial, i);
}

void seats_assign(struct seats *seats)
{
	struct seating seating = { 0 };

	if (!seats->changed)
		return;
	seats->changed = false;
	vec_each(stay, &seats->stays)
		stay->leads = false;
	vec_sort(&seats->stays, compare_births);
	seating.most_alive = count_most_alive(seats);
	find_bursts(&seating, seats);
	vec_each(stay, &seats->stays)
		if (stay->settled)
			occupy(&seating, stay, stay->seat - FIRST_SEAT);
	seating.next = 0;
	vec_each(burst, &seating.bursts)
		seat_burst(&seating, burst);
	vec_each(stay, &seats->stays)
		if (stay->touched)
			list_toucher(seats, stay->tid, stay->seat);
	index_stays(seats);
	vec_free(&seating.bursts);
	vec_free(&seating.free_at);
}

void seats_forget_oldest(struct seats *seats)
{
	if (seats->stays.count <= 2 * OPEN_STAYS)
		return;
	settle_oldest(seats);
	index_stays(seats);
}
