#include "common/history/packing.h"
#include "test/unit/unit.h"

static const double reals[] = { 0, 1, 0.1, 2.086, -3, 99999.5, 1e5, 1e17, 3e40, INFINITY };

TEST_EACH(a_number_survives_packing, reals)
{
	AUTO_FREE struct codec packed = { 0 };
	double pair[2] = { reals[_i], NAN }, got[2];
	struct codec codec;

	codec_reals(&packed, pair, 2);
	codec_seal(&packed);
	codec = codec_unpack(packed.bytes.items, packed.bytes.count, NULL);
	codec_reals(&codec, got, 2);
	ck_assert(!codec.damaged && got[0] == pair[0] && isnan(got[1]));
	codec_real(&codec, got);
	ck_assert(codec.damaged);
	for (size_t bit = 0; bit < 8 * packed.bytes.count; bit++) {
		packed.bytes.items[bit / 8] ^= (uint8_t)(1 << bit % 8);
		ck_assert(codec_unpack(packed.bytes.items, packed.bytes.count, NULL).damaged);
		packed.bytes.items[bit / 8] ^= (uint8_t)(1 << bit % 8);
	}
}

/* A checksum is no defence against someone who writes the blob. */
TEST(a_forged_blob_gives_no_index_out_of_range)
{
	size_t sound = 0;

	for (uint64_t seed = 0; seed < 2000; seed++) {
		AUTO_FREE struct codec forged = { 0 };
		struct snapshot *snapshot = xcalloc(1, sizeof(*snapshot));
		struct past_result result = { (enum result_kind)(seed % RESULT_KINDS) };
		struct cell cell = { .key.mem_node = CELL_NO_NODE };
		struct codec start, codec;
		size_t count = 0;

		/* Mostly zeros, which are valid anywhere, so that it gets far. */
		for (uint64_t at = 0; at < seed % 300; at++) {
			const uint64_t hash = HASH_WORDS(0, seed, at);

			vec_add(&forged.bytes,
				hash % (2 + seed % 40) ? 0 : (uint8_t)(hash >> 56 >> seed % 8));
		}
		codec_seal(&forged);
		snapshot->references = 1;
		codec = start =
			codec_unpack(forged.bytes.items, forged.bytes.count, &snapshot->text);
		pack_machine(&codec, snapshot, &count);
		sound += !codec.damaged;
		ck_assert(codec.next <= codec.end &&
			  snapshot->machine.pool_count <= MOST_HUGE_POOLS);
		codec = start;
		pack_result(&codec, &result);
		ck_assert(codec.next <= codec.end && result.advice.pid_count < 300 &&
			  result.basis <= BASIS_PLACEMENT);
		codec = start;
		pack_cell(&codec, &cell, 2);
		ck_assert(cell.key.place < 2 || cell.key.place == CELL_NO_NODE);
		ck_assert(cell.key.mem_node < 2 || cell.key.mem_node == CELL_NO_NODE);
		ck_assert(cell.key.measure < MEASURE_COUNT && cell.key.level < LEVEL_COUNT);
		snapshot_release(snapshot);
	}
	ck_assert(sound > 100 && sound < 1900);
}
