#!/usr/bin/env bats
# Nodes without memory or CPUs, CPUs that come and go, and PIDs that do.

load host

setup_file() {
	# Nodes 0 and 1 are whole, 2 has no memory, and 3 has no CPUs.
	boot uneven --nodes 3 --memoryless-node --cpuless-node -- 'placed 2 0 0' 'placed 0 3 100'
	boot even --cpus-per-node 2 -- narrow_scope reused_pid offline_cpu hotplug
}

@test "nodes without memory or CPUs are listed as they are" {
	scene uneven 'placed 2 0 0'
	expect ibs 'view("nodes")[0].rows | map([.node, .cpus, .mem_total > 0])
		| is([[0, "0", true], [1, "1", true], [2, "2", false], [3, "", true]])'
}

@test "every access from a node without memory is remote, and explained" {
	local source

	scene uneven 'placed 2 0 0'
	for source in ibs timer; do
		expect $source '(rows("mgen") | mean(.remote_pct) | near(100; 0.001)),
			noted("Node 2 has no memory")'
	done
}

@test "memory on a node without CPUs is remote, though the hardware calls it near" {
	scene uneven 'placed 0 3 100'
	is_remote ibs mgen
	is_remote timer mgen
	expect ibs '(rows("mgen") | mean(.remote_latency_cycles) | within(1000; 2)),
		([view("nodes")[].rows[] | select(.node == 3).served_pct // empty] | median | above(80))'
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
