#include "common/history/packing.h"

#include <limits.h>

/* The most that Linux can be built for. */
#define MOST_NODES 1024
#define MOST_CPUS 8192

static void pack_origin(struct codec *codec, struct origin *origin)
{
	bool *flags[] = { &origin->unprivileged,  &origin->no_ptrace,
			  &origin->misses_guests, &origin->surroundings_known,
			  &origin->in_guest,	  &origin->contained,
			  &origin->foreign };

	CODEC_CHARS(codec, origin->source);
	CODEC_CHARS(codec, origin->measures);
	CODEC_CHARS(codec, origin->fills);
	CODEC_CHARS(codec, origin->caveat);
	CODEC_CHARS(codec, origin->filter);
	CODEC_CHARS(codec, origin->retuned);
	CODEC_CHARS(codec, origin->bias);
	CODEC_COUNT(codec, origin->abilities);
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		CODEC_FLAG(codec, *flags[i]);
}

static void pack_counts(struct codec *codec, struct sample_counts *counts, struct census *census)
{
	CODEC_COUNT(codec, counts->total);
	CODEC_COUNT(codec, counts->memory);
	CODEC_COUNT(codec, counts->unresolved);
	CODEC_COUNT(codec, counts->lost);
	CODEC_COUNT(codec, counts->throttled);
	for (int gap = 0; gap < GAP_COUNT; gap++)
		CODEC_COUNT(codec, counts->gaps[gap]);
	CODEC_COUNT(codec, census->processes);
	CODEC_COUNT(codec, census->threads);
	CODEC_COUNT(codec, census->unsampled_threads);
	CODEC_COUNT(codec, census->silent_counters);
	CODEC_RANGE(codec, census->balancing, 0, BALANCING_ON);
	CODEC_FLAG(codec, census->narrow);
}

static void pack_ids(struct codec *codec, struct idset *set)
{
	AUTO_FREE char *list = idset_format(set);
	const char *text = list;

	codec_text(codec, &text);
	if (codec->unpacking)
		codec->damaged |= !text || idset_parse_list(set, text);
}

static void pack_state(struct codec *codec, struct node_state *state)
{
	double *figures[] = { &state->anonymous,      &state->slab,    &state->page_cache,
			      &state->shared,	      &state->tier,    &state->zone_reclaim_mode,
			      &state->balancing_mode, &state->ksm_run, &state->ksm_across,
			      &state->spare,	      &state->seconds };

	CODEC_COUNT(codec, state->intervals);
	CODEC_RANGE(codec, state->node, NO_NODE, IDSET_LIMIT);
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		codec_real(codec, figures[i]);
	/* The last two only lead to a doubt, which is stored by itself. */
	codec_reals(codec, state->counts, VM_STALLS);
	CODEC_RANGE(codec, state->pool_count, 0, MOST_HUGE_POOLS);
	for (size_t i = 0; i < state->pool_count; i++) {
		CODEC_COUNT(codec, state->pools[i].page_bytes);
		CODEC_COUNT(codec, state->pools[i].total);
		CODEC_COUNT(codec, state->pools[i].free);
	}
}

static void pack_node(struct codec *codec, struct node *node, struct snap_node *load)
{
	struct node_memory *memory = &node->memory;
	uint64_t *bytes[] = { &memory->total,	 &memory->free,	 &memory->active,
			      &memory->inactive, &memory->dirty, &memory->writeback,
			      &memory->mapped };
	double *figures[] = { &load->busy_ns,	   &load->known_ns,	   &load->clock_hz,
			      &load->traffic.read, &load->traffic.written, &load->traffic.total };

	CODEC_RANGE(codec, node->id, 0, IDSET_LIMIT);
	CODEC_RANGE(codec, node->socket, NO_SOCKET, INT_MAX);
	pack_ids(codec, &node->cpus);
	CODEC_FLAG(codec, memory->known);
	for (size_t i = 0; i < ARRAY_SIZE(bytes); i++)
		CODEC_COUNT(codec, *bytes[i]);
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		codec_real(codec, figures[i]);
	CODEC_RANGE(codec, load->sampled_cpus, 0, IDSET_LIMIT);
	CODEC_FLAG(codec, load->traffic.whole_socket);
	CODEC_COUNT(codec, load->traffic_intervals);
	pack_state(codec, &load->state);
}

static void pack_nodes(struct codec *codec, struct snapshot *snapshot)
{
	struct topology *topology = &snapshot->topology;
	size_t count = topology->nodes.count, caches = topology->caches.count;

	CODEC_RANGE(codec, count, 0, MOST_NODES);
	CODEC_RANGE(codec, caches, 0, MOST_CPUS);
	CODEC_COUNT(codec, topology->page_bytes);
	if (codec->unpacking) {
		vec_extend(&topology->nodes, count);
		vec_extend(&topology->caches, caches);
		topology->distances = xcalloc(count * count, sizeof(int));
		snapshot->probe_ns = xcalloc(count * count, sizeof(double));
		snapshot->nodes = xcalloc(count, sizeof(*snapshot->nodes));
	}
	for (size_t i = 0; i < count; i++)
		pack_node(codec, &topology->nodes.items[i], &snapshot->nodes[i]);
	for (size_t pair = 0; pair < count * count; pair++)
		CODEC_RANGE(codec, topology->distances[pair], 0, INT_MAX);
	codec_reals(codec, snapshot->probe_ns, count * count);
	vec_each(cache, &topology->caches) {
		pack_ids(codec, &cache->cpus);
		CODEC_COUNT(codec, cache->bytes);
	}
}

void pack_machine(struct codec *codec, struct snapshot *snapshot, size_t *processes)
{
	CODEC_COUNT(codec, *processes);
	CODEC_COUNT(codec, snapshot->intervals);
	codec_real(codec, &snapshot->seconds);
	codec_real(codec, &snapshot->coverage);
	codec_real(codec, &snapshot->watched);
	codec_real(codec, &snapshot->unsampled);
	codec_real(codec, &snapshot->disputed);
	CODEC_RANGE(codec, snapshot->end, 0, END_DAMAGED);
	pack_origin(codec, &snapshot->origin);
	pack_counts(codec, &snapshot->counts, &snapshot->census);
	pack_state(codec, &snapshot->machine);
	pack_nodes(codec, snapshot);
}

void pack_usage(struct codec *codec, struct snap_task *process, size_t *cells)
{
	CODEC_FLAG(codec, process->estimated);
	CODEC_FLAG(codec, process->exited);
	CODEC_FLAG(codec, process->stalls_disputed);
	CODEC_COUNT(codec, process->merged);
	CODEC_LENGTH(codec, *cells);
}

/* CELL_NO_NODE wraps round to 0. */
static void pack_index(struct codec *codec, uint16_t *index, size_t nodes)
{
	uint16_t next = (uint16_t)(*index + 1);

	CODEC_RANGE(codec, next, 0, (int64_t)nodes);
	*index = (uint16_t)(next - 1);
}

void pack_cell(struct codec *codec, struct cell *cell, size_t nodes)
{
	struct cell_key *key = &cell->key;

	pack_index(codec, &key->place, nodes);
	CODEC_RANGE(codec, key->measure, 0, MEASURE_COUNT - 1);
	CODEC_RANGE(codec, key->op, 0, OP_PREFETCH);
	CODEC_RANGE(codec, key->flags, 0, UINT8_MAX);
	CODEC_COUNT(codec, cell->count);
	codec_real(codec, &cell->weight);
	if (!op_is_memory(key->op))
		return;
	pack_index(codec, &key->mem_node, nodes);
	CODEC_RANGE(codec, key->level, 0, LEVEL_COUNT - 1);
	if (key->level != LEVEL_TICK && !level_is_memory(key->level))
		return;
	codec_real(codec, &cell->square);
	codec_real(codec, &cell->cycles);
	codec_real(codec, &cell->ns);
}

static void pack_tally(struct codec *codec, struct tally *tally)
{
	double *sums[] = { &tally->memory,	  &tally->square,
			   &tally->unseen,	  &tally->unresolved,
			   &tally->disputed,	  &tally->in_kernel,
			   &tally->socket_known,  &tally->cross_socket,
			   &tally->kernel_remote, &tally->probed,
			   &tally->probe_ns,	  &tally->counter[MEASURE_MEMORY] };

	for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
		codec_real(codec, sums[i]);
	CODEC_COUNT(codec, tally->samples);
	CODEC_COUNT(codec, tally->remote_cache);
	CODEC_COUNT(codec, tally->unplaced);
	CODEC_COUNT(codec, tally->counter_samples[MEASURE_MEMORY]);
	CODEC_FLAG(codec, tally->ticks);
	codec_reals(codec, tally->stall_ns, ARRAY_SIZE(tally->stall_ns));
	codec_reals(codec, tally->less_ns, ARRAY_SIZE(tally->less_ns));
	codec_reals(codec, tally->more_ns, ARRAY_SIZE(tally->more_ns));
	for (int side = LOCAL; side <= REMOTE; side++) {
		CODEC_COUNT(codec, tally->count[side]);
		codec_real(codec, &tally->weight[side]);
		codec_real(codec, &tally->latency[side].weight);
		codec_real(codec, &tally->latency[side].cycles);
		codec_real(codec, &tally->latency[side].timed_weight);
		codec_real(codec, &tally->latency[side].ns);
	}
}

static void pack_finding(struct codec *codec, struct past_result *finding)
{
	struct advice_row *advice = &finding->advice;
	double *pids = (double *)advice->pids;

	CODEC_RANGE(codec, finding->basis, 0, BASIS_PLACEMENT);
	codec_real(codec, &finding->worst_cores);
	codec_real(codec, &finding->run_ns);
	CODEC_FLAG(codec, finding->process.estimated);
	codec_real(codec, &advice->predicted_pct);
	codec_real(codec, &advice->floor_pct);
	codec_text(codec, &advice->lasting);
	codec_text(codec, &advice->bound_by);
	CODEC_LENGTH(codec, advice->pid_count);
	if (codec->unpacking)
		advice->pids = pids =
			arena_zeroed(codec->text, (advice->pid_count + 1) * sizeof(*pids));
	for (size_t i = 0; i < advice->pid_count; i++)
		CODEC_RANGE(codec, pids[i], MERGED_ID, INT_MAX);
}

void pack_result(struct codec *codec, struct past_result *result)
{
	struct site *site = &result->site;

	codec_real(codec, &result->seconds);
	if (result->kind != RESULT_DOUBT)
		pack_tally(codec, &result->tally);
	if (result->kind == RESULT_FINDING)
		pack_finding(codec, result);
	if (result->kind != RESULT_FUNCTION)
		return;
	codec_text(codec, &site->function);
	codec_text(codec, &site->file);
	codec_text(codec, &site->module);
	codec_text(codec, &site->inlined_in);
	CODEC_RANGE(codec, site->line, 0, INT_MAX);
	CODEC_COUNT(codec, site->start);
}
