#include "common/export/print_probe.h"

#include "common/util/json.h"
#include "common/util/text.h"

#include <limits.h>
#include <math.h>

static const struct {
	const char *key, *words;
} states[] = {
	[STATE_PLANNED] = { "planned", "would be tried" },
	[STATE_REFUSED] = { "refused", "does not open" },
	[STATE_STARVED] = { "starved", "opens but never runs: another user holds the hardware" },
	[STATE_RUNS] = { "runs", "runs" },
};

static const char *errno_name(int code)
{
	return code ? strerrorname_np(code) : NULL;
}

static void put_line(FILE *out, const char *label, const char *text)
{
	AUTO_FREE char *inert = text_escape(text ?: "unknown");

	fprintf(out, "%-22s%s\n", label, inert);
}

static void put_verdict(FILE *out, const struct capabilities *capabilities,
			const struct availability *verdict)
{
	if (verdict->available) {
		fputs(capabilities->capture ? "present\n" : "works\n", out);
		return;
	}
	fprintf(out, "unavailable: %s", verdict->reason.text);
	if (verdict->error)
		fprintf(out, " [%s]", errno_name(verdict->error));
	fputc('\n', out);
}

static void put_source(FILE *out, const struct capabilities *capabilities,
		       const struct source_finding *source)
{
	fprintf(out, "\nSource %s: ", source->verdict.name);
	if (source->verdict.available && source->per_thread)
		fputs("works for your own processes; run as root for the whole machine\n", out);
	else
		put_verdict(out, capabilities, &source->verdict);

	for (int measure = 0; measure < MEASURE_COUNT; measure++) {
		const struct event_finding *finding = &source->events[measure];
		const struct event_plan *event = &source->plan.events[measure];

		if (finding->state == STATE_ABSENT)
			continue;
		fprintf(out, "  %-20stype %u, config 0x%llx: %s", event->name, event->attr.type,
			event->attr.config, states[finding->state].words);
		if (finding->error)
			fprintf(out, ": %s (%s)", errno_name(finding->error),
				strerror(finding->error));
		fputc('\n', out);
	}
	vec_each(feature, &source->features) {
		fprintf(out, "  %-20s", feature->name);
		put_verdict(out, capabilities, feature);
	}
	if (source->verdict.available && source->events[MEASURE_CYCLES].state == STATE_ABSENT)
		fputs("  There is no core PMU, so there are no counters for RMA, LMA and CPI.\n",
		      out);
	else if (source->verdict.available && source->events[MEASURE_RMA].state == STATE_ABSENT)
		fputs("  This processor's counters for RMA and LMA are not known.\n", out);
}

static void put_text(FILE *out, const struct capabilities *capabilities)
{
	put_line(out, "numatop:", NUMATOP_VERSION);
	put_line(out, "Processor:", capabilities->processor);
	put_line(out, "Kernel:", capabilities->kernel);
	fprintf(out, "%-22s%zu\n", "Nodes:", capabilities->topology.nodes.count);
	fprintf(out, "%-22s%d\n", "Online CPUs:", topology_cpu_count(&capabilities->topology));
	put_line(out, "NUMA balancing:", format_balancing(capabilities->balancing));
	if (capabilities->paranoid != LLONG_MIN)
		fprintf(out, "%-22s%lld\n", "perf_event_paranoid:", capabilities->paranoid);
	put_line(out, "Default source:", capabilities->chosen ?: "none works");
	vec_each(source, &capabilities->sources)
		put_source(out, capabilities, source);
	fprintf(out, "\nDRAM bandwidth%s%s: ", capabilities->bandwidth.name ? " from " : "",
		capabilities->bandwidth.name ?: "");
	put_verdict(out, capabilities, &capabilities->bandwidth);
	if (*capabilities->self_test.summary)
		fprintf(out, "Self-test of %s: %s (%s)\n", capabilities->chosen,
			!capabilities->self_test.ran	 ? "not run"
			: capabilities->self_test.passed ? "passed"
							 : "FAILED",
			capabilities->self_test.summary);
	fputs(capabilities->warnings, out);
}

static void add_verdict(json_object *object, const struct availability *verdict)
{
	const struct error *reason = verdict->available ? &(struct error){ "" } : &verdict->reason;

	json_add_text(object, "name", verdict->name);
	json_add_flag(object, "available", verdict->available);
	json_add_text(object, "errno", errno_name(verdict->error));
	json_add_text(object, "reason", *reason->text ? reason->text : NULL);
	json_add_text(object, "cause", reason->cause);
	json_add_text(object, "remedy", reason->remedy ? reason->text + reason->remedy : NULL);
}

static void add_source(json_object *object, const struct source_finding *source)
{
	json_object *features, *events;

	add_verdict(object, &source->verdict);
	json_add_flag(object, "own_processes_only",
		      source->verdict.available && source->per_thread);
	features = json_add_array(object, "features");
	vec_each(feature, &source->features)
		add_verdict(json_add_object(features, NULL), feature);
	events = json_add_array(object, "events");
	for (int measure = 0; measure < MEASURE_COUNT; measure++) {
		const struct event_finding *finding = &source->events[measure];
		const struct event_plan *event = &source->plan.events[measure];
		json_object *entry;

		if (finding->state == STATE_ABSENT)
			continue;
		entry = json_add_object(events, NULL);
		json_add_text(entry, "name", event->name);
		json_add_number(entry, "type", event->attr.type, 0);
		json_add_hex(entry, "config", event->attr.config);
		json_add_hex(entry, "config1", event->attr.config1);
		json_add_hex(entry, "config2", event->attr.config2);
		json_add_text(entry, "state", states[finding->state].key);
		json_add_text(entry, "errno", errno_name(finding->error));
	}
}

static void put_json(FILE *out, const struct capabilities *capabilities)
{
	AUTO_FREE char *warnings = xstrdup(capabilities->warnings);
	json_object *root = json_start(), *sources, *lines;

	json_add_text(root, "version", NUMATOP_VERSION);
	json_add_text(root, "processor", capabilities->processor);
	json_add_text(root, "kernel", capabilities->kernel);
	json_add_number(root, "nodes", (double)capabilities->topology.nodes.count, 0);
	json_add_number(root, "cpus_online", topology_cpu_count(&capabilities->topology), 0);
	json_add_number(root, "perf_event_paranoid",
			capabilities->paranoid == LLONG_MIN ? NAN : (double)capabilities->paranoid,
			0);
	json_add_text(root, "source", capabilities->chosen);
	sources = json_add_array(root, "sources");
	vec_each(source, &capabilities->sources)
		add_source(json_add_object(sources, NULL), source);
	add_verdict(json_add_object(root, "bandwidth"), &capabilities->bandwidth);
	if (capabilities->self_test.ran) {
		json_object *test = json_add_object(root, "self_test");

		json_add_flag(test, "passed", capabilities->self_test.passed);
		json_add_text(test, "summary", capabilities->self_test.summary);
	} else {
		json_add_text(root, "self_test", NULL);
	}
	lines = json_add_array(root, "warnings");
	for (char *rest = warnings, *line; (line = strsep(&rest, "\n")) && *line;)
		json_add_text(lines, NULL, line);
	json_finish(out, root);
}

void print_probe(FILE *out, const struct capabilities *capabilities, enum format format)
{
	if (format == FORMAT_JSON)
		put_json(out, capabilities);
	else
		put_text(out, capabilities);
}
