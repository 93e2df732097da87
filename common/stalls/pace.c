#include "common/stalls/pace.h"

#include <math.h>

#define WAITING_STEPS 62
#define DOUBT_CODES 15
#define STREAM_STEPS 29

static unsigned int code_of(float value, float most)
{
	return (unsigned int)lroundf(fminf(fmaxf(value, 0), most));
}

struct tick_pace pace_encode(struct pace_figures figures)
{
	struct tick_pace pace = { .stream = figures.streams };

	pace.waiting = 1 + code_of(figures.waiting * WAITING_STEPS, WAITING_STEPS);
	pace.doubt = code_of(sqrtf(figures.doubt) * DOUBT_CODES, DOUBT_CODES);
	if (figures.streams && figures.bytes_per_ns > 0)
		pace.stream = 2 + code_of(3 * log2f(8 * figures.bytes_per_ns), STREAM_STEPS);
	return pace;
}

struct pace_figures pace_decode(struct tick_pace pace)
{
	return (struct pace_figures){
		pace.waiting ? (float)(pace.waiting - 1) / WAITING_STEPS : NAN,
		powf((float)pace.doubt / DOUBT_CODES, 2),
		pace.stream > 1 ? exp2f((float)(pace.stream - 2) / 3) / 8 : NAN,
		pace.stream,
	};
}
