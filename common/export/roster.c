#include "common/export/roster.h"

#include "common/advice/workload.h"
#include "common/export/metrics.h"
#include "common/table/grouping.h"
#include "common/util/clock.h"

#include <fnmatch.h>
#include <math.h>

/* A service has lasted after so many intervals, within these bounds. Most commands end sooner. */
#define LASTING_INTERVALS 20
#define LEAST_LASTING_S 10
#define MOST_LASTING_S 300
/* One that found no room waits so long, or services that take turns at work would swap places. */
#define RETRY_S 3600

/* One run of a service. A restart or another command of the same name is a new one. */
struct roster_service {
	uint64_t key, names;
	struct roster_entry *entry;
	unsigned long born, interval; /* The first and the latest interval that had it. */
	double first_s, last_s;	      /* When it was seen alive. */
};

static double now_s(const struct snapshot *snapshot)
{
	return (double)snapshot->until_ns / NS_PER_S;
}

static double lasting_s(const struct roster *roster)
{
	return CLAMP(LASTING_INTERVALS * roster->interval_s, LEAST_LASTING_S, MOST_LASTING_S);
}

/* To Prometheus an empty label is no label, so to print one could repeat a series. */
static void put_label(FILE *out, const char *label, const char *text, size_t length)
{
	AUTO_FREE char *part = xasprintf("%.*s", (int)length, text);
	AUTO_FREE char *value = metrics_label_value(part);

	if (*value)
		fprintf(out, ",%s=\"%s\"", label, value);
}

static char *labels_of(const char *name, const char *pod, const char *container)
{
	const char *pod_name = strchr(pod, '/');
	const char *own_name = strrchr(container, '/') ? strrchr(container, '/') + 1 : container;
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);

	put_label(out, "service", name, strlen(name));
	if (pod_name) {
		put_label(out, "namespace", pod, (size_t)(pod_name - pod));
		put_label(out, "pod", pod_name + 1, strlen(pod_name + 1));
	}
	put_label(out, "container", own_name, strlen(own_name));
	return membuf_close(&buffer);
}

static struct roster_entry *obtain_entry(struct roster *roster, const char *name, const char *pod,
					 const char *container)
{
	AUTO_FREE char *labels = labels_of(name, pod, container);
	struct roster_entry *entry =
		intmap_obtain(&roster->entries, hash_text(0, labels), sizeof(*entry), NULL);

	if (!entry->labels)
		*entry = (struct roster_entry){ metrics_label_value(name), xstrdup(labels),
						.usual_cores = NAN };
	return entry;
}

static void entry_free(void *object)
{
	struct roster_entry *entry = object;

	free(entry->name);
	free(entry->labels);
	free(entry);
}

/* The first of a service's processes to be noted in an interval gives it its names. */
static struct roster_service *note(struct roster *roster, const struct snap_task *process,
				   double seen_s)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct process_group group = grouping_of(GROUP_SERVICE, process, &arena);
	const char *pod = process->names && process->names->pod ? process->names->pod : "";
	const char *container =
		process->names && process->names->container ? process->names->container : "";
	const uint64_t names = hash_text(hash_text(hash_text(0, group.label), pod), container);
	struct roster_service *service =
		intmap_obtain(&roster->services, group.key, sizeof(*service), NULL);

	if (service->interval != roster->intervals && service->names != names)
		*service =
			(struct roster_service){ group.key,
						 names,
						 obtain_entry(roster, group.label, pod, container),
						 roster->intervals,
						 .first_s = NAN,
						 .last_s = NAN };
	service->interval = roster->intervals;
	if (!process->exited) {
		/* Nothing tells how long those have run that were there before us. */
		service->first_s =
			roster->intervals == 1 ? -INFINITY : fmin(service->first_s, seen_s);
		service->last_s = fmax(service->last_s, seen_s);
	}
	return service;
}

void roster_begin(struct roster *roster, const struct snapshot *snapshot)
{
	const struct snap_task *process;
	struct roster_entry *entry;

	roster->intervals++;
	intmap_each(entry, &roster->entries) {
		entry->alive = entry->lasting = entry->has_finding = false;
		entry->cores = 0;
	}
	/* Of a whole machine, only the inventory lists the processes that have never run. */
	if (snapshot->inventory && !snapshot->census.narrow && !snapshot->origin.unprivileged)
		vec_each(each, &snapshot->inventory->processes)
			note(roster,
			     &(struct snap_task){
				     .id = each->pid, .name = each->name, .names = &each->names },
			     now_s(snapshot) - snapshot->inventory_age_s);
	/* One that no inventory has listed knows its container only by the id. */
	for (int listed = 1; listed >= 0; listed--)
		for (size_t i = 0; (process = snapshot_any_process(snapshot, i)); i++)
			if (!!process->names == listed)
				note(roster, process, now_s(snapshot))->entry->cores +=
					task_cores(snapshot, process);
}

uint64_t roster_add_finding(struct roster *roster, const struct snapshot *snapshot,
			    const struct snap_task *process)
{
	struct roster_service *service = note(roster, process, now_s(snapshot));

	/* A stream of brief commands can have findings too. */
	service->entry->has_finding |= roster->intervals == 1 || service->born < roster->intervals;
	return service->key;
}

/* systemd-run makes up a new name each time. */
static bool is_transient(const struct roster_entry *entry)
{
	return fnmatch("run-[rup][0-9a-f]*.s*", entry->name, 0) == 0;
}

static void forget_ended(struct roster *roster, const struct snapshot *snapshot)
{
	struct roster_service *service;
	struct roster_entry *entry;

	intmap_each_safe(service, &roster->services) {
		if (service->interval != roster->intervals) {
			free(intmap_remove(&roster->services, service->key));
			continue;
		}
		service->entry->alive = true;
		service->entry->seen_s = now_s(snapshot);
		service->entry->lasting |=
			service->last_s - service->first_s >= lasting_s(roster) &&
			!is_transient(service->entry);
	}
	/* One that is restarted finds its place kept. */
	intmap_each_safe(entry, &roster->entries)
		if (!entry->alive &&
		    (!entry->admitted || now_s(snapshot) - entry->seen_s > lasting_s(roster)))
			entry_free(intmap_remove(&roster->entries, hash_text(0, entry->labels)));
}

/* The stronger claim to a series comes first. */
static int compare_claims(const void *left, const void *right)
{
	const struct roster_entry *a = *(struct roster_entry *const *)left,
				  *b = *(struct roster_entry *const *)right;

	return COMPARE(b->has_finding, a->has_finding) ?: COMPARE(b->alive, a->alive) ?: COMPARE(b->usual_cores, a->usual_cores);
}

void roster_end(struct roster *roster, const struct snapshot *snapshot)
{
	const double weight = fmin(snapshot->seconds / lasting_s(roster), 1);
	AUTO_FREE VEC(struct roster_entry *) holders = { 0 }, claimants = { 0 };
	struct roster_entry *entry;
	size_t room;

	forget_ended(roster, snapshot);
	intmap_each(entry, &roster->entries) {
		entry->usual_cores = isnan(entry->usual_cores) ? entry->cores
							       : (1 - weight) * entry->usual_cores +
									 weight * entry->cores;
		if (entry->admitted)
			vec_add(&holders, entry);
		else if (entry->has_finding || entry->lasting)
			vec_add(&claimants, entry);
	}
	vec_sort(&holders, compare_claims);
	vec_sort(&claimants, compare_claims);
	room = roster->most - holders.count;
	vec_each(each, &claimants) {
		struct roster_entry *claimant = *each;

		if (room) {
			room--;
			claimant->admitted = true;
		} else if (claimant->has_finding || now_s(snapshot) >= claimant->next_try_s) {
			claimant->next_try_s = now_s(snapshot) + RETRY_S;
			if (!holders.count || (*vec_last(&holders))->has_finding ||
			    compare_claims(each, vec_last(&holders)) >= 0)
				continue;
			entry = holders.items[--holders.count];
			entry->admitted = false;
			entry->next_try_s = claimant->next_try_s;
			claimant->admitted = true;
		}
	}
}

const struct roster_entry *roster_find(const struct roster *roster, uint64_t key)
{
	const struct roster_service *service = intmap_get(&roster->services, key);

	return service && service->entry->admitted ? service->entry : NULL;
}

void roster_free(struct roster *roster)
{
	intmap_clear(&roster->services, free);
	intmap_clear(&roster->entries, entry_free);
}
