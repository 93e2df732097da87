#!/usr/bin/env bats
# Figures and advice where samples are as few as on silicon, and where tasks and mappings are brief.
# shellcheck disable=SC2016 # jq has variables too.

load replay

# With fewer, chance alone would often put a tenth of them outside the margin.
SEEDS=100
# Each has a setup in advice.bash.
CAUSES=(first_touch:first-touch policy:policy)
if has_all_tests; then
	CAUSES+=(wandering:wandering shared:shared full:node-full)
fi

setup_file() {
	play realistic --ibs zen3 --realistic -- thin thin_share thin_local 'thin_cause '{first_touch,policy} \
		--all thin_screen 'thin_cause '{wandering,shared,full}
	play scant --ibs zen3 --memory-ppm 100 -- thin_ticks
	play no-counters --ibs zen3 --realistic --no-core-pmu -- thin_ticks
	play filtered --ibs zen4 --realistic -- first_interval brief_children \
		--all 'fleeting children 20' 'fleeting buffers 10'
	# The model has no cache for a heap, so its counters would contradict the timer.
	play timer --realistic --no-core-pmu -- hot_remote --all hot_remote_screen
	play seeded --ibs zen4 --realistic -- --all "seeded $SEEDS"
	play old --kernel 6.1 --ibs off -- --all marked
}

# When each line of the view ended, in seconds from the start.
ELAPSED='def elapsed($name): [foreach view($name)[] as $line (0; . + $line.interval_s; $line + { at: . })];'

@test "a remote thread is named within 4 s, and explained within 20 s" {
	scene realistic thin
	expect report "$ELAPSED"'
		(elapsed("processes") | map(select(.rows[] | .comm == "tool-placed" and .fills_remote_pct > 90))
		 | .[0].at | between(0; 4)),
		(elapsed("advice") | map(select(.rows[0].cause == "misplaced")) | .[0].at | between(0; 20)),
		(view("processes")[-1].samples | .memory / .total | above(0.5)),
		(rows("tool-placed") | total(accesses) / total(.samples) | between(0.002; 0.008))'
}

@test "the screen shows the counters' share, marked, until the samples explain it" {
	needs_all_tests
	scene realistic thin_screen
}

@test "the share of few samples is within its margin, and that of the fills within 3 points" {
	scene realistic thin_share
	expect report '.[1].rows[0] | (.remote_margin_pct | between(3; 15)), near_by_margin($truth; 2),
		(.fills_remote_pct | near($truth; 3))' \
		--argjson truth "$(true_share mgen.truth)"
}

@test "each cause is found from few samples, and its command does what was predicted" {
	local cause predicted
	for cause in "${CAUSES[@]}"; do
		scene realistic "thin_cause ${cause%:*}"
		expect report 'all_rows("advice")[0].cause | is($cause)' --arg cause "${cause#*:}"
		was_obeyed report
		predicted=$(jq -n 'first(inputs.rows[].predicted_remote_pct)' report)
		expect after "rows(\"tool-placed\")[0].fills_remote_pct | near($predicted; 10)"
		shows load.truth 'checksum right'
	done
}

@test "local work gets no burst, and no advice" {
	scene realistic thin_local
	expect report '(view("processes")[1:] | total(.samples.total) / total(.interval_s) | between(50; 700)),
		(all_rows("advice") | is([]))'
}

@test "where even a burst is too thin, ticks supply the addresses" {
	scene scant thin_ticks
	expect report '(view("advice")[-1].rows[0] | (.cause | is("misplaced")),
		(.evidence | check(test("ticks"); "about ticks"))), noted("use a timer")'
}

@test "with no counters, ticks nominate the CPU for a burst" {
	scene no-counters thin_ticks
	expect report '(view("advice")[-1].rows[0].cause | is("misplaced")),
		(view("processes")[-1] | .samples.total / .interval_s | between(1500; 3500))'
}

@test "the first interval is as good as the second" {
	scene filtered first_interval
	expect report 'map(.rows[0])
		| (.[] | (.remote_margin_pct | between(0; 15)), near_by_margin(25; 2)),
		  (.[0].remote_margin_pct / .[1].remote_margin_pct | between(0.5; 1.4))'
}

# Of the second interval, since it takes a few rounds to learn that look-ups have to come sooner.
# The truth is that interval's too: one turn more or less moves its share by several points.
FLEETING='def own: .lines[1].rows[] | select(.group == "tool-fleeting");
	def ended: .lines[1].time | (.[:19] + "Z" | fromdate) + ("0" + .[19:-1] | tonumber);
	def turns: ended as $to | ($to - .lines[1].interval_s) as $from | .turns
		| map(.from = ([.start, $from] | max) | .to = ([.end, $to] | min) | select(.from < .to));
	def share_by(weight): turns | map(.weight = weight) | 100 * total(.node * .weight) / total(.weight);'

@test "a service whose remote half is done by children of 35 ms reads half remote, at the default rate" {
	scene filtered brief_children
	expect report '.[0].rows[] | select(.group == "tool-fleeting")
		| (.remote_pct | near(50; 10)), (.remote_low_pct | between(25; 50)), (.remote_high_pct | between(50; 75))'
}

# All that is unseen is remote here, so the truth lies near the edge of the margin. It is taken from
# perf's ticks, since under emulation the children's loads can be several percent faster.
@test "brief children and mappings are mostly placed, and the margin covers the rest" {
	local kind
	needs_all_tests
	for kind in 'children 20' 'buffers 10'; do
		scene filtered "fleeting $kind"
		expect report "$FLEETING"'.[0]
			| share_by(. as $turn | $ticks | map(select(. >= $turn.from and . < $turn.to)) | length) as $truth
			| ($truth | near(50; 8)),
			  (own | near_by_margin($truth; 1.25), (.remote_pct | near($truth; 25)), (.unplaced | above(0)))' \
			--slurpfile ticks ticks
	done
}

@test "the truth is inside the margin in nine of ten seeded runs" {
	needs_all_tests
	scene seeded "seeded $SEEDS"
	expect report "$FLEETING"'map(share_by(.loads * (.to - .from) / (.end - .start)) as $truth
			| own | .error = ((.remote_pct // 1000) - $truth | fabs))
		| (length | is($seeds)),
		  (map(select(.error <= .remote_margin_pct)) | length | between(0.9 * $seeds; $seeds)),
		  (map(.remote_margin_pct) | median | between(0; 20))' --argjson seeds "$SEEDS"
}

@test "a hot remote table beside local work in memory raises no colour, hint or advice" {
	scene timer hot_remote
	expect report '(all_rows("advice") | is([])), (rows("tool-fleeting")[1:][]
		| (.remote_pct | near(50; 12)), (.stall_pct | near(50; 12)), (.remote_stall_pct | between(0; 3)))'
	has_all_tests || return 0
	scene timer hot_remote_screen
	shows shown 'STALL%'
	lacks shown.ansi $'FINDINGS:|\e\\[3[13]m.*tool-fleeting|tool-fleeting.*\e\\[3[13]m'
}

@test "pages that NUMA balancing has marked are resident and placed" {
	needs_all_tests
	scene old marked
	expect report 'all_rows("areas") | map(select(.size >= 134217728))
		| (map(.resident) | min | above(133000000)), (total(.unplaced) / total(.samples) | between(0; 0.01))'
}
