/* libFuzzer: any bytes as a perf.data, through the reader, the model and every view. */
#include "common/perfdata/replay.h"
#include "common/export/print.h"
#include "common/lookup/archive.h"
#include "common/table/builder.h"
#include "common/util/clock.h"
#include "common/views/views.h"
#include "test/fuzz/fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

#define MOST_SNAPSHOTS 3
/* A matrix of a thousand nodes is a million rows: slow, and no fault. */
#define MOST_NODES 64

static void show(struct snapshot *snapshot)
{
	struct table_builder builder = { 0 };
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);

	print_text_heading(out, snapshot);
	for (const struct view *const *view = view_list();
	     *view && snapshot->topology.nodes.count <= MOST_NODES; view++) {
		struct table table;

		builder_build(&builder, &table, snapshot, &(struct query){ .view = *view });
		table.rows.count = MIN(table.rows.count, 4);
		print_json(out, &table);
		print_dump(out, &table);
		table_free(&table);
	}
	builder_free(&builder);
	free(membuf_close(&buffer));
	snapshot_release(snapshot);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct scope scope = { 0 };
	struct archive *archive = archive_new();
	const struct replay_config config = { "input",
					      &scope,
					      size % 16 ? NS_PER_S : 0,
					      -1,
					      .depth = size % 5 ? DEPTH_TOUCHES : DEPTH_SUMS,
					      .take_note = archive_add,
					      .archive = archive };
	const int fd = memfd_create("input", 0);
	struct replay *replay = NULL;
	struct snapshot *snapshot;
	struct error error;

	if (pwrite(fd, data, size, 0) != (ssize_t)size)
		abort();
	replay_open(&replay, fd, &config, &error);
	for (int i = 0; replay && i < MOST_SNAPSHOTS &&
			replay_next(replay, i % 2, &snapshot, &error) == 0 && snapshot;
	     i++)
		show(snapshot);
	replay_free(replay);
	archive_free(archive);
	return 0;
}
