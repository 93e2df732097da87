#include "common/perfdata/replay.h"

#include "common/perfdata/translate.h"
#include "common/util/worker.h"

#include <inttypes.h>

#define PROGRESS_EVERY 65536
/* Of forks, mappings and the like. */
#define TIDY_EVERY 32768
/* Of samples. One of them costs little, and the clock would slow them down. */
#define QUOTA_EVERY 64
#define NAMED_EVENTS 6
#define RECORD_WITH \
	"Record with 'perf mem record -a --phys-data -g', or with 'numatop --record FILE'."

struct replay {
	struct replay_config config;
	struct quota quota;
	struct translator translator;
	struct model *model;
	struct cut cut;
	bool cutting, any_kept;	  /* There is a phase; and something has been in it. */
	struct intmap reasons;	  /* By pid, for being in scope; where there are any. */
	const struct event *held; /* It belongs to the next interval. */
	uint64_t events, changes, samples, memory_samples;
	bool scope_listed; /* An inventory has had a process in a narrow scope. */
	bool done;
	struct error warning;

	/* The open interval. */
	bool sampled;
	uint64_t start, latest;	    /* Times of samples. */
	struct interval_end marked; /* What our own marks have added up to. */
};

int replay_open(struct replay **result, int fd, const struct replay_config *config,
		struct error *error)
{
	struct replay *replay = xcalloc(1, sizeof(*replay));
	struct error why;
	int status;

	quota_resume(&replay->quota);
	status = container_open(&replay->translator.container, fd, config->quit_fd, &replay->quota,
				&why);
	quota_pause(&replay->quota);
	replay->config = *config;
	replay->cutting = config->phase;
	if (config->phase)
		replay->cut.phase = *config->phase;
	replay->translator.take_note = config->take_note;
	replay->translator.archive = config->archive;
	replay->translator.sums_only = config->depth == DEPTH_SUMS;
	replay->translator.queue.strict = config->interval_ns;
	if (status == 0) {
		*result = replay;
		return 0;
	}
	replay_free(replay);
	return error_set(error, -status, "'%s' %s.", config->name, why.text);
}

void replay_read_names(struct replay *replay, int fd)
{
	const struct replay_config *config = &replay->config;
	AUTO_FREE struct container *container = xcalloc(1, sizeof(*container));
	const struct perf_event_header *record;
	struct error ignored;
	bool readable, ours = false;

	quota_resume(&replay->quota);
	readable = container_open(container, fd, config->quit_fd, &replay->quota, &ignored) == 0;
	while (readable && (record = container_next(container))) {
		const char *text = note_text(record);
		json_object *note =
			text && strstr(text, "\"in\":") ? json_tokener_parse(text) : NULL;

		if (note)
			config->take_note(config->archive, note);
		json_object_put(note);
		ours |= text != NULL;
		readable = record->type != PERF_RECORD_SAMPLE || ours;
	}
	container_close(container);
	quota_pause(&replay->quota);
}

void replay_free(struct replay *replay)
{
	if (!replay)
		return;
	translator_free(&replay->translator);
	model_free(replay->model);
	cut_free(&replay->cut);
	intmap_clear(&replay->reasons, NULL);
	free(replay);
}

const char *replay_warning(const struct replay *replay)
{
	return replay->warning.text;
}

static struct model *model_of(struct replay *replay)
{
	if (!replay->model) {
		replay->model = model_new(translator_topology(&replay->translator),
					  &replay->translator.origin);
		model_set_depth(replay->model, replay->config.depth);
	}
	return replay->model;
}

/* Unlike a live run, a recording can begin before the process with a wanted pid does. */
static unsigned int reasons_of(const struct replay *replay, int pid)
{
	const size_t known = intmap_get_index(&replay->reasons, (uint32_t)pid);

	return (known == SIZE_MAX ? 0 : (unsigned int)known) |
	       scope_reasons_of_pid(replay->config.scope, pid);
}

static void follow_process(struct replay *replay, const struct event *event)
{
	const unsigned int reasons =
		event->type == EVENT_FORK
			? scope_reasons_of_child(reasons_of(replay, event->parent.pid))
			: scope_reasons_after_rename(replay->config.scope, 0, event->name);

	if (reasons)
		intmap_put_index(&replay->reasons, (uint32_t)event->pid, reasons);
	else
		intmap_remove(&replay->reasons, (uint32_t)event->pid);
}

/* Every process's names and mappings go on to the model, since it may come into scope later. */
static bool in_scope(struct replay *replay, const struct event *event)
{
	if (!scope_is_narrow(replay->config.scope))
		return true;
	if (event->type == EVENT_SAMPLE || event->type == EVENT_RUNTIME)
		return scope_admits(replay->config.scope, reasons_of(replay, event->pid));
	/* Nobody else has seen it yet, so it may still change. */
	if (event->type == EVENT_INVENTORY) {
		vec_each(process, &event->inventory->processes) {
			process->in_scope &= scope_admits(replay->config.scope,
							  reasons_of(replay, process->pid));
			replay->scope_listed |= process->in_scope;
		}
	}
	if (event->tid == event->pid && event->type >= EVENT_FORK && event->type <= EVENT_EXEC)
		follow_process(replay, event);
	if (event->type != EVENT_CENSUS)
		return true;
	/* Its counts are of the recorded scope. */
	model_take(model_of(replay),
		   &(struct event){ .type = EVENT_CENSUS,
				    .census.narrow = true,
				    .census.silent_counters = event->census.silent_counters });
	return false;
}

static void report_progress(const struct replay *replay)
{
	const struct container *container = &replay->translator.container;

	if (replay->config.progress)
		replay->config.progress(replay->config.context, container->input.offset,
					container->size);
}

static void deliver(struct replay *replay, const struct event *event)
{
	if (event->type != EVENT_SAMPLE || ++replay->samples % QUOTA_EVERY == 0)
		quota_holds(&replay->quota);
	if (replay->quota.refusal || (replay->cutting && !(event = cut_event(&replay->cut, event))))
		return;
	if (event->type == EVENT_SAMPLE) {
		replay->any_kept = true;
		replay->start = replay->sampled ? MIN(replay->start, event->time) : event->time;
		replay->latest = replay->sampled ? MAX(replay->latest, event->time) : event->time;
		replay->sampled = true;
	}
	if (!in_scope(replay, event))
		return;
	model_take(model_of(replay), event);
	if (event->type == EVENT_SAMPLE)
		replay->memory_samples += op_is_memory(event->sample.op) && event->pid > 0;
	else if (!replay->translator.ours && ++replay->changes % TIDY_EVERY == 0)
		model_tidy(replay->model);
}

HOT_LOOP static void deliver_batch(void *replay, void *job)
{
	const struct sequence *batch = job;

	vec_each(event, &batch->events)
		deliver(replay, *event);
}

/* Where nothing ends an interval but the end of the file, another thread can do the folding. */
static void deliver_the_rest(struct replay *replay)
{
	struct mailbox delivered;
	struct worker *folder;
	size_t in_hand = 0;

	model_of(replay);
	mailbox_init(&delivered);
	/* A thread fails to start for want of memory. */
	folder = xcheck(worker_new("numatop-fold", deliver_batch, replay, &delivered));
	for (struct sequence *batch; (batch = translator_next_batch(&replay->translator));) {
		worker_post(folder, batch);
		/* The oldest batch's memory is about to be used again. */
		if (++in_hand == REORDER_LIFE) {
			mailbox_take(&delivered, NO_DEADLINE);
			in_hand--;
		}
		report_progress(replay);
	}
	for (; in_hand; in_hand--)
		mailbox_take(&delivered, NO_DEADLINE);
	worker_free(folder, NULL, NO_DEADLINE);
	mailbox_free(&delivered, NULL);
}

void replay_tell_damage(struct replay *replay, struct snapshot *snapshot)
{
	const struct translator *translator = &replay->translator;
	const char *damage = translator->container.damage;

	snapshot->end = translator->end;
	if (damage)
		error_set(&replay->warning, 0, "Warning: '%s' %s. What is whole is shown.",
			  replay->config.name, damage);
	else if (translator->unreadable)
		error_set(&replay->warning, 0,
			  "Warning: '%s' has %" PRIu64 " records that cannot be read.",
			  replay->config.name, translator->unreadable);
	else
		return;
	snapshot->end = END_DAMAGED;
	snprintf(snapshot->origin.caveat, sizeof(snapshot->origin.caveat),
		 "The file is damaged or cut short: this is the part that is whole.");
}

static struct snapshot *close_interval(struct replay *replay, struct interval_end end,
				       bool accumulate)
{
	const struct catalog *catalog = &replay->translator.container.catalog;
	struct origin origin = replay->translator.origin;
	struct snapshot *snapshot;

	if (catalog->has_clock)
		end.wall_ns = replay->start + end.length_ns + catalog->wall_offset;
	end.accumulate = accumulate;
	origin.recorded = true;
	model_set_origin(model_of(replay), &origin);
	replay->sampled = false;
	replay->marked.length_ns = 0;
	replay->quota.snapshots++;
	snapshot = model_close(replay->model, &end);
	replay_tell_damage(replay, snapshot);
	return snapshot;
}

static int refuse_contents(const struct replay *replay, struct error *error)
{
	const struct catalog *catalog = &replay->translator.container.catalog;
	const char *damage = replay->translator.container.damage;
	AUTO_FREE char *names = NULL;
	struct membuf buffer;
	uint64_t samples = 0;

	membuf_open(&buffer);
	for (size_t i = 0; i < catalog->events.count; i++) {
		const struct file_event *event = catalog->events.items[i];

		samples += event->samples;
		if (i < NAMED_EVENTS && event->name)
			fprintf(buffer.stream, "%s%.40s", i ? ", " : " of ", event->name);
		else if (i < NAMED_EVENTS)
			fprintf(buffer.stream, "%sevent %u:0x%llx", i ? ", " : " of ",
				event->attr.type, event->attr.config);
	}
	fputs(catalog->events.count > NAMED_EVENTS ? " and more" : "", buffer.stream);
	names = membuf_close(&buffer);
	if (replay->translator.has_memory_event && scope_is_narrow(replay->config.scope))
		return error_set(error, ESRCH,
				 "'%s' holds no memory samples of the processes given with -p.",
				 replay->config.name);
	return error_set(error, ENODATA,
			 "'%s' %s%sholds %" PRIu64
			 " samples%s, and no memory samples. " RECORD_WITH,
			 replay->config.name, damage ? damage : "",
			 damage ? ". What is whole " : "", samples, names);
}

static int finish(struct replay *replay, bool accumulate, struct snapshot **snapshot,
		  struct error *error)
{
	struct translator *translator = &replay->translator;
	struct container *container = &translator->container;
	const bool samples_optional =
		replay->config.samples_optional || origin_is_none(&translator->origin);
	struct interval_end end = replay->marked;

	replay->done = true;
	if (container->input.error)
		return error_set(error, container->input.error, "Cannot read '%s'. %s.",
				 replay->config.name, strerror(container->input.error));
	if (replay->quota.refusal)
		return error_set(error, EFBIG, "'%s' %s.", replay->config.name,
				 replay->quota.refusal);
	if (translator->lacks_seal)
		return error_set(error, EINVAL, "'%s' is damaged within its header.",
				 replay->config.name);
	if (translator->version > RECORDING_VERSION)
		return error_set(error, ENOTSUP,
				 "'%s' is in version %d of the format. It takes a later numatop.",
				 replay->config.name, translator->version);
	if (replay->cutting && !replay->any_kept)
		return error_set(error, ERANGE,
				 "'%s' holds nothing between --from and --to. It lasts %.1f s.",
				 replay->config.name, (double)replay->cut.latest_ns / NS_PER_S);
	if (!replay->memory_samples && !(samples_optional && replay->scope_listed) &&
	    (!translator->ours || scope_is_narrow(replay->config.scope)))
		return refuse_contents(replay, error);
	/* A recording that has no seal shows a cut only by samples after its last interval. */
	if (translator->ours && replay->sampled && !container->damage)
		container->damage = "is cut short";

	if (replay->sampled || !end.length_ns) {
		end.length_ns += replay->sampled ? replay->latest - replay->start : 0;
		end.cut_short = translator->ours;
	}
	if (replay->sampled || replay->marked.length_ns || !replay->config.interval_ns)
		*snapshot = close_interval(replay, end, accumulate);
	return 0;
}

/*
 * Only a phase divides our own intervals, since run times and counters are known only at their
 * ends.
 */
static bool take_mark(struct replay *replay, struct interval_end mark)
{
	const uint64_t wanted = replay->config.interval_ns;

	if (replay->cutting && !cut_interval(&replay->cut, &mark) && !replay->sampled) {
		model_tidy(model_of(replay));
		return false;
	}
	model_mark(model_of(replay));
	replay->sampled = false;
	replay->any_kept = true;
	replay->marked =
		(struct interval_end){ replay->marked.length_ns + mark.length_ns, mark.wall_ns };
	return wanted && replay->marked.length_ns + mark.length_ns / 2 >= wanted;
}

static bool ends_interval(const struct replay *replay, const struct event *event)
{
	const uint64_t length = replay->config.interval_ns;

	return length && replay->sampled && replay->translator.has_memory_event &&
	       !replay->translator.ours && event->time > replay->start &&
	       event->time - replay->start >= length;
}

static int read_interval(struct replay *replay, bool accumulate, struct snapshot **snapshot,
			 struct error *error)
{
	while (!replay->done) {
		const struct interval_end *mark = NULL;
		const struct event *event =
			replay->held ? replay->held : translator_next(&replay->translator, &mark);

		replay->held = NULL;
		if ((!event && !mark) || replay->quota.refusal)
			return finish(replay, accumulate, snapshot, error);
		if (mark && take_mark(replay, *mark)) {
			*snapshot = close_interval(replay, replay->marked, accumulate);
			break;
		}
		if (event && ends_interval(replay, event)) {
			replay->held = event;
			*snapshot = close_interval(
				replay, (struct interval_end){ replay->config.interval_ns },
				accumulate);
			break;
		}
		if (event)
			deliver(replay, event);
		if (++replay->events % PROGRESS_EVERY == 0)
			report_progress(replay);
		if (!replay->config.interval_ns && !replay->translator.ours &&
		    !replay->translator.ended)
			deliver_the_rest(replay);
	}
	return 0;
}

int replay_next(struct replay *replay, bool accumulate, struct snapshot **snapshot,
		struct error *error)
{
	int status;

	*snapshot = NULL;
	quota_resume(&replay->quota);
	status = read_interval(replay, accumulate, snapshot, error);
	quota_pause(&replay->quota);
	return status;
}
