#include "common/stalls/pace.h"

#include <math.h>

#define WAITING_STEPS 62
#define DOUBT_CODES 15
/* Rates go up in thirds of an octave. */
#define FIRST_STREAM 2
#define LEAST_BYTES_PER_NS 0.5F
#define FIRST_CHASE 21
#define LEAST_STEP_NS 12
#define LAST_RATE 31

static unsigned int code_of(float value, float most)
{
	return (unsigned int)lroundf(fminf(fmaxf(value, 0), most));
}

struct tick_pace pace_encode(struct pace_figures figures)
{
	struct tick_pace pace = { .rate = figures.streams };

	pace.waiting = 1 + code_of(figures.waiting * WAITING_STEPS, WAITING_STEPS);
	pace.doubt = code_of(sqrtf(figures.doubt) * DOUBT_CODES, DOUBT_CODES);
	if (figures.streams && figures.bytes_per_ns > 0)
		pace.rate =
			FIRST_STREAM + code_of(3 * log2f(figures.bytes_per_ns / LEAST_BYTES_PER_NS),
					       FIRST_CHASE - 1 - FIRST_STREAM);
	if (figures.step_ns > 0)
		pace.rate = FIRST_CHASE + code_of(3 * log2f(figures.step_ns / LEAST_STEP_NS),
						  LAST_RATE - FIRST_CHASE);
	return pace;
}

struct pace_figures pace_decode(struct tick_pace pace)
{
	return (struct pace_figures){
		pace.waiting ? (float)(pace.waiting - 1) / WAITING_STEPS : NAN,
		powf((float)pace.doubt / DOUBT_CODES, 2),
		pace.rate >= FIRST_STREAM && pace.rate < FIRST_CHASE
			? LEAST_BYTES_PER_NS * exp2f((float)(pace.rate - FIRST_STREAM) / 3)
			: NAN,
		pace.rate && pace.rate < FIRST_CHASE,
		pace.rate >= FIRST_CHASE
			? LEAST_STEP_NS * exp2f((float)(pace.rate - FIRST_CHASE) / 3)
			: 0,
	};
}
