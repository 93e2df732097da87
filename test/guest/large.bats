#!/usr/bin/env bats
# Mappings of gigabytes. The guest takes 8 GiB of the host's memory.
# shellcheck disable=SC2016 # jq has variables too.

load host

MIB=$((1 << 20))
GIB=$((1 << 30))

setup() {
	needs_all_tests
}

setup_file() {
	# Without ERMS the kernel clears pages by the word, which is far faster under QEMU.
	boot large --node-mib 4608 --cpu EPYC-Milan,model=17,erms=off,fsrm=off \
		--append 'hugepagesz=1G hugepages=1:1 hugepagesz=2M hugepages=0:64' -- --all hugetlb split
}

# area_is FILE START [SIZE, RESIDENT, PERCENT ON NODE 0, ON NODE 1]
area_is() {
	expect "$1" 'area($start) | map([.size, .resident, .page_nodes["0"], .page_nodes["1"]])
		| unique | is([$truth])' --arg start "$2" --argjson truth "$3"
}

@test "pages of 2 MiB and of 1 GiB are each counted at their own size" {
	local file huge gigantic

	scene large hugetlb
	huge=$(start_of hugetlb.truth huge)
	gigantic=$(start_of hugetlb.truth gigantic)
	for file in report timer; do
		area_is $file "$huge" "[$((128 * MIB)), $((64 * MIB)), 100, 0]"
		area_is $file "$gigantic" "[$((2 * GIB)), $GIB, 0, 100]"
		expect $file '[area($huge), area($gigantic)] | map(mean(.remote_pct) | round)
			| is([0, 100])' --arg huge "$huge" --arg gigantic "$gigantic"
	done
}

@test "a 6 GiB mapping has half of its pages and accesses on each node" {
	local start

	scene large split
	start=$(start_of split.truth split)
	area_is report "$start" "[$((6 * GIB)), $((6 * GIB)), 50, 50]"
	expect report 'area($start) | (mean(.access_nodes["1"]) | near(50; 15)),
		(map(.heat | to_entries[] | select(.value > 0).key) | unique | is([2, 13]))' \
		--arg start "$start"
}

@test "the runs of a 6 GiB mapping are right past 4 GiB" {
	local start half row

	scene large split
	start=$(start_of split.truth split)
	for half in 0 1; do
		row=^$(on_screen $((start + half * 3 * GIB)))
		figure runs "$row" SIZE 'is("3G")'
		figure runs "$row" NODE "is($half)"
		figure runs "$row" REMOTE% "is($((100 * half)))"
		figure runs "$row" ACCESS% 'near(50; 17)'
	done
}

@test "keys answer while a look-up is blocked" {
	scene large split
	shows asking '^Asking where its pages are'
	shows help 'The node that the pages are on'
	figure nodes '^ +0 +0 ' REMOTE% 'near(50; 17)'
	shows still_asking '^Asking where its pages are'
}

@test "the target goes on mapping memory while its pages are walked" {
	scene large split
	# Its page faults from the first to the last look that was well inside the walk.
	expect progress '.[0][0] as $first | (.[-1][0] - $first) as $length
		| map(select((.[0] - $first) / $length | . > 0.1 and . < 0.9)[1])
		| max - min | above(5)'
}
