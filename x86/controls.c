#include "x86/controls.h"

#include <inttypes.h>

int controls_check(const struct event_settings *settings, unsigned int offered, struct error *error)
{
	const struct {
		enum control control;
		bool wanted;
		const char *flag;
	} controls[] = {
		{ CONTROL_L3MISSONLY, settings->l3_misses_only == TOGGLE_ON, "--l3missonly" },
		{ CONTROL_CNT_CTL, settings->count_ops, "--cnt-ctl" },
		{ CONTROL_LDLAT, settings->least_latency, "--ldlat" },
		{ CONTROL_SWFILT, settings->modes, "--swfilt" },
		{ CONTROL_PERIOD, settings->period, "--period" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(controls); i++)
		if (controls[i].wanted && !(offered & controls[i].control))
			return error_set(error, ENOTSUP, "the source lacks %s", controls[i].flag);
	return 0;
}

int controls_set_period(const struct event_settings *settings, struct event_plan *event,
			uint64_t least, struct error *error)
{
	if (!settings->period)
		return 0;
	if (settings->period < least && event->period_step == 1)
		return error_set(error, ENOTSUP, "--period has to be at least %" PRIu64, least);
	if (settings->period < least || settings->period % event->period_step)
		return error_set(error, ENOTSUP,
				 "--period has to be a multiple of %" PRIu64 ", from %" PRIu64,
				 event->period_step, least);
	event->min_period = event->max_period = settings->period;
	return 0;
}

void controls_set_modes(const struct event_settings *settings, struct plan *plan)
{
	struct perf_event_attr *attr = &plan->events[MEASURE_MEMORY].attr;
	const size_t used = strlen(plan->origin.measures);

	attr->exclude_kernel = settings->modes == MODES_USER;
	attr->exclude_user = settings->modes == MODES_KERNEL;
	if (settings->modes == MODES_BOTH)
		plan->origin.abilities |= CAN_TELL_MODE;
	else
		snprintf(plan->origin.measures + used, sizeof(plan->origin.measures) - used,
			 " in %s mode", attr->exclude_kernel ? "user" : "kernel");
}
