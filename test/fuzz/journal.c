/* libFuzzer: any bytes as what the preloaded library wrote, through the reader, model and views. */
#include "common/collect/journal.h"
#include "common/model/model.h"
#include "common/table/table.h"
#include "common/util/clock.h"
#include "common/views/views.h"
#include "test/fuzz/fuzz.h"

/* Each report is followed by a sample at its address. */
static void fold(struct model *model, const struct sequence *events)
{
	vec_each(each, &events->events) {
		const struct event *event = *each;

		model_take(model, &(struct event){ event->time, EVENT_MAP, event->pid, event->pid,
						   .mapping = { 1, GUEST_ADDRESS, .name = "",
								.executable = true } });
		model_take(model, event);
		model_take(model,
			   &(struct event){ event->time, EVENT_SAMPLE, event->pid, event->pid,
					    .sample = { 1, 1, event->object.address + 1,
							.op = OP_LOAD, .level = LEVEL_DRAM } });
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct journal journal;
	struct journal_reader reader = { &journal };
	struct model *model =
		model_new(&(struct topology){ 0 }, &(struct origin){ .abilities = CAN_SAMPLE });
	const size_t count = howmany(size, sizeof(struct journal_entry));
	struct sequence events = { 0 };
	struct snapshot *snapshot;
	struct table table;

	memcpy(journal.entries, data, size);
	memcpy(journal.words, data, size);
	/* Chance alone would seldom get an entry past the first checks. */
	for (size_t i = 0; size % 4 && i < count; i++) {
		journal.entries[i].sequence = i + 1;
		journal.entries[i].report.kind %= JOURNAL_GOODBYE + 2;
		journal.entries[i].report.pid %= 3;
		journal.entries[i].report.first_word %= count;
	}
	journal.head = size % 64 ? count : journal.entries[0].report.time;
	journal.word_head = count;
	model_set_depth(model, DEPTH_OBJECTS);
	for (uint64_t second = 1; second <= 2; second++) {
		events.events.count = 0;
		journal_collect(&reader, second * NS_PER_S - NS_PER_MS, second * NS_PER_S, &events);
		fold(model, &events);
	}
	snapshot = model_close(model, &(struct interval_end){ NS_PER_S });
	table_build(&table, snapshot, &(struct query){ .view = &view_objects, .what_if = 2 }, NULL);
	table_free(&table);
	snapshot_release(snapshot);
	model_free(model);
	vec_free(&events.events);
	eventbuf_free(&reader.events);
	memset(journal.entries, 0, count * sizeof(struct journal_entry));
	memset(journal.words, 0, size);
	return 0;
}
