#include "x86/controls.h"

#include <errno.h>
#include <inttypes.h>

int controls_check(const struct wishes *wishes, unsigned int offered, struct error *error)
{
	const struct {
		enum control control;
		bool wanted;
		const char *flag;
	} controls[] = {
		{ CONTROL_L3MISSONLY, wishes->l3_misses_only == TOGGLE_ON, "--l3missonly" },
		{ CONTROL_CNT_CTL, wishes->count_ops, "--cnt-ctl" },
		{ CONTROL_LDLAT, wishes->least_latency, "--ldlat" },
		{ CONTROL_SWFILT, wishes->modes, "--swfilt" },
		{ CONTROL_PERIOD, wishes->period, "--period" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(controls); i++)
		if (controls[i].wanted && !(offered & controls[i].control))
			return error_set(error, ENOTSUP, "the source lacks %s", controls[i].flag);
	return 0;
}

int controls_set_period(const struct wishes *wishes, struct event_plan *event, uint64_t least,
			struct error *error)
{
	if (!wishes->period)
		return 0;
	if (wishes->period < least || wishes->period % event->period_step)
		return error_set(error, ENOTSUP,
				 "--period has to be a multiple of %" PRIu64 ", from %" PRIu64,
				 event->period_step, least);
	event->min_period = event->max_period = wishes->period;
	return 0;
}

void controls_set_modes(const struct wishes *wishes, struct plan *plan)
{
	struct perf_event_attr *attr = &plan->events[MEASURE_MEMORY].attr;
	const size_t used = strlen(plan->origin.measures);

	attr->exclude_kernel = wishes->modes == MODES_USER;
	attr->exclude_user = wishes->modes == MODES_KERNEL;
	if (wishes->modes == MODES_BOTH)
		plan->origin.abilities |= CAN_TELL_MODE;
	else
		snprintf(plan->origin.measures + used, sizeof(plan->origin.measures) - used,
			 " in %s mode", attr->exclude_kernel ? "user" : "kernel");
}
