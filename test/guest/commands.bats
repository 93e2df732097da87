#!/usr/bin/env bats
# Each kind of command that advice gives, run on the kernel. ../replay/advice.bats has the causes.
# shellcheck disable=SC2016 # jq has variables too.

load host

setup_file() {
	boot even -- 'cause ibs '{misplaced,first_touch,cpuset} 'cause timer policy' 'pages -H' \
		by_placement --all verdict_screen advice_screen
	boot units --systemd --nodes 3 -- 'slice none' 'cron none'
	boot wide --cpus-per-node 2 -- --all bound_redis
}

@test "migratepages brings the pages to the threads" {
	cured even ibs misplaced misplaced '^migratepages [0-9]+ 1 0$' 0 5
}

@test "taskset brings the threads to the pages" {
	cured even timer policy policy '^taskset -apc 1 ' 0 5
}

@test "numatop --migrate brings each part to its thread" {
	cured even ibs first_touch first-touch '^numatop --migrate -p ' 0 5
}

@test "a cpuset is widened, and its path stays text" {
	cured even ibs cpuset policy "^echo 0-1 >'/sys/fs/cgroup/it" 0 5
	[[ ! -e pwned ]]
}

@test "with no source, placement gives the cause and the command, and states no loss" {
	scene even by_placement
	expect none '.[0] | ([.source, .basis, .verdict] | is(["none", "placement", "findings"])),
		(.rows | map([.cause, .basis, .command, .lost_cores, .remote_pct, .predicted_remote_pct])
		 | is([["misplaced", "placement", "migratepages \($pid) 1 0", null, null, 0]]))' \
		--arg pid "$(start_of load.truth pid)"
	expect replayed '.[0].rows | is($live[0].rows)' --slurpfile live none
	lacks in_run numatop
	shows report.html '>A service is badly placed<'
	shows load.truth '^placement( 100){10}$'
	expect after '.[0] | [.verdict, .rows, .unadvised[].reason] | is(["healthy", [], "local"])'
}

# ../replay/bindings.bats has the other kinds of binding.
@test "a slice that binds is found, and its change outlasts a reload and a restart" {
	scene units 'slice none'
	expect before '.[0].rows[0].bound_by | split("; ")[0] | is("AllowedMemoryNodes= in /run/systemd/system/shop.slice")'
	expect kernel.truth 'map([.mems, .pct[0] > 90]) | is([["2", false], ["0,2", true], ["2", false], ["0,2", true]])'
}

@test "a job of cron is moved without cron, and its numactl is found" {
	scene units 'cron none'
	expect before '.[0].rows[0] | (.pids | sort | is($job)),
		(.bound_by | check(startswith("numactl -m 1 in the command of sh "); "the job"))' --slurpfile job job.pid
	expect kernel.truth 'map(.cpus) | is(["0 0", "1 1", "0 0", "1 1"])'
}

# The model samples time, and the cold rounds are the slower ones.
@test "a huge page is one row" {
	scene even 'pages -H'
	expect report 'pages_from($buffer)[:2] | (map([.offset, .size]) | sort
		| is([[24, 2097152], [26, 2097152]])), (total(.hotness_pct) | above(50))' \
		--arg buffer "$(start_of load.truth buffer)"
}

@test "Redis under a binding is diagnosed, and the fix outlasts a flush and a refill" {
	local file predicted
	needs_all_tests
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
	needs_all_tests
	scene even advice_screen
	shows hint '^FINDINGS: tool-placed.* is [0-9]+% remote: misplaced'
	shows advice '^WHY +Its threads run on node 0'
	shows load.truth '^placement( 0){10}$'
	shows load.truth '^placement(( [0-9]+)* 100){7}'
}

@test "the home window is healthy for a load beside its pages, and names it once it has left them" {
	needs_all_tests
	scene even verdict_screen
	shows placed '^HEALTHY: NUMA is not hurting these processes'
	shows away '^FINDINGS: tool-placed is [0-9]+% remote: misplaced, [0-9.]+ CPUs lost'
}
