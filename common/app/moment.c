#include "common/app/moment.h"

#include "common/util/clock.h"

#include <math.h>

#define MOST_SECONDS 1e9

/* Returns whether that is all of the text, and within the limit. */
static bool take_seconds(struct given_moment *moment, const char *text, double limit)
{
	char *end;

	moment->seconds = strtod(text, &end);
	return *text && !text[strspn(text, "0123456789.")] && !*end && moment->seconds < limit;
}

/* strptime() takes the 30th of February. */
static bool is_real_date(struct tm date)
{
	const int day = date.tm_mday;

	timegm(&date);
	return date.tm_mday == day;
}

int moment_parse(struct given_moment *moment, const char *flag, const char *text,
		 struct error *error)
{
	const char *rest;

	*moment = (struct given_moment){ MOMENT_SINCE_START, text };
	if (take_seconds(moment, text, MOST_SECONDS))
		return 0;
	moment->seconds = 0;
	rest = strptime(text, "%Y-%m-%d", &moment->local);
	moment->kind = rest ? MOMENT_DATE : MOMENT_TIME_OF_DAY;
	rest = strptime(rest ? rest + (*rest == 'T') : text, " %H:%M", &moment->local);
	if (rest && (!*rest || (*rest == ':' && take_seconds(moment, rest + 1, 60))) &&
	    (moment->kind != MOMENT_DATE || is_real_date(moment->local)))
		return 0;
	return error_set(
		error, EINVAL,
		"Invalid %s '%s'. Give seconds from the start, as in 2.5, or a local time, "
		"as in 03:10 or '2026-12-30 03:10'.",
		flag, text);
}

static double seconds_after(struct tm local, double seconds, uint64_t start_ns)
{
	local.tm_isdst = -1;
	return (double)mktime(&local) - (double)start_ns / NS_PER_S + seconds;
}

/* A time of day, on the day that has `day_ns`. */
static struct tm on_day_of(const struct given_moment *moment, uint64_t day_ns)
{
	const time_t day = (time_t)(day_ns / NS_PER_S);
	struct tm local;

	localtime_r(&day, &local);
	local.tm_hour = moment->local.tm_hour;
	local.tm_min = moment->local.tm_min;
	local.tm_sec = 0;
	return local;
}

double moment_after(const struct given_moment *moment, uint64_t start_ns)
{
	struct tm local;

	if (moment->kind == MOMENT_SINCE_START)
		return moment->seconds;
	if (moment->kind == MOMENT_DATE)
		return seconds_after(moment->local, moment->seconds, start_ns);
	local = on_day_of(moment, start_ns);
	local.tm_mday -= (int)lround(seconds_after(local, moment->seconds, start_ns) / DAY_S);
	return seconds_after(local, moment->seconds, start_ns);
}

uint64_t moment_latest(const struct given_moment *moment, uint64_t start_ns, uint64_t end_ns)
{
	struct tm local = moment->local;
	double seconds;

	if (moment->kind == MOMENT_SINCE_START)
		return start_ns + (uint64_t)llround(moment->seconds * 1000) * NS_PER_MS;
	if (moment->kind == MOMENT_TIME_OF_DAY) {
		local = on_day_of(moment, end_ns);
		local.tm_mday -= seconds_after(local, moment->seconds, end_ns) > 0;
	}
	seconds = CLAMP(seconds_after(local, moment->seconds, 0), 0, LATEST_S);
	return (uint64_t)llround(seconds * 1000) * NS_PER_MS;
}
