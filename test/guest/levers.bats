#!/usr/bin/env bats
# Each thing that the actor changes besides pages, and its undo, by the kernel's account.

load host

setup_file() {
	boot units --systemd --nodes 3 -- masks cpuset_file setting taken_pid bystanders segment 'unit_nodes '{property,drop_in} \
		--all 'unit_nodes transient' bystander_advice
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

@test "a cpuset is not widened if that would remap a sibling's policy, and is if it would not" {
	scene units bystanders
	saw refused 1 bind:1
	shows refused 'kernel would change the memory policy of tool-placed'
	saw above 1-2 bind:1
}

@test "advice names such a sibling, live and from a recording, and widens only once it has gone" {
	local file
	needs_all_tests
	scene units bystander_advice
	for file in beside replayed; do
		shows $file 'the kernel would change the memory policy of tool-placed'
		lacks $file 'echo 0-1|numatop --apply'
	done
	shows alone 'echo 0-1 >'
	lacks alone 'the kernel would'
}

@test "a cpuset is not narrowed again under a sibling's policy or its pages" {
	scene units bystanders
	saw bound 0-1 bind:0
	shows bound.out 'kernel would change the memory policy of tool-placed'
	shows bound.status '^1$'
	saw resident 0-1 default
	shows resident.out 'kernel would move the pages of tool-placed'
	shows resident.status '^1$'
}

@test "a cgroup's change is in the scope of a restarted service, and another scope is told of it" {
	scene units bystanders
	shows outside.out 'nothing to take back in this scope'
	shows outside.out 'holds other changes'
	shows restarted.out '^Restored the memory nodes'
	lacks restarted.out 'other changes'
	saw restarted 1
}

@test "shared memory goes back through whoever has its pages, and the rest is owned up to" {
	scene units segment
	saw before N1=6144
	saw moved N0=6144
	shows dry.out 'would return 16\.0 MiB to node 1; left 8\.0 MiB that no living process'
	shows part.out 'returned 16\.0 MiB to node 1; left 8\.0 MiB that no living process'
	shows part.status '^1$'
	saw peer N1=2048
	saw parent N1=2048
	saw touched N0=2048 N1=2048
	saw rest N1=4096
	shows rest.status '^0$'
	shows again.out 'nothing to take back'
}
