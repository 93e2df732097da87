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

static int pid_of(const struct study *study)
{
	return study->snapshot->processes.items[study->process].id;
}

static const struct node *node_of(const struct study *study, int node)
{
	return snapshot_node(study->snapshot, (size_t)node);
}

static struct remedy offer(const struct study *study, double remote, const char *command)
{
	return (struct remedy){ true, study->constraints ? command : NULL, remote };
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

uint64_t remedy_bytes_away(const struct study *study, int node)
{
	uint64_t bytes = 0;

	vec_each(other, &study->snapshot->topology.nodes)
		if (study->constraints && other != node_of(study, node))
			bytes += node_bytes_of(&study->constraints->resident, other->id);
	return bytes;
}

uint64_t remedy_room(const struct study *study, int node)
{
	if (!node_has_memory(node_of(study, node)))
		return 0;
	if (!study->constraints)
		return UINT64_MAX;
	return idset_has(&study->constraints->mems, node_of(study, node)->id)
		       ? node_bytes_of(&study->constraints->room, node_of(study, node)->id)
		       : 0;
}

/* The node's CPUs that the process may have, as a list; NULL if they cannot do so much work. */
static const char *cpus_for(const struct study *study, int node, double cores, struct arena *text)
{
	struct idset cpus = { 0 };
	const char *list = NULL;

	idset_each(cpu, &node_of(study, node)->cpus)
		if (!study->constraints || idset_has(&study->constraints->cpuset.cpus, cpu))
			idset_add(&cpus, cpu);
	if (idset_count(&cpus) && CROWDING * idset_count(&cpus) >= cores)
		list = keep(text, idset_format(&cpus));
	idset_free(&cpus);
	return list;
}

struct remedy remedy_move_threads(const struct study *study, int node, struct arena *text)
{
	const char *cpus = cpus_for(study, node, study->cores, text);

	if (!cpus)
		return impossible;
	return offer(study, study_if_threads_moved(study, node),
		     arena_printf(text, "taskset -apc %s %d", cpus, pid_of(study)));
}

struct remedy remedy_berth_threads(const struct study *study, struct arena *text)
{
	AUTO_FREE double *cores = xcalloc(study->snapshot->topology.nodes.count, sizeof(double));
	const char *command = NULL;

	vec_each(berth, &study->berths)
		cores[berth->node] += berth->cores;
	if (!study->berths.count || study->berths.count > MOST_THREADS_NAMED)
		return impossible;
	vec_each(berth, &study->berths) {
		const char *cpus = cpus_for(study, berth->node, cores[berth->node], text);

		if (!cpus)
			return impossible;
		command = arena_printf(text, "%s%staskset -pc %s %d", command ? command : "",
				       command ? "; " : "", cpus, berth->tid);
	}
	return offer(study, study->remote_if_berthed, command);
}

static const char *migratepages(const struct study *study, int node, struct arena *text)
{
	struct idset from = { 0 };
	const char *list;

	vec_each(other, &study->snapshot->topology.nodes)
		if (study->constraints && other != node_of(study, node) &&
		    node_bytes_of(&study->constraints->resident, other->id))
			idset_add(&from, other->id);
	list = keep(text, idset_format(&from));
	idset_free(&from);
	return arena_printf(text, "migratepages %d %s %d", pid_of(study), list,
			    node_of(study, node)->id);
}

/* migratepages moves every page, whatever its policy and whoever else uses it. */
static bool may_move_everything(const struct study *study, int node)
{
	if (!study->constraints)
		return true;
	vec_each(binding, &study->constraints->bindings)
		if (binding->giant || binding_opposes(binding, node_of(study, node)->id))
			return false;
	return study->constraints->shared_bytes <= HARMLESS_SHARED_BYTES &&
	       study->remote_by_grip[GRIP_SHARED] <= HARMLESS_SHARED * study->total &&
	       remedy_bytes_away(study, node);
}

struct remedy remedy_move_pages(const struct study *study, int node, struct arena *text)
{
	if (!may_move_everything(study, node) ||
	    remedy_room(study, node) <= remedy_bytes_away(study, node))
		return impossible;
	return offer(study, study_if_pages_moved(study, node, 1 << GRIP_FREE | 1 << GRIP_SHARED),
		     migratepages(study, node, text));
}

struct remedy remedy_gather(const struct study *study, int node, struct arena *text)
{
	const struct remedy threads = remedy_move_threads(study, node, text),
			    pages = remedy_move_pages(study, node, text);

	if (!threads.possible || !pages.possible)
		return impossible;
	return offer(study, study_if_gathered(study, node),
		     threads.command
			     ? arena_printf(text, "%s && %s", threads.command, pages.command)
			     : NULL);
}

/* It keeps the nodes that it has, since others in the cgroup may need them. */
struct remedy remedy_widen_cpuset(const struct study *study, int node, struct arena *text)
{
	const struct constraints *constraints = study->constraints;
	const int id = node_of(study, node)->id;
	struct idset mems = { 0 };
	const char *list, *file;

	if (!constraints || !constraints->cpuset.folder || idset_has(&constraints->mems, id) ||
	    !idset_has(&constraints->cpuset.parent_mems, id) || !may_move_everything(study, node) ||
	    node_bytes_of(&constraints->room, id) <= remedy_bytes_away(study, node))
		return impossible;
	idset_merge(&mems, &constraints->mems);
	idset_add(&mems, id);
	list = keep(text, idset_format(&mems));
	idset_free(&mems);
	file = keep(text,
		    text_quote(arena_printf(text, "%s/cpuset.mems", constraints->cpuset.folder)));
	return offer(study, study_if_pages_moved(study, node, (1 << GRIP_INTERLEAVED) - 1),
		     arena_printf(text, "echo %s >%s && %s", list, file,
				  migratepages(study, node, text)));
}

/* About what each node would have to take: the parts' sizes, by the share of remote in their
 * samples. */
static void add_intake(const struct study *study, const struct part *part, double *intake)
{
	const struct topology *topology = &study->snapshot->topology;
	struct idset takers = { 0 };

	part_takers(part, topology, &takers);
	idset_each(id, &takers) {
		const int node = topology_find(topology, id);
		double away = 0, all = 0;

		for (const struct visit *visit = part->visits; visit < part->visits + part->count;
		     visit++) {
			all += visit->weight;
			away += (visit->mem_node != node) * visit->weight;
		}
		intake[node] +=
			(double)(part->end - part->start) * away / all / idset_count(&takers);
	}
	idset_free(&takers);
}

enum manner { MANNER_PLAIN, MANNER_INTERLEAVE, MANNER_FORCE };

/* Mappings are often far larger than what is resident in them. */
static double resident_share(const struct study *study)
{
	double mapped = 0, resident = 0;

	vec_each(part, &study->parts.list)
		mapped += (double)(part->end - part->start);
	vec_each(bytes, &study->constraints->resident.by_id)
		resident += (double)*bytes;
	return fmin(resident / mapped, 1);
}

static struct remedy migrate(const struct study *study, enum manner manner, uint64_t most_bytes,
			     struct arena *text)
{
	static const char *const flags[] = { "", " --interleave", " --force" };
	const size_t nodes = study->snapshot->topology.nodes.count;
	AUTO_FREE double *intake = xcalloc(nodes, sizeof(double));
	uint64_t bytes = 0;

	vec_each(part, &study->parts.list)
		if ((part->tenure == PART_OWNED ||
		     (manner == MANNER_INTERLEAVE && part->tenure == PART_SHARED)) &&
		    (manner == MANNER_FORCE || !study_is_bound(study, part)))
			add_intake(study, part, intake);
	for (int node = 0; study->constraints && node < (int)nodes; node++) {
		const uint64_t needed =
			(uint64_t)fmin(intake[node] * resident_share(study),
				       (double)MIN(remedy_bytes_away(study, node), most_bytes));

		if (needed > remedy_room(study, node))
			return impossible;
		bytes += needed;
	}
	return offer(study,
		     manner == MANNER_INTERLEAVE ? study_if_interleaved(study)
						 : study_if_migrated(study, manner == MANNER_FORCE),
		     arena_printf(text, "%s --migrate%s -p %d -t %d >/dev/null", our_name(text),
				  flags[manner], pid_of(study),
				  MIGRATE_SECONDS + (int)(bytes / MIGRATE_BYTES_PER_S)));
}

struct remedy remedy_migrate(const struct study *study, uint64_t most_bytes, struct arena *text)
{
	return migrate(study, MANNER_PLAIN, most_bytes, text);
}

struct remedy remedy_interleave(const struct study *study, struct arena *text)
{
	return migrate(study, MANNER_INTERLEAVE, UINT64_MAX, text);
}

struct remedy remedy_force(const struct study *study, struct arena *text)
{
	if (study->remote_by_grip[GRIP_SHARED] + study->remote_by_grip[GRIP_INTERLEAVED] >
		    HARMLESS_SHARED * study->total ||
	    (study->constraints && study->constraints->shared_bytes > HARMLESS_SHARED_BYTES))
		return impossible;
	return migrate(study, MANNER_FORCE, UINT64_MAX, text);
}

struct remedy remedy_look(const struct study *study, const char *views, struct arena *text)
{
	return offer(study, study->remote,
		     arena_printf(text, "%s -b -n 1 -p %d --view %s", our_name(text), pid_of(study),
				  views));
}
