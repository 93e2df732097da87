#include "common/perf/traffic.h"

#include "common/util/clock.h"

#include <math.h>

int traffic_open(struct traffic_meter *meter, const struct platform *platform, const char *root)
{
	struct traffic_plan plan = { 0 };
	int status;

	platform->plan_traffic(root, &plan);
	*meter = (struct traffic_meter){ .pmu = plan.pmu };
	status = plan.counters.count ? 0 : -ENODEV;
	for (size_t i = 0; status == 0 && !*root && i < plan.counters.count; i++) {
		struct traffic_gauge gauge = { plan.counters.items[i] };

		gauge.event.attr = (struct perf_event_attr){
			.size = sizeof(gauge.event.attr),
			.type = gauge.counter.type,
			.config = gauge.counter.config,
			.read_format =
				PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		};
		status =
			pf_open_event(&gauge.event, (struct pf_where){ gauge.counter.cpu, -1 }, -1);
		if (status == 0)
			vec_add(&meter->gauges, gauge);
	}
	vec_free(&plan.counters);
	if (status)
		traffic_close(meter);
	return status;
}

void traffic_close(struct traffic_meter *meter)
{
	vec_each(gauge, &meter->gauges)
		close(gauge->event.fd);
	vec_free(&meter->gauges);
}

void traffic_read(struct traffic_meter *meter)
{
	vec_each(gauge, &meter->gauges)
		gauge->gain = pf_read_gain(&gauge->event, &gauge->last);
}

/* There are more channels than counters, so they take turns. One that had none spoils the sum. */
static void add(struct traffic *sum, const struct traffic_gauge *gauge)
{
	const struct pf_reading *gain = &gauge->gain;
	const double bytes = gain->running_ns
				     ? gauge->counter.bytes * (double)gain->count *
					       (double)gain->enabled_ns / (double)gain->running_ns
				     : NAN;

	sum->total += bytes;
	if (gauge->counter.direction == DIRECTION_BOTH)
		sum->read = sum->written = NAN;
	else
		*(gauge->counter.direction == DIRECTION_READ ? &sum->read : &sum->written) += bytes;
}

/* Sums the gauges in one node, or if that is NO_NODE in all of a socket. Returns how many. */
static size_t sum_up(const struct traffic_meter *meter, const struct topology *topology,
		     const int *homes, int node, int socket, struct traffic *sum)
{
	size_t count = 0;

	*sum = (struct traffic){ .whole_socket = node == NO_NODE };
	for (size_t i = 0; i < meter->gauges.count; i++) {
		/* Its CPU has gone offline, and it may be a part of any socket's sum. */
		if (homes[i] == NO_NODE && node == NO_NODE)
			return 0;
		if (node == NO_NODE ? topology->nodes.items[homes[i]].socket != socket
				    : homes[i] != node)
			continue;
		add(sum, &meter->gauges.items[i]);
		count++;
	}
	return count;
}

/* The kernel does not say which channel serves which node, unless each has its own counters. */
static bool socket_is_divided(const struct traffic_meter *meter, const struct topology *topology,
			      const int *homes, int socket)
{
	struct traffic ignored;

	for (size_t i = 0; i < meter->gauges.count; i++)
		if (meter->gauges.items[i].counter.for_other_nodes && homes[i] != NO_NODE &&
		    topology->nodes.items[homes[i]].socket == socket)
			return true;
	for (int i = 0; i < (int)topology->nodes.count; i++) {
		const struct node *node = &topology->nodes.items[i];

		if (node->socket == socket && idset_count(&node->cpus) &&
		    !sum_up(meter, topology, homes, i, socket, &ignored))
			return true;
	}
	return false;
}

void traffic_report(const struct traffic_meter *meter, const struct topology *topology,
		    const struct sink *sink)
{
	AUTO_FREE int *homes = xcalloc(meter->gauges.count, sizeof(int));

	for (size_t i = 0; i < meter->gauges.count; i++)
		homes[i] = topology_find_cpu(topology, meter->gauges.items[i].counter.cpu);
	for (int i = 0; meter->gauges.count && i < (int)topology->nodes.count; i++) {
		const struct node *node = &topology->nodes.items[i];
		struct event event = { .type = EVENT_TRAFFIC,
				       .time = clock_now(),
				       .traffic.node = node->id };
		const bool divided = socket_is_divided(meter, topology, homes, node->socket);

		if (idset_count(&node->cpus) &&
		    sum_up(meter, topology, homes, divided ? NO_NODE : i, node->socket,
			   &event.traffic.figures))
			sink_put(sink, &event);
	}
}
