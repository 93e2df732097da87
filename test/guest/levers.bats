#!/usr/bin/env bats
# Each thing that the actor changes besides pages, and its undo, by the kernel's account.

load host

setup_file() {
	boot units --systemd --nodes 3 -- masks cpuset_file setting taken_pid 'unit_nodes '{property,drop_in} \
		--all 'unit_nodes transient'
}

# saw STAGE VALUE...
saw() {
	cat seen
	[[ $(grep "^$1 " seen | xargs) == "$*" ]]
}

was_left() {
	cat foreign.out foreign.err >foreign.said
	shows foreign.said "Left $1.*someone else has changed"
}

@test "a mask comes back for each thread, for those born since, and so that it grows with its cpuset" {
	scene units masks
	saw pinned 0 0 0 0
	saw dry 0 0 0 0
	shows dry.out '^Would restore the affinity of process '
	saw undone 0-1 1 0-1 0-1
	shows undo.status '^0$'
	saw grown 0-2 1 0-2 0-2
}

@test "one thread is pinned and released alone" {
	scene units masks
	saw thread 0-2 2 0-2 0-2
	saw thread_undone 0-2 1 0-2 0-2
}

@test "a mask that someone else has set since stays, and the others come back" {
	scene units masks
	saw foreign 0-2 2 0-2 0-2
	was_left 'the affinity of process [0-9]+ as it is for 1 thread'
}

@test "a cpuset whose name is not UTF-8 is widened, and narrowed only once its pages are back" {
	scene units cpuset_file
	saw moved 100 0-2
	saw undone 0 1-2
	saw homes N2=2048
	saw taken_back 0 1-2
	expect back '.[0] | (.trouble | is("")), (.returned | above(8 * 1048576 - 1))'
	saw foreign 0 0,2
	was_left 'the memory nodes of the cpuset /sys/fs/cgroup/caf\\x[eE]9 100% at 0,2'
}

@test "a unit's nodes outlast a daemon-reload, and their undo leaves no file behind" {
	local kind kinds=(property drop_in)

	! has_all_tests || kinds+=(transient)
	for kind in "${kinds[@]}"; do
		scene units "unit_nodes $kind"
		saw widened 0-1 1
		saw undone 1 0
		saw stale no
	done
}

@test "a property that someone else has set since stays" {
	scene units 'unit_nodes property'
	saw foreign 1-2 1
	was_left 'the memory nodes of property.service at 1-2'
}

@test "a setting comes back unless someone else has changed it, and only root may act" {
	scene units setting
	saw set 0
	saw undone 1
	saw foreign 3
	was_left '/proc/sys/vm/zone_reclaim_mode at 3'
	saw chain 3 60
	expect back '.[0] | [.changed, .trouble] | is([1, ""])'
	shows refused.err 'Nothing was changed.*takes root'
	shows refused.status '^1$'
}

@test "a later process with the pid is touched neither by the step nor by its undo" {
	scene units taken_pid
	expect step '.[0] | [.changed, .gone] | is([0, 1])'
	saw stranger 0 0-2
	saw mask 1
	expect twin '.[0] | [.changed, .gone] | is([1, 0])'
	saw judged 100 0-2
	saw heir 0
}
