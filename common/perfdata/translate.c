#include "common/perfdata/translate.h"

#include "common/perfdata/format.h"
#include "common/perfdata/inventory_notes.h"
#include "common/perfdata/recognise.h"

#define CACHE_BYTES_LIMIT (UINT64_C(1) << 40)
/* The most that a kernel can be built for. */
#define PAGE_BYTES_LIMIT (256 << 10)

static void read_distances(struct translator *translator)
{
	const struct topology *topology = &translator->container.catalog.topology;
	const size_t count = topology->nodes.count;

	for (size_t from = 0; from < MIN(count, translator->distances.count); from++) {
		char *at = translator->distances.items[from];

		for (size_t to = 0; to < count && *at; to++)
			topology->distances[from * count + to] = (int)strtol(at, &at, 10);
	}
}

const struct topology *translator_topology(struct translator *translator)
{
	struct catalog *catalog = &translator->container.catalog;
	const struct topology *topology = &catalog->topology;
	int sole;

	if (translator->settled)
		return topology;
	translator->settled = true;
	catalog_finish_topology(catalog);
	read_distances(translator);
	sole = topology_sole_memory(topology);
	translator->sole_node = sole == NO_NODE ? NO_NODE : topology->nodes.items[sole].id;
	/* For samples that do not say: any CPU of the only node, or else one that is in no node. */
	vec_each(node, &topology->nodes)
		translator->default_cpu = MAX(translator->default_cpu,
					      MIN((int)node->cpus.words.count * 64, IDSET_LIMIT));
	if (topology->nodes.count == 1)
		translator->default_cpu = MAX(idset_next(&topology->nodes.items[0].cpus, 0), 0);
	return topology;
}

void translator_free(struct translator *translator)
{
	container_close(&translator->container);
	reorder_free(&translator->queue);
	intmap_clear(&translator->threads, NULL);
	vec_each(text, &translator->distances)
		free(*text);
	vec_free(&translator->distances);
	json_object_put(translator->json);
	inventory_release(translator->inventory);
	inventory_release(translator->partial_inventory);
}

static void add_node(struct translator *translator, const struct note *note)
{
	struct catalog *catalog = &translator->container.catalog;
	struct topology *topology = &catalog->topology;
	struct node node = note->node.node;

	if (translator->settled || !catalog_admit_node(catalog, (uint64_t)node.id) ||
	    (topology->nodes.count && node.id <= vec_last(&topology->nodes)->id))
		return;
	catalog_read_cpus(catalog, &node.cpus, note->node.cpus);
	vec_add(&topology->nodes, node);
	vec_add(&translator->distances, xstrdup(note->node.distances));
}

static void add_cache(struct translator *translator, const struct note *note)
{
	struct catalog *catalog = &translator->container.catalog;
	struct topology *topology = &catalog->topology;
	struct shared_cache cache = { .bytes = note->cache.bytes };

	if (translator->settled || !cache.bytes || cache.bytes > CACHE_BYTES_LIMIT)
		return;
	if (topology->caches.count == CATALOG_CPUS_LIMIT)
		catalog->excess = "is past the limit of 8192 caches";
	catalog_read_cpus(catalog, &cache.cpus, note->cache.cpus);
	vec_add(&topology->caches, cache);
}

/* The last note of an inventory becomes its event. */
static void add_to_inventory(struct translator *translator)
{
	struct inventory *whole =
		inventory_notes_read(&translator->partial_inventory, translator->json);

	if (!whole)
		return;
	inventory_release(translator->inventory);
	translator->inventory = whole;
	translator->note = (struct note){ NOTE_EVENT, .event = { whole->time, EVENT_INVENTORY,
								 .inventory = whole } };
}

/* Returns whether translator->note is now one to hand on. */
static bool take_note(struct translator *translator, const struct perf_event_header *record)
{
	const char *text = note_text(record);
	struct catalog *catalog = &translator->container.catalog;
	struct note *note = &translator->note;

	if (!text)
		return false;
	json_object_put(translator->json);
	translator->json = note_parse(note, text);
	if (note->kind == NOTE_START && !translator->settled) {
		const uint64_t page = note->start.page_bytes;
		translator->ours = translator->has_memory_event = true;
		translator->version = note->start.version;
		translator->origin = note->start.origin;
		if (page && (page < USUAL_PAGE_BYTES || page > PAGE_BYTES_LIMIT || !powerof2(page)))
			catalog->excess =
				"has a page size that is not a power of two from 4 to 256 KiB";
		else
			catalog->topology.page_bytes = page;
		translator->lacks_seal = note->start.sealed && !translator->container.sealed;
		translator->ended =
			translator->version > RECORDING_VERSION || translator->lacks_seal;
	} else if (note->kind == NOTE_NODE) {
		add_node(translator, note);
	} else if (note->kind == NOTE_CACHE) {
		add_cache(translator, note);
	} else if (note->kind == NOTE_END) {
		translator->end = note->end <= END_FAILED ? note->end : END_CUT_SHORT;
	} else if (note->kind == NOTE_UNKNOWN && translator->ours) {
		if (translator->take_note)
			translator->take_note(translator->archive, translator->json);
		add_to_inventory(translator);
	} else if (note->kind == NOTE_EVENT && note->event.type == EVENT_CPU) {
		return translator->ours && catalog_admit_cpu(catalog, (uint64_t)note->event.cpu);
	}
	return translator->ours && note->kind >= NOTE_EVENT;
}

/* Not until its first record, because a pipe names its PMUs after its events. */
OUT_OF_LOOP static void examine(struct translator *translator, struct file_event *event)
{
	const struct catalog *catalog = &translator->container.catalog;
	const char *pmu = intmap_get(&catalog->pmus, event->attr.type);
	const struct recorded_event recorded = { &event->attr, pmu ?: "", catalog->cpuid ?: "" };
	struct origin origin = { .source = "perf", .measures = "loads served by memory" };

	event->examined = true;
	event->format = (struct record_format){ &event->attr, MEASURE_MEMORY,
						.resolved = translator->ours };
	if (translator->ours)
		return;
	recognise_event(&recorded, &origin, &event->format.raw);
	event->wanted = event->format.raw.read || event->attr.sample_type & PERF_SAMPLE_DATA_SRC;
	if (event->wanted && !translator->has_memory_event) {
		origin.abilities |= CAN_SAMPLE | CAN_TELL_LEVEL | CAN_TELL_MODE;
		origin.foreign = true;
		translator->origin = origin;
		translator->has_memory_event = true;
	}
}

/* Drops what would only take room in the queue. */
static void lighten(struct sample *sample, bool sums_only)
{
	sample->stack_size = sample->reg_count = 0;
	sample->stack = sample->regs = NULL;
	if (!sums_only)
		return;
	sample->depth = 0;
	sample->chain = NULL;
}

static void locate(struct translator *translator, struct event *event)
{
	const struct physmap *physmap = &translator->container.catalog.physmap;
	struct sample *sample = &event->sample;

	if (!translator->settled)
		translator_topology(translator);
	if (event->cpu == NO_CPU)
		event->cpu = translator->default_cpu;
	if (op_is_memory(sample->op))
		sample->node = (int16_t)(translator->sole_node != NO_NODE
						 ? translator->sole_node
						 : physmap_node(physmap, sample->phys));
}

/* These two return whether they gave an event. */
static bool parse_sample(struct translator *translator, const struct perf_event_header *record,
			 struct event *event)
{
	struct file_event *source = catalog_event_of(&translator->container.catalog, record);

	if (source && !source->examined)
		examine(translator, source);
	if (!source || record_parse_sample(&source->format, record, event) < 0 ||
	    (translator->ours && !note_unpack_sample(&event->sample, event->sample.transaction))) {
		translator->unreadable++;
		return false;
	}
	if (event->cpu >= CATALOG_CPUS_LIMIT)
		return catalog_admit_cpu(&translator->container.catalog, (uint64_t)event->cpu);
	source->samples++;
	if (translator->ours)
		return true;
	/* A sample of another event is counted, and belongs to no task. */
	if (!source->wanted)
		*event = (struct event){ .time = event->time,
					 .cpu = event->cpu,
					 .sample.period = 1 };
	lighten(&event->sample, translator->sums_only);
	locate(translator, event);
	return true;
}

static bool parse_other(struct translator *translator, const struct perf_event_header *record,
			struct event *event)
{
	const struct file_event *source = catalog_event_of(&translator->container.catalog, record);
	const int status =
		source ? record_parse(&(struct record_format){ &source->attr }, record, event) : -1;

	translator->unreadable += status < 0;
	/* The totals that perf adds at the end have no time, and repeat what the kernel said. */
	return status > 0 && (record->type != PERF_RECORD_LOST_SAMPLES || event->time);
}

/*
 * Takes a fork or an exit, and returns whether the process lives on: its first thread need not be
 * its last. The count is 1 for the first and 2 for each other, and a count of 1 is not stored.
 */
static bool count_threads(struct translator *translator, const struct event *event)
{
	const uint64_t pid = (uint32_t)event->pid;
	const size_t known = intmap_get_index(&translator->threads, pid);
	const bool first = event->tid == event->pid;
	size_t count = known == SIZE_MAX ? 1 : known;

	if (event->type == EVENT_FORK)
		count = first ? 1 : count + 2;
	else if (first)
		count -= count % 2;
	else if (count >= 2)
		count -= 2;
	if (count > 1)
		intmap_put_index(&translator->threads, pid, count);
	else
		intmap_remove(&translator->threads, pid);
	return count;
}

/* Adds what the file's header knows. Returns false for an event that says nothing of a process. */
static bool complete(struct translator *translator, struct event *event)
{
	const struct catalog *catalog = &translator->container.catalog;
	const struct file_id *id;

	switch (event->type) {
	case EVENT_MAP:
		id = intmap_get(&catalog->build_ids, hash_text(0, event->mapping.name));
		if (id && !event->mapping.id.size)
			event->mapping.id = *id;
		/* Some records lack the inode, which is what tells a file from another. */
		if (event->mapping.file && !event->mapping.inode)
			event->mapping.inode = hash_text(0, event->mapping.name);
		return event->pid > 0;
	case EVENT_FORK:
		count_threads(translator, event);
		/* Those that perf makes up for running processes would hand them their parent's
		 * mappings. */
		return event->time;
	case EVENT_EXIT:
		event->tid = count_threads(translator, event) ? event->tid : 0;
		return true;
	default:
		return true;
	}
}

static void take_batch(struct translator *translator, struct sequence *batch)
{
	translator->batch = batch;
	translator->next = 0;
	if (!translator->queue.only_samples)
		vec_keep(event, &batch->events,
			 (*event)->type == EVENT_SAMPLE || complete(translator, *event));
}

/* For a file of perf's. Returns the batch that the record releases, or NULL. */
static struct sequence *queue_record(struct translator *translator,
				     const struct perf_event_header *record)
{
	struct event *event = reorder_vacancy(&translator->queue);
	const bool parsed = record->type == PERF_RECORD_SAMPLE
				    ? parse_sample(translator, record, event)
				    : parse_other(translator, record, event);

	return parsed ? reorder_keep(&translator->queue, event) : NULL;
}

/* The same for the samples that come next. A replay spends most of its time here. */
HOT_LOOP static struct sequence *queue_samples(struct translator *translator)
{
	struct bytes ahead = container_ahead(&translator->container);
	const size_t size = ahead.left;
	const struct perf_event_header *record;
	struct sequence *batch = NULL;

	while (!batch && (record = container_take_sample(&ahead)))
		batch = queue_record(translator, record);
	container_pass(&translator->container, size - ahead.left);
	return batch;
}

/* Reads at least one record. Returns whether it gave a note that need not wait its turn. */
static bool advance(struct translator *translator)
{
	const struct perf_event_header *record = container_next(&translator->container);
	struct reorder *queue = &translator->queue;
	struct sequence *batch = NULL;

	if (!record) {
		translator->ended = true;
		batch = reorder_end(queue);
	} else if (record->type == RECORD_EVENT_TYPE) {
		return take_note(translator, record);
	} else if (record->type == RECORD_FINISHED_ROUND) {
		batch = reorder_end_round(queue);
	} else if (record->type < RECORD_ATTR && translator->ours) {
		translator->note.kind = NOTE_EVENT;
		return record->type == PERF_RECORD_SAMPLE &&
		       parse_sample(translator, record, &translator->note.event);
	} else if (record->type < RECORD_ATTR) {
		batch = queue_record(translator, record);
		batch = batch ?: queue_samples(translator);
	}
	if (batch)
		take_batch(translator, batch);
	return false;
}

struct event *translator_next(struct translator *translator, const struct interval_end **mark)
{
	*mark = NULL;
	while (!translator->batch || translator->next == translator->batch->events.count) {
		if (translator->ended)
			return NULL;
		if (advance(translator)) {
			*mark = translator->note.kind == NOTE_INTERVAL ? &translator->note.interval
								       : NULL;
			return *mark ? NULL : &translator->note.event;
		}
	}
	translator_topology(translator);
	return translator->batch->events.items[translator->next++];
}

struct sequence *translator_next_batch(struct translator *translator)
{
	struct sequence *batch;

	while (!translator->batch && !translator->ended)
		advance(translator);
	batch = translator->batch;
	translator->batch = NULL;
	if (batch && translator->next) {
		batch->events.count -= translator->next;
		memmove(batch->events.items, batch->events.items + translator->next,
			batch->events.count * sizeof(struct event *));
	}
	return batch;
}
