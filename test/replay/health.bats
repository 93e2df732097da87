#!/usr/bin/env bats
# Findings about the machine, and what numatop cannot see. Each has a twin that is healthy.
# shellcheck disable=SC2016 # jq has variables too.

load replay

setup_file() {
	play two --devices --node-mib 256 -- 'swapping none' 'fitting ibs' turnover \
		'zone_reclaim ibs 48' 'zone_reclaim ibs -96' 'cache_fills timer' hidden \
		'needless_balancing none' 'ksm ibs'
	play three --devices --nodes 3 --node-mib 256 --ibs zen3 --realistic -- 'rereading ibs' \
		'queueing timer'
	play one --nodes 1 -- one_node
}

# first_is CAUSE LOAD|null EVIDENCE-REGEX: the first row of the file "before".
first_is() {
	local pid=null

	[[ $2 == null ]] || pid=$(start_of "$2.truth" pid)
	expect before '.[0] | (.verdict | is("findings")), (.rows[0] | ([.cause, .pid] | is([$cause, $pid])),
		(.evidence | check(test($evidence); $evidence)))' \
		--arg cause "$1" --argjson pid "$pid" --arg evidence "$3"
}

is_healthy() {
	expect "$1" '.[0] | [.verdict, .rows] | is(["healthy", []])'
}

# fell FILE: the kernel's own count of pages, from over 256 to under a twentieth of what it was.
fell() {
	expect "$1" '(.[0] | above(256)), (.[1] / .[0] | between(0; 0.05))'
}

# RUN turned it off, UNDO on, and KEEP off again at the next boot.
setting_was_changed() {
	ran command undo lasting
	expect setting.truth 'is([0, 1, 0])'
}

# was_on LOAD PLACE...: at each look. "home" is over 95% on node 0, and "away" is under a third.
was_on() {
	local places

	places=$(awk '$1 == "placement" {
		for (i = 2; i <= NF; i++) sum += $i
		print (sum > 950 ? "home" : sum < 333 ? "away" : "split"); sum = 0
	}' "$1.truth" | xargs)
	echo "$1 was: $places"
	[[ $places == "${*:2}" ]]
}

@test "a service that swaps beside an empty node is pressure, which a wider cpuset ends" {
	scene two 'swapping none'
	first_is pressure load 'short on node 0.*room for [0-9]+ MiB on node 1. Its cpuset'
	ran command undo lasting
	fell swapped.truth
	expect kept.truth '.[0] | between(0; 16)'
	expect after '.[0].rows | map(select(.cause == "pressure")) | is([])'
	shows mems.truth '^0$'
	shows load.truth 'checksum right'
}

@test "one that fits in its cpuset leaves the whole machine healthy" {
	scene two 'fitting ibs'
	is_healthy report
}

@test "a policy under which files are read again and again is pressure, until a restart" {
	scene three 'rereading ibs'
	first_is pressure reader 'on nodes 1-2. Its memory policy'
	ran lasting
	fell reread.truth
}

@test "the same reader is healthy where every node is full of clean cache" {
	scene two turnover
	expect reread.truth '.[0] | above(256)'
	is_healthy report
}

@test "zone reclaim is found and turned off" {
	scene two 'zone_reclaim ibs 48'
	first_is zone-reclaim null 'are free on node 1'
	fell reclaimed.truth
	setting_was_changed
}

@test "a finding about the machine is a row in every format of --check" {
	local format

	scene two 'zone_reclaim ibs 48'
	for format in text csv html; do
		"$NUMATOP" -i before.data --check --format $format >as.$format || (($? == 3))
		shows as.$format 'zone-reclaim'
		shows as.$format 'echo 0 (>|&[a-z#0-9]+;)/proc/sys/vm/zone_reclaim_mode'
	done
	shows as.text '^1\. zone-reclaim: the machine'
	"$NUMATOP" -i before.data --check --format prometheus >metrics || true
	shows metrics '^numatop_finding_lost_cores.*service="",cause="zone-reclaim"'
}

@test "zone reclaim that reclaims nothing is healthy" {
	scene two 'zone_reclaim ibs -96'
	expect reclaimed.truth 'is([0])'
	is_healthy before
}

@test "balancing over a load that was placed by hand is found and turned off" {
	scene two 'needless_balancing none'
	first_is balancing null 'already local'
	fell faults.truth
	is_healthy after
	setting_was_changed
}

@test "the smaller of two loads that queue goes to an idle node, with its pages" {
	scene three 'queueing timer'
	first_is queueing small '2 running threads are kept to 1 CPU of node 0'
	ran command undo lasting
	was_on small away home
	lacks moved.truth '\b0\b'
	lacks undone.truth '[12]'
	is_healthy after
	was_on restarted away
	lacks restarted.stat '\b0\b'
}

@test "KSM that merges across nodes is found, and each load gets its own pages back" {
	scene two 'ksm ibs'
	first_is ksm null 'merged 2[345] MiB.*on nodes 0-1'
	grep -h placement first.truth second.truth | xargs -L 1 >looks
	# While they were merged, both were in the same place.
	[[ $(sed -n 1p looks) == "$(sed -n 3p looks)" ]]
	[[ $(sed -n 2p looks) =~ ^placement( 100){10}$ && $(sed -n 4p looks) =~ ^placement( 0){10}$ ]]
	is_healthy after
	setting_was_changed
}

@test "page cache that fills a node is named, and the lasting setting gets past it" {
	scene two 'cache_fills timer'
	first_is misplaced load 'page cache fills node 0'
	ran command lasting
	was_on load away home
	was_on restarted home
	is_healthy after
}

@test "whoever cannot see a misplaced load gets no verdict, and is told why" {
	local file
	local -A remedies=([nobody]='as root' [nobody_none]='as root' [hidepid]='as root'
		[by_cgroup]='as root' [contained]=namespace [mapped]=namespace)

	scene two hidden
	expect root '.[0].rows | map(.cause) | is(["misplaced"])'
	for file in "${!remedies[@]}"; do
		expect "$file" '.[0] | (.verdict | is("unknown")),
			([.unadvised[] | select(.reason == "hidden").text] | check(any(test($text)); $text))' \
			--arg text "${remedies[$file]}"
	done
}

@test "a virtual machine with one node gets no verdict, and never says that nothing is remote" {
	local format

	scene one one_node
	expect report '.[0] | [.verdict, .unadvised[].reason] | is(["unknown", "host-unseen"])'
	for format in text html; do
		"$NUMATOP" -i report.data -b --format $format >as.$format
		shows as.$format "nodes cannot be seen from here"
		lacks as.$format 'nothing is remote'
	done
}
