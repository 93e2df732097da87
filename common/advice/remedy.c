#include "common/advice/remedy.h"

#include "common/util/text.h"

#include <errno.h>
#include <math.h>

/* Run time advances in scheduler ticks, so it can read a little over. */
#define CROWDING 1.03
/* Of the accesses: with more to shared pages, those are more than libraries. */
#define HARMLESS_SHARED 0.05
#define MOST_THREADS_NAMED 64
/* migratepages takes shared pages from their other users too; this much is only libraries. */
#define HARMLESS_SHARED_BYTES (UINT64_C(64) << 20)
/* How long --migrate takes to be sure, and what it then moves at half its default rate. */
#define MIGRATE_SECONDS 20
#define MIGRATE_BYTES_PER_S (UINT64_C(128) << 20)

static const struct remedy impossible = { 0 };

static int pid_of(const struct analysis *analysis)
{
	return analysis->snapshot->processes.items[analysis->process].id;
}

static const struct node *node_of(const struct analysis *analysis, int node)
{
	return snapshot_node(analysis->snapshot, (size_t)node);
}

static struct remedy offer(const struct analysis *analysis, double remote, const char *command)
{
	return (struct remedy){ true, analysis->constraints ? command : NULL, remote };
}

static const char *keep(struct arena *text, char *allocated)
{
	const char *copy = arena_text(text, allocated);

	free(allocated);
	return copy;
}

/* As the user called us, but from any folder. */
static const char *our_name(struct arena *text)
{
	AUTO_FREE char *path =
		strchr(program_invocation_name, '/') ? realpath("/proc/self/exe", NULL) : NULL;

	return path ? keep(text, text_quote(path)) : "numatop";
}

uint64_t remedy_bytes_away(const struct analysis *analysis, int node)
{
	uint64_t bytes = 0;

	vec_each(other, &analysis->snapshot->topology.nodes)
		if (analysis->constraints && other != node_of(analysis, node))
			bytes += node_bytes_of(&analysis->constraints->resident, other->id);
	return bytes;
}

uint64_t remedy_room(const struct analysis *analysis, int node)
{
	if (!node_has_memory(node_of(analysis, node)))
		return 0;
	if (!analysis->constraints)
		return UINT64_MAX;
	return idset_has(&analysis->constraints->mems, node_of(analysis, node)->id)
		       ? node_bytes_of(&analysis->constraints->room, node_of(analysis, node)->id)
		       : 0;
}

/* The node's CPUs that the process may have, as a list; NULL if they cannot do so much work. */
static const char *cpus_for(const struct analysis *analysis, int node, double cores,
			    struct arena *text)
{
	struct idset cpus = { 0 };
	const char *list = NULL;

	idset_each(cpu, &node_of(analysis, node)->cpus)
		if (!analysis->constraints || idset_has(&analysis->constraints->cpuset.cpus, cpu))
			idset_add(&cpus, cpu);
	if (idset_count(&cpus) && CROWDING * idset_count(&cpus) >= cores)
		list = keep(text, idset_format(&cpus));
	idset_free(&cpus);
	return list;
}

struct remedy remedy_move_threads(const struct analysis *analysis, int node, struct arena *text)
{
	const char *cpus = cpus_for(analysis, node, analysis->cores, text);

	if (!cpus)
		return impossible;
	return offer(analysis, analysis_if_threads_moved(analysis, node),
		     arena_printf(text, "taskset -apc %s %d", cpus, pid_of(analysis)));
}

struct remedy remedy_pin_threads(const struct analysis *analysis, struct arena *text)
{
	AUTO_FREE double *cores = xcalloc(analysis->snapshot->topology.nodes.count, sizeof(double));
	const char *command = NULL;

	vec_each(pin, &analysis->pins)
		cores[pin->node] += pin->cores;
	if (!analysis->pins.count || analysis->pins.count > MOST_THREADS_NAMED)
		return impossible;
	vec_each(pin, &analysis->pins) {
		const char *cpus = cpus_for(analysis, pin->node, cores[pin->node], text);

		if (!cpus)
			return impossible;
		command = arena_printf(text, "%s%staskset -pc %s %d", command ? command : "",
				       command ? "; " : "", cpus, pin->tid);
	}
	return offer(analysis, analysis->remote_if_pinned, command);
}

static const char *migratepages(const struct analysis *analysis, int node, struct arena *text)
{
	struct idset from = { 0 };
	const char *list;

	vec_each(other, &analysis->snapshot->topology.nodes)
		if (analysis->constraints && other != node_of(analysis, node) &&
		    node_bytes_of(&analysis->constraints->resident, other->id))
			idset_add(&from, other->id);
	list = keep(text, idset_format(&from));
	idset_free(&from);
	return arena_printf(text, "migratepages %d %s %d", pid_of(analysis), list,
			    node_of(analysis, node)->id);
}

/* migratepages moves every page, whatever its policy and whoever else uses it. */
static bool may_move_everything(const struct analysis *analysis, int node)
{
	if (!analysis->constraints)
		return true;
	vec_each(binding, &analysis->constraints->bindings)
		if (binding->giant || binding_opposes(binding, node_of(analysis, node)->id))
			return false;
	return analysis->constraints->shared_bytes <= HARMLESS_SHARED_BYTES &&
	       analysis->remote_by_mobility[MOBILITY_SHARED] <= HARMLESS_SHARED * analysis->total &&
	       remedy_bytes_away(analysis, node);
}

struct remedy remedy_move_pages(const struct analysis *analysis, int node, struct arena *text)
{
	if (!may_move_everything(analysis, node) ||
	    remedy_room(analysis, node) <= remedy_bytes_away(analysis, node))
		return impossible;
	return offer(
		analysis,
		analysis_if_pages_moved(analysis, node, 1 << MOBILITY_FREE | 1 << MOBILITY_SHARED),
		migratepages(analysis, node, text));
}

struct remedy remedy_gather(const struct analysis *analysis, int node, struct arena *text)
{
	const struct remedy threads = remedy_move_threads(analysis, node, text),
			    pages = remedy_move_pages(analysis, node, text);

	if (!threads.possible || !pages.possible)
		return impossible;
	return offer(analysis, analysis_if_gathered(analysis, node),
		     threads.command
			     ? arena_printf(text, "%s && %s", threads.command, pages.command)
			     : NULL);
}

/* It keeps the nodes that it has, since others in the cgroup may need them. */
struct remedy remedy_widen_cpuset(const struct analysis *analysis, int node, struct arena *text)
{
	const struct constraints *constraints = analysis->constraints;
	const int id = node_of(analysis, node)->id;
	struct idset mems = { 0 };
	const char *list, *file;

	if (!constraints || !constraints->cpuset.folder || idset_has(&constraints->mems, id) ||
	    !idset_has(&constraints->cpuset.parent_mems, id) ||
	    !may_move_everything(analysis, node) ||
	    node_bytes_of(&constraints->room, id) <= remedy_bytes_away(analysis, node))
		return impossible;
	idset_merge(&mems, &constraints->mems);
	idset_add(&mems, id);
	list = keep(text, idset_format(&mems));
	idset_free(&mems);
	file = keep(text,
		    text_quote(arena_printf(text, "%s/cpuset.mems", constraints->cpuset.folder)));
	return offer(analysis,
		     analysis_if_pages_moved(analysis, node, (1 << MOBILITY_INTERLEAVED) - 1),
		     arena_printf(text, "echo %s >%s && %s", list, file,
				  migratepages(analysis, node, text)));
}

/* About what each node would have to take: the parts' sizes, by the share of remote in their
 * samples. */
static void add_intake(const struct analysis *analysis, const struct part *part, double *intake)
{
	const struct topology *topology = &analysis->snapshot->topology;
	struct idset destinations = { 0 };

	part_destinations(part, topology, &destinations);
	idset_each(id, &destinations) {
		const int node = topology_find(topology, id);
		double away = 0, all = 0;

		for (const struct page_use *use = part->uses; use < part->uses + part->count;
		     use++) {
			all += use->weight;
			away += (use->mem_node != node) * use->weight;
		}
		intake[node] +=
			(double)(part->end - part->start) * away / all / idset_count(&destinations);
	}
	idset_free(&destinations);
}

enum manner { MANNER_PLAIN, MANNER_INTERLEAVE, MANNER_FORCE };

/* Mappings are often far larger than what is resident in them. */
static double resident_share(const struct analysis *analysis)
{
	double mapped = 0, resident = 0;

	vec_each(part, &analysis->parts.list)
		mapped += (double)(part->end - part->start);
	vec_each(bytes, &analysis->constraints->resident.by_id)
		resident += (double)*bytes;
	return fmin(resident / mapped, 1);
}

static struct remedy migrate(const struct analysis *analysis, enum manner manner,
			     uint64_t most_bytes, struct arena *text)
{
	static const char *const flags[] = { "", " --interleave", " --force" };
	const size_t nodes = analysis->snapshot->topology.nodes.count;
	AUTO_FREE double *intake = xcalloc(nodes, sizeof(double));
	uint64_t bytes = 0;

	vec_each(part, &analysis->parts.list)
		if ((part->ownership == PART_OWNED ||
		     (manner == MANNER_INTERLEAVE && part->ownership == PART_SHARED)) &&
		    (manner == MANNER_FORCE || !analysis_is_bound(analysis, part)))
			add_intake(analysis, part, intake);
	for (int node = 0; analysis->constraints && node < (int)nodes; node++) {
		const uint64_t needed =
			(uint64_t)fmin(intake[node] * resident_share(analysis),
				       (double)MIN(remedy_bytes_away(analysis, node), most_bytes));

		if (needed > remedy_room(analysis, node))
			return impossible;
		bytes += needed;
	}
	return offer(analysis,
		     manner == MANNER_INTERLEAVE
			     ? analysis_if_interleaved(analysis)
			     : analysis_if_migrated(analysis, manner == MANNER_FORCE),
		     arena_printf(text, "%s --migrate%s -p %d -t %d >/dev/null", our_name(text),
				  flags[manner], pid_of(analysis),
				  MIGRATE_SECONDS + (int)(bytes / MIGRATE_BYTES_PER_S)));
}

struct remedy remedy_migrate(const struct analysis *analysis, uint64_t most_bytes,
			     struct arena *text)
{
	return migrate(analysis, MANNER_PLAIN, most_bytes, text);
}

struct remedy remedy_interleave(const struct analysis *analysis, struct arena *text)
{
	return migrate(analysis, MANNER_INTERLEAVE, UINT64_MAX, text);
}

struct remedy remedy_force(const struct analysis *analysis, struct arena *text)
{
	if (analysis->remote_by_mobility[MOBILITY_SHARED] +
			    analysis->remote_by_mobility[MOBILITY_INTERLEAVED] >
		    HARMLESS_SHARED * analysis->total ||
	    (analysis->constraints && analysis->constraints->shared_bytes > HARMLESS_SHARED_BYTES))
		return impossible;
	return migrate(analysis, MANNER_FORCE, UINT64_MAX, text);
}

struct remedy remedy_look(const struct analysis *analysis, const char *views, struct arena *text)
{
	return offer(analysis, analysis->remote,
		     arena_printf(text, "%s -b -n 1 -p %d --view %s", our_name(text),
				  pid_of(analysis), views));
}
