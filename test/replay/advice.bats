#!/usr/bin/env bats
# The advice, pages and sharing views. Each cause is planted, diagnosed, and cured by its command.
# shellcheck disable=SC2016 # jq has variables too.

load replay

# sources_for SETUP: a cause is found the same way from any source, so most repeats are optional.
sources_for() {
	echo ibs
	if has_all_tests || [[ $1 == @(misplaced|first_touch) ]]; then
		echo timer
	fi
}

setup_file() {
	play even -- 'cause ibs '{misplaced,wandering,first_touch,shared,full,policy,cpuset,kernel} \
		'cause timer '{misplaced,first_touch,large} well_placed ranking pages \
		'sharing '{false,padded,true} --all 'cause timer '{wandering,shared,full,policy}
	# Node 2 has no memory, and node 3 no CPUs.
	play uneven --nodes 3 --memoryless-node --cpuless-node -- 'cause ibs '{slow_tier,memoryless} \
		slow_pages --all 'cause timer slow_tier'
	# The model has no cache for a heap, so its counters would contradict the timer.
	play no-counters --no-core-pmu -- cached
	play single --nodes 1 -- well_placed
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
	live shows command.err 'moved (4[0-9]|5[0-9]|6[0-4])\.[0-9] MiB to node 1'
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
	live test ! -e pwned
}

@test "the kernel's accesses are told apart, and left in the prediction" {
	cured even ibs kernel kernel '--view functions$' 80 100
	expect ibs 'all_rows("advice")[0].evidence | check(test("node 1.*will not help"); "saying so")'
}

@test "a well-placed load and a one-node machine get no advice" {
	local place
	for place in 'even well_placed' 'single well_placed'; do
		scene "${place% *}" "${place#* }"
		no_advice ibs
		no_advice timer
	done
}

@test "nor does a remote loop that lives in the cache" {
	scene no-counters cached
	is_remote timer tool-placed
	no_advice timer
}

@test "a busy process comes before an idle one that is more remote" {
	scene even ranking
	expect report '(rows("idler")[0].remote_pct | above(85)),
		(all_rows("advice") | map(.comm) | is(["worker", "idler"]))'
}

@test "the hottest pages are those of the hot tenth, on the node that holds them" {
	scene even pages
	expect report 'pages_from($buffer)[:100] | (length | is(100)),
		(map([.size, .node, .cpu_node, .tier]) | unique | is([[4096, 1, 0, "remote"]])),
		(map(select(.offset >= 24 and .offset < 28)) | length | above(97))' \
		--arg buffer "$(start_of load.truth buffer)"
}

@test "pages on a node without CPUs are marked as slow" {
	scene uneven slow_pages
	# The load's other pages, and the kernel's, may be remote too.
	expect report 'pages_from($buffer) | (map(select(.offset >= 0 and .offset < 0.25))
		| (length | above(55)), (map([.node, .tier]) | unique | is([[3, "slow"]]))),
		(map(select(.node != 3 and .tier != "remote")) | is([]))' \
		--arg buffer "$(start_of load.truth buffer)"
}

# shared_line PATTERN ROWS: each row is [kind, offset, node].
shared_line() {
	local source
	scene even "sharing $1"
	for source in ibs timer; do
		expect $source "all_rows(\"sharing\") | map(select(.samples > 10))
			| (map([.sharing, .offset, .cpu_node]) | sort | is($2)),
			(map(.tid) | unique | length | is(2)),
			(map([.addr, .function, .line, .writes == .samples]) | unique
			 | is([[\"$(start_of load.truth buffer)\", \"count_up\", $(line_of count_up), true]]))"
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
