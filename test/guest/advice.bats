#!/usr/bin/env bats
# The advice, pages and sharing views. Each cause is planted, diagnosed, and cured by its command.

load host

# sources_for SETUP: a cause is found the same way from any source, so most repeats are optional.
sources_for() {
	echo ibs
	if has_all_tests || [[ $1 == @(misplaced|first_touch) ]]; then
		echo timer
	fi
}

setup_file() {
	local source cause scenes=() slow_tier=()
	for cause in misplaced wandering first_touch shared full policy; do
		for source in $(sources_for $cause); do
			scenes+=("cause $source $cause")
		done
	done
	for source in $(sources_for slow_tier); do
		slow_tier+=("cause $source slow_tier")
	done
	boot even -- "${scenes[@]}" 'cause timer large' 'cause ibs cpuset' 'cause ibs kernel' \
		well_placed interleaved cached ranking advice_screen pages 'pages -H' \
		'sharing false' 'sharing padded' 'sharing true'
	# Node 2 has no memory, and node 3 no CPUs.
	boot uneven --nodes 3 --memoryless-node --cpuless-node -- "${slow_tier[@]}" \
		'cause ibs memoryless' slow_pages
	boot wide --cpus-per-node 2 -- bound_redis
	boot single --nodes 1 -- well_placed
}

# cured MACHINE SOURCE SETUP CAUSE COMMAND-REGEX LOW HIGH
# The prediction has to be from LOW to HIGH, as the load's layout implies, and then come true.
cured() {
	local predicted
	scene "$1" "cause $2 $3"
	# shellcheck disable=SC2016 # They are jq's variables.
	expect "$2" 'all_rows("advice") | (map(.cause) | is([$cause])),
		(.[0].command | check(test($command); $command)),
		(.[0].predicted_remote_pct | between($low; $high))' \
		--arg cause "$4" --arg command "$5" --argjson low "$6" --argjson high "$7"
	predicted=$(jq 'select(.view == "advice").rows[0].predicted_remote_pct' "$2")
	expect after "rows(\"tool-placed\")[0].remote_pct | near($predicted; 5)"
	shows load.truth 'checksum right'
}

cured_with_each() {
	local source
	for source in $(sources_for "$2"); do
		cured "$1" "$source" "${@:2}"
	done
}

no_advice() {
	expect "$1" '(rows("tool-placed")[0] | accesses | above(1000)), (all_rows("advice") | is([]))'
}

@test "misplaced pages are moved" {
	cured_with_each even misplaced misplaced '^migratepages [0-9]+ 1 0$' 0 5
}

@test "the threads are moved where the pages are many" {
	cured even timer large misplaced '^taskset -apc 1 [0-9]+$' 0 5
}

@test "wandering threads are pinned" {
	cured_with_each even wandering wandering '^taskset -apc 1 [0-9]+$' 0 5
}

@test "what one thread initialised goes to each user" {
	cured_with_each even first_touch first-touch '^numatop --migrate -p ' 0 5
}

@test "shared pages are interleaved, which spreads the load and keeps the share" {
	cured_with_each even shared shared '^numatop --migrate --interleave -p ' 45 55
	# Half is 64 MiB, and it may stop once no node serves over 60%.
	shows command.err 'moved (4[0-9]|5[0-9]|6[0-4])\.[0-9] MiB to node 1'
	expect after 'all_rows("advice") | is([])'
}

@test "pages are not sent to a node that is full, or has no memory" {
	cured_with_each even full node-full '^taskset -apc 1 ' 0 5
	cured uneven ibs memoryless node-full '^taskset -apc 0 ' 0 5
}

@test "hot pages on a node without CPUs are promoted" {
	cured_with_each uneven slow_tier slow-tier '^numatop --migrate -p ' 0 5
}

@test "threads go to the pages that a policy binds" {
	cured_with_each even policy policy '^taskset -apc 1 ' 0 5
}

@test "threads are not sent where their cpuset forbids, and its path stays text" {
	cured even ibs cpuset policy "^echo 0-1 >'/sys/fs/cgroup/it" 0 5
	[[ ! -e pwned ]]
}

@test "the kernel's accesses are told apart, and left in the prediction" {
	cured even ibs kernel kernel '--view functions$' 80 100
	expect ibs 'all_rows("advice")[0].evidence | check(test("node 1.*will not help"); "saying so")'
}

@test "a well-placed load, an interleaved one and a one-node machine get no advice" {
	local place
	for place in 'even well_placed' 'even interleaved' 'single well_placed'; do
		scene "${place% *}" "${place#* }"
		no_advice ibs
		no_advice timer
	done
}

@test "nor does a remote loop that lives in the cache" {
	scene even cached
	is_remote timer tool-placed
	no_advice timer
}

@test "a busy process comes before an idle one that is more remote" {
	scene even ranking
	expect report '(rows("idler")[0].remote_pct | above(85)),
		(all_rows("advice") | map(.comm) | is(["worker", "idler"]))'
}

@test "Redis under a binding is diagnosed, and the fix outlasts a flush and a refill" {
	local file predicted
	scene wide bound_redis
	is_remote ibs redis-server
	expect ibs 'all_rows("advice")[0].cause | is("policy")'
	predicted=$(jq 'select(.view == "advice").rows[0].predicted_remote_pct' ibs)
	for file in after refilled; do
		expect $file "rows(\"redis-server\")[0] | (.remote_pct | between(0; $predicted + 5)),
			(.remote_pct * (100 - (.kernel_pct // 0)) / 100 | between(0; 3))"
	done
}

@test "the screen hints, advises, and moves pages only once that is confirmed" {
	scene even advice_screen
	shows hint '^tool-placed \([0-9]+\) is [0-9]+% remote: misplaced'
	shows advice '^WHY +Its threads run on node 0'
	shows load.truth '^placement( 0){10}$'
	shows load.truth '^placement(( [0-9]+)* 100){7}'
}

# Adds to each row of the last interval its offset in the buffer, in MiB.
# shellcheck disable=SC2016 # They are jq's variables.
OFFSETS='def number: ltrimstr("0x") | explode | reduce .[] as $c (0; . * 16 + ($c % 32 + ($c / 64 | floor) * 25 - 16));
	def rows_with_offsets: .[-1].rows | map(.offset = ((.addr | number) - ($buffer | number)) / 1048576);'

@test "the hottest pages are those of the hot tenth, on the node that holds them" {
	scene even pages
	expect report "$OFFSETS"'rows_with_offsets[:100] | (length | is(100)),
		(map([.size, .node, .cpu_node, .tier]) | unique | is([[4096, 1, 0, "remote"]])),
		(map(select(.offset >= 24 and .offset < 28)) | length | above(97))' \
		--arg buffer "$(start_of load.truth buffer)"
}

# The model samples time, and the cold rounds are the slower ones.
@test "a huge page is one row" {
	scene even 'pages -H'
	expect report "$OFFSETS"'rows_with_offsets[:2] | (map([.offset, .size]) | sort
		| is([[24, 2097152], [26, 2097152]])), (total(.hotness_pct) | above(50))' \
		--arg buffer "$(start_of load.truth buffer)"
}

@test "pages on a node without CPUs are marked as slow" {
	scene uneven slow_pages
	# The load's other pages, and the kernel's, may be remote too.
	expect report "$OFFSETS"'rows_with_offsets | (map(select(.offset >= 0 and .offset < 0.25))
		| (length | above(55)), (map([.node, .tier]) | unique | is([[3, "slow"]]))),
		(map(select(.node != 3 and .tier != "remote")) | is([]))' \
		--arg buffer "$(start_of load.truth buffer)"
}

# shared_line PATTERN ROWS: each row is [kind, offset, node].
shared_line() {
	local source line
	line=$(grep -n -B 1 'lock incq' "$BATS_TEST_DIRNAME/../tools/placed.c" | grep __asm__)
	scene even "sharing $1"
	for source in ibs timer; do
		expect $source "all_rows(\"sharing\") | map(select(.samples > 10))
			| (map([.sharing, .offset, .cpu_node]) | sort | is($2)),
			(map(.tid) | unique | length | is(2)),
			(map([.addr, .function, .line, .writes == .samples]) | unique
			 | is([[\"$(start_of load.truth buffer)\", \"count_up\", ${line%%[:-]*}, true]]))"
	done
}

@test "a falsely shared line is found, with its offsets, threads and source line" {
	shared_line false '[["false", 0, 0], ["false", 8, 1]]'
}

@test "true sharing is told from false" {
	shared_line true '[["true", 0, 0], ["true", 0, 1]]'
}

@test "nothing is shared once the line is padded" {
	local source
	scene even 'sharing padded'
	for source in ibs timer; do
		expect $source '(rows("tool-placed")[0].samples | above(200)), (all_rows("sharing") | is([]))'
	done
}
