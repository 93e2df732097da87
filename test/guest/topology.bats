#!/usr/bin/env bats
# CPUs that come and go, PIDs that do, and the scope of a cgroup.

load host

setup_file() {
	boot even --cpus-per-node 2 -- narrow_scope reused_pid offline_cpu hotplug cgroups
}

@test "CPUs that the watched process cannot run on are left unsampled" {
	scene even narrow_scope
	expect report '(map([.cpus_sampled, .cpus_online]) | unique | is([[1, 4]])),
		([view("processes")[].rows[].comm] | unique | is(["inside"])),
		([view("nodes")[].rows[] | select(.node == 1) | [.samples, .rma]] | unique
		 | is([[0, null]]))'
}

@test "an offline CPU is left out, and the others are sampled" {
	scene even offline_cpu
	expect report '(map([.cpus_sampled, .cpus_online]) | unique | is([[3, 3]])),
		(view("nodes")[0].rows | map(.cpus) | is(["0", "2-3"]))'
	is_remote report mgen
}

@test "a CPU that goes offline and comes back is sampled again" {
	scene even hotplug
	expect offline.json '.[-1] | [.cpus_sampled, .cpus_online] | is([3, 3])'
	expect returned.json '.[-1] | [.cpus_sampled, .cpus_online] | is([4, 4])'
	is_remote returned.json returned
}

@test "a CPU that was offline between two looks is sampled again" {
	scene even hotplug
	expect blinked.json '.[-1] | [.cpus_sampled, .cpus_online] | is([4, 4])'
	is_remote blinked.json blinked
}

@test "a reused PID gets a row of its own, and inherits no figures" {
	scene even reused_pid
	# Until its exec a child is a copy of perl, which has a row if it was sampled.
	expect report '(rows("first") + rows("second") | map(.pid) | is([4194303, 4194303])),
		([view("processes")[].rows[] | select(.pid == 4194303).comm] - ["perl"] | sort
		 | is(["first", "second"])),
		(rows("first") | mean(.remote_pct) | above(75)),
		(rows("second") | mean(.remote_pct) | between(0; 25))'
}

@test "the highest PID keeps the columns aligned" {
	scene even reused_pid
	shows dump '^ +4194303 +first '
	shows dump '^ +4194303 +second '
	[[ $(awk '/^ *(PID|[0-9]+) / { print length }' dump | sort -u | wc -l) == 1 ]]
}

@test "a cgroup's scope is its processes and those below it" {
	scene even cgroups
	expect before '[view("processes")[].rows[].comm] | unique | is(["inner"])'
	is_remote before inner
}

@test "a process that moves into the cgroup is watched from then on" {
	scene even cgroups
	expect after '[view("processes")[].rows[].comm] | unique | is(["inner", "late"])'
	is_remote after late
}

@test "grouping by cgroup sums each one's processes" {
	scene even cgroups
	expect groups 'all_rows("groups") | group_by(.group)
		| (map([.[0].group, (map(.processes) | max)])
		   | is([["/office", 1], ["/shop/till", 2]])),
		  (.[0] | mean(.remote_pct) | between(0; 20)),
		  (.[1] | mean(.remote_pct) | above(80))'
}
