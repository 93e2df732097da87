/* A run is advised and recorded, and its replay has to give the same advice for each interval. */
#include "common/app/annotator.h"
#include "common/lookup/archive.h"
#include "common/perfdata/policy_notes.h"
#include "common/perfdata/replay.h"
#include "common/table/builder.h"
#include "common/util/clock.h"
#include "test/unit/scene.h"

#include <sys/mman.h>
#include <unistd.h>

#define HEAP UINT64_C(0x7f0000000000)
#define INTERVALS 3
#define OWN_PID 1
#define BRIEF_PID 2

struct live_run {
	struct model *model;
	struct observer observer;
	struct archive *machine; /* It answers for the service's policies, in place of /proc. */
	uint64_t now;
};

static void happen(struct live_run *run, struct event event)
{
	event.time = ++run->now;
	run->observer.take(run->observer.context, &event);
	model_take(run->model, &event);
}

static void take_text(void *archive, const char *text)
{
	json_object *note = json_tokener_parse(text);

	archive_add(archive, note);
	json_object_put(note);
}

/* It is free at first, then bound to node 1, and at last pinned there. */
static void change_policies(struct live_run *run, int pid, int interval)
{
	struct constraints *service = xcalloc(1, sizeof(*service));

	vec_add(&service->bindings,
		(struct binding){ HEAP, interval == 1 ? POLICY_BOUND : POLICY_DEFAULT });
	idset_add(&service->bindings.items->nodes, 1);
	idset_parse_list(&service->cpuset.affinity, "0-1");
	idset_parse_list(&service->cpuset.cpus, "0-3");
	idset_parse_list(&service->mems, "0-1");
	node_bytes_add(&service->resident, 1, 128 << 20);
	node_bytes_add(&service->room, 0, 512 << 20);
	service->pinned_bytes = interval == 2 ? 128 << 20 : 0;
	policy_notes_write(
		&(struct note_writer){ take_text, run->machine },
		&(struct service_policies){ .pids = &pid, .pid_count = 1, .constraints = service });
	constraints_free(service);
}

static void load_remotely(struct live_run *run, int pid)
{
	happen(run, (struct event){ .type = EVENT_MAP,
				    .pid = pid,
				    .mapping = { HEAP, HEAP + (300 << 20), .name = "" } });
	for (uint64_t i = 0; i < 300; i++)
		happen(run, (struct event){ .type = EVENT_SAMPLE,
					    .pid = pid,
					    .tid = pid,
					    .sample = { .period = 1000,
							.addr = HEAP + (i << 20),
							.node = 1,
							.op = OP_LOAD,
							.level = LEVEL_DRAM } });
}

/* The service has a second process, which is out of scope and running. */
static void take_inventory(struct live_run *run, int pid)
{
	const struct process_names names = { .service = { SERVICE_TREE, 7, pid, "till" } };
	struct inventory *inventory = inventory_new();

	inventory->parts = view_advice.needs.inventory;
	vec_add(&inventory->processes,
		(struct inventory_process){ pid, .in_scope = true, .name = "till",
					    .names = names });
	vec_add(&inventory->processes,
		(struct inventory_process){ pid + 1, .name = "till", .names = names });
	vec_add(&vec_last(&inventory->processes)->threads,
		(struct inventory_thread){ pid + 1, 0, .running = true, .name = "till" });
	happen(run, (struct event){ .type = EVENT_INVENTORY, .inventory = inventory });
	inventory_release(inventory);
}

/* Two processes come and go between inventories. The first is the service's, being only forked. */
static void run_briefly(struct live_run *run, int parent)
{
	for (int pid = BRIEF_PID; pid < BRIEF_PID + 2; pid++) {
		happen(run, (struct event){ .type = EVENT_FORK,
					    .pid = pid,
					    .tid = pid,
					    .parent = { parent, parent } });
		if (pid != BRIEF_PID)
			happen(run, (struct event){ .type = EVENT_EXEC,
						    .pid = pid,
						    .tid = pid,
						    .name = "other" });
		load_remotely(run, pid);
		happen(run, (struct event){ .type = EVENT_RUNTIME,
					    .pid = pid,
					    .runtime = { NS_PER_S, false, 5, 7 } });
		happen(run, (struct event){ .type = EVENT_EXIT, .pid = pid });
	}
	happen(run, (struct event){ .type = EVENT_CENSUS, .census.narrow = true });
}

/* Takes the snapshot. The caller frees the text. */
static char *spell_advice(struct table_builder *builder, struct snapshot *snapshot)
{
	struct membuf buffer;
	struct table table;

	lookups_advance(builder->lookups);
	builder_build_complete(builder, &table, snapshot, &(struct query){ .view = &view_advice });
	membuf_open(&buffer);
	vec_each(row, &table.rows) {
		for (const struct slot *slot = view_advice.slots; slot->column; slot++) {
			AUTO_FREE char *text = column_format(
				slot->column, column_read(slot->column, &table, *row));

			fprintf(buffer.stream, "%s|", text);
		}
	}
	ck_assert_uint_eq(table.rows.count, 1);
	ck_assert_uint_eq(builder->advice.advised.items->workload->processes.count, 2);
	ck_assert_uint_eq(builder->advice.unadvised.count, 1);
	ck_assert_int_eq(builder->advice.unadvised.items->reason, REASON_EXITED);
	assert_near(builder->advice.unadvised.items->process->kernel_ns, 5);
	assert_near(builder->advice.unadvised.items->process->reaped_ns, 7);
	ck_assert(snapshot->census.narrow);
	table_free(&table);
	snapshot_release(snapshot);
	return membuf_close(&buffer);
}

/* The pid is real, so that the annotator's own readings are of other policies than advice has. */
static void run_live(int fd, char *advice[INTERVALS])
{
	const struct plan plan = { .origin = { "ibs", .abilities = WITH_IBS, .own_pid = OWN_PID },
				   .events[MEASURE_MEMORY].name = "loads" };
	const struct topology *topology = &scene_close()->topology;
	struct recorder *recorder = recorder_new(false);
	struct live_run run = { model_new(topology, &plan.origin), recorder_observer(recorder),
				archive_new() };
	struct table_builder builder = { lookups_new(), NULL, annotator_record_policies,
					 annotator_new(recorder, NULL, true) };

	lookups_use_recording(builder.lookups, NULL, run.machine);
	recorder_set_file(recorder, fd);
	run.observer.describe(recorder, &plan, topology);
	for (int i = 0; i < INTERVALS; i++) {
		const struct interval_end end = { NS_PER_S };
		struct snapshot *snapshot;

		change_policies(&run, getpid(), i);
		load_remotely(&run, getpid());
		load_remotely(&run, OWN_PID);
		run_briefly(&run, getpid());
		take_inventory(&run, getpid());
		/* A round writes the notes that were posted since the last interval. */
		run.observer.flush(recorder);
		snapshot = model_close(run.model, &end);
		run.observer.end_interval(recorder, &end);
		run.observer.flush(recorder);
		advice[i] = spell_advice(&builder, snapshot_hold(snapshot));
		annotator_review(builder.annotator, snapshot);
		snapshot_release(snapshot);
	}
	ck_assert(annotator_free(builder.annotator, -1) && builder_free(&builder));
	ck_assert_int_eq(recorder_finish(recorder, END_WHOLE), 0);
	recorder_free(recorder);
	archive_free(run.machine);
	model_free(run.model);
}

TEST(a_replay_gives_the_advice_of_the_live_run)
{
	static const char *const wanted[INTERVALS] = { "|misplaced|", "|policy|", "|pinned|" };
	static const struct scope everyone;
	const int fd = memfd_create("recording", MFD_CLOEXEC);
	const struct replay_config config = { "recording",
					      &everyone,
					      NS_PER_S,
					      -1,
					      .take_note = archive_add,
					      .archive = archive_new() };
	struct table_builder builder = { lookups_new() };
	struct snapshot *snapshot, *next;
	char *live[INTERVALS];
	struct replay *replay;
	struct error error;

	scene_start(WITH_IBS);
	run_live(fd, live);
	lseek(fd, 0, SEEK_SET);
	lookups_use_recording(builder.lookups, NULL, config.archive);
	ck_assert_int_eq(replay_open(&replay, fd, &config, &error), 0);
	ck_assert_int_eq(replay_next(replay, false, &next, &error), 0);
	for (int i = 0; i < INTERVALS; i++) {
		AUTO_FREE char *replayed = NULL;

		/* As the program does, it reads an interval ahead. */
		snapshot = next;
		ck_assert_int_eq(replay_next(replay, false, &next, &error), 0);
		replayed = spell_advice(&builder, snapshot);
		ck_assert_str_eq(replayed, live[i]);
		assert_has(replayed, wanted[i]);
		assert_has(replayed, "threads out of scope");
		free(live[i]);
	}
	ck_assert_ptr_null(next);
	builder_free(&builder);
	replay_free(replay);
	archive_free(config.archive);
}
