#!/usr/bin/env bats
# What needs no samples: placement, devices, the nodes' state, and services.
# shellcheck disable=SC2016 # Code for jq is in single quotes.

load host

MIB=1048576

setup_file() {
	! has_all_tests || make_cluster
	boot three --nodes 3 --node-mib 512 --devices -- \
		kinds families policies devices kernel_activity named_cgroups --all postgres
	boot systemd --systemd -- units shipped_unit
}

# row NAME: a filter for that load's row of the placement view.
row() {
	echo "(all_rows(\"placement\")[] | select(.pid == $(start_of "$1.truth" pid)))"
}

@test "placement is within 2% of numastat on each node, for each kind of memory" {
	local name node total

	scene three kinds
	for name in private shared file huge large; do
		read -ra total < <(grep '^Total' $name.numastat)
		for node in 0 1 2; do
			# numastat gives hundredths of a MiB. An estimate is held to 2% of the whole.
			expect report "$(row $name).resident_by_node[\"$node\"] / $MIB
				| near(${total[node + 1]}; 0.01 + 0.02 * $([[ $name == large ]] && echo "${total[4]}" || echo "${total[node + 1]}"))"
		done
		expect report "$(row $name).resident / $MIB | within(${total[4]}; 2)"
	done
}

@test "each kind is where the load put it, and only an estimate is marked" {
	scene three kinds
	expect report "($(row private).private_by_node[\"1\"] / $MIB | within(36; 2)),
		($(row shared).shared_by_node | map(. / $MIB) | is([0, 30, 10])),
		($(row huge).huge_by_node | map(. / $MIB) | is([0, 12, 36])),
		($(row file).file_by_node[\"2\"] / $MIB | between(30; 32)),
		($(row large) | (.shared_by_node[\"2\"] / $MIB | within(60; 2)), (.estimated | includes(\"resident\"))),
		([$(row private), $(row shared), $(row file), $(row huge) | .estimated] | unique | is([null]))"
}

# RSS also has the libraries, 2.6 MiB that may be cached on any node. numastat says on which.
@test "an idle process whose memory is on other nodes is shown so" {
	local name total

	scene three kinds
	for name in private:74 huge:97; do
		read -ra total < <(grep '^Total' "${name%:*}.numastat")
		expect report "$(row "${name%:*}") | (.runs_on | is(\"0\")),
			(.resident_remote_pct | near(100 - 100 * ${total[1]} / ${total[4]}; 0.2), near(${name#*:}; 3))"
	done
	shows screen "^ *$(start_of huge.truth pid) .* 11[12]2222222 0 +(9[4-9]|100)\."
	figure detail '^ +2 +0 ' SHARED 'ltrimstr("~") | rtrimstr("M") | tonumber | within(60; 2)'
}

@test "a node's memory is as its meminfo has it, and its largest resident is named" {
	local node

	scene three kinds
	for node in 0 1 2; do
		expect report "all_rows(\"nodes\")[$node] | .page_cache / 1024
			| near($(awk -v node=$node '$2 == node && $3 == "FilePages:" { print $4 }' meminfo); 2048)"
		expect report "all_rows(\"nodes\")[$node] | .anonymous / 1024
			| near($(awk -v node=$node '$2 == node && $3 == "AnonPages:" { print $4 }' meminfo); 2048)"
	done
	expect report "all_rows(\"nodes\") | (map([.hugepages_total, .hugepages_free] | map(. / $MIB))
		| is([[0, 0], [16, 4], [48, 12]])), (.[1].largest | startswith(\"tool-resident($(start_of large.truth pid)) ~1\") | is(true))"
	shows node 'POOLS +2M: 6 of 24 free'
	shows node 'MEM total: +[45][0-9]{2}(\.[0-9])?M'
}

# Each of four children has its own copy of a quarter of the parent's pages.
@test "in a group, the pages from before a fork and the copies of them count on their own nodes" {
	scene three families
	expect small '.[0].rows[0] | (.processes | is(5)), (.private_by_node["1", "2"] / 1048576 | within(40; 5))'
	expect large '.[0].rows[0] | (.processes | is(5)), (.private_by_node["1", "2"] / 1048576 | within(260; 5))'
	expect pooled '.[0].rows[0] | [.processes, .resident_huge / 1048576] | is([5, 12])'
}

# as_list FILE KEY: the ids that numactl --show gives, as a list with ranges. For a local policy it
# leaves out a line break.
as_list() {
	sed -n "s/^\(.* \)\?$2: //p" "$1" | awk '{ print (NF > 1 ? $1 "-" $NF : $1) }'
}

@test "policies and affinities agree with numactl --show inside each process" {
	local i policy

	scene three policies
	for i in 0 1 2 3 4; do
		case $(sed -n 's/^policy: //p' $i.show) in
		default) policy=default ;;
		bind) policy=bind:$(as_list $i.show membind) ;;
		interleave) policy=interleave:$(as_list $i.show interleavemask) ;;
		preferred) policy=prefer:$(as_list $i.show 'preferred node') ;;
		local) policy=local ;;
		esac
		expect report "$(row $i) | [.policy, .cpus_allowed] | is([\"$policy\", \"$(as_list $i.show physcpubind)\"])"
	done
	expect report 'all_rows("placement") | map(.policy) | unique | length | is(5)'
}

@test "a thread has its own node, affinity and policy, and a cpuset is shown" {
	scene three policies
	expect report "(all_rows(\"threads\") | map(select(.pid == $(start_of threaded.truth pid))) | sort_by(.tid)
			| map([.node, .cpus_allowed, .policy]) | is([[0, \"0\", \"default\"], [2, \"2\", \"bind:2\"]])),
		($(row threaded) | [.cpus_allowed, .policy, .thread_policies] | is([\"0,2\", \"default\", \"default+bind:2\"])),
		($(row confined) | [.cpus_allowed, .mems_allowed] | is([\"1\", \"1-2\"]))"
}

@test "a network card and a disk on node 1, with their interrupts on node 0, are shown so" {
	scene three devices
	expect report 'all_rows("devices") | map([.name, .kind, .node, .irq_nodes, .irqs_cross])
		| is([["eth0", "nic", 1, "0", true], ["nvme0n1", "nvme", 1, "0", true]])'
	# The disk's interrupts did arrive on CPU 0 alone.
	[[ $(awk '/nvme/ { here += $2; there += $3 + $4 } END { print (here > 0) " " there }' interrupts) == '1 0' ]]
	expect mended 'all_rows("devices")[0] | [.irq_nodes, .crosses] | is(["1", "no"])'
}

@test "lstopo has the same devices at the same addresses on the same node" {
	scene three devices
	cat lstopo
	expect report 'all_rows("devices") | map("\(.name) \(.pci[5:]) \(.node)") | is($listed | split("\n") | sort)' \
		--arg listed "$(awk '$1 == "NUMANode" { node = substr($3, 4) } $1 == "PCI" { pci = $2 }
			/"(eth|nvme)/ { gsub(/"/, "", $2); print $2, pci, node }' lstopo)"
}

@test "a disk's users have a file on it or its device open, and a card's are not known" {
	scene three devices
	expect report "all_rows(\"devices\") | map([.users, .user_nodes, .users_cross])
		| is([[null, null, null], [[$(start_of writer.truth pid)], \"2\", true]])"
	expect mended "all_rows(\"devices\")[1] | [.users, .users_cross] | is([[$(start_of reader.truth pid)], false])"
	expect replayed '.[0].rows | is($live[0].rows)' --slurpfile live report
}

# rise NAME [N]: of the Nth count of that name.
rise() {
	awk -v name="$1" -v nth="${2:-1}" '$1 == name && ++seen[FILENAME] == nth { count[FILENAME] = $2 }
		END { print count["after"] - count["before"] }' before after
}

@test "under NUMA balancing, the rates add up to the rise in /proc/vmstat" {
	local pair

	scene three kernel_activity
	for pair in hint_faults_per_s:numa_hint_faults migrated_per_s:numa_pages_migrated \
		local_hint_faults_per_s:numa_hint_faults_local; do
		expect report "total(.interval_s * .rows[0].${pair%:*}) | within($(rise "${pair#*:}"); 2)"
	done
	(($(rise numa_hint_faults) > 1000))
}

@test "pages that spill from a full node are its numa_foreign, and another's numa_miss" {
	local node

	scene three kernel_activity
	for node in 0 1 2; do
		expect report "(total(.rows[$node].numa_miss) | near($(rise numa_miss $((node + 2))); 100)),
			(total(.rows[$node].numa_foreign) | near($(rise numa_foreign $((node + 2))); 100))"
	done
	expect report 'total(.rows[2].numa_foreign) | above(5000)'
}

@test "a container and its pod have the names that the kubelet's files give" {
	scene three named_cgroups
	expect report '.[0].rows[0] | [.service, .service_kind, .pod] | is(["cart-0/redis", "container", "shop/cart-0"])'
	expect pods '.[0].rows | map(.group) | sort | is(["[host]", "shop/cart-0"])'
}

@test "PostgreSQL under pgbench is one service, in which a shared page counts once" {
	needs_all_tests
	scene three postgres
	expect busy 'view("groups")[-1].rows | map(.group) | is(["postgres"])'
	# Proportional sizes count a page once among all who map it, and only the server maps its buffers.
	expect still "all_rows(\"placement\") | map(select(.group == \"postgres\"))
		| (map([.pid, .processes, .service_kind, .user]) | is([[$(start_of postgres.truth pid), $(wc -l <pids), \"tree\", \"postgres\"]])),
		  (.[0].resident_shared / 1024
		   | within($(awk '/^[0-9a-f]+-/ { shared = /dev.zero|SYSV|dev.shm/ } shared && $1 == "Pss:" { sum += $2 } END { print sum }' smaps); 2))"
}

@test "its buffers are one row, which says how many processes map them, and its functions are summed" {
	needs_all_tests
	scene three postgres
	expect busy "view(\"areas\")[-1].rows | map(select(.size > 64 * $MIB))
		| map([.group, .kind, .processes, .samples > 0]) | is([[\"postgres\", \"shared\", $(wc -l <pids), true]])"
	expect busy 'view("functions") | (map(.rows | map(select(.function) | [.function, .module]) | length - (unique | length)) | max | is(0)),
		([.[].rows[].processes] | max | above(1))'
}

@test "under systemd, real units are grouped by name" {
	scene systemd units
	[[ $(<init) == systemd ]]
	expect report "all_rows(\"placement\") | map(select(.service_kind == \"unit\")) | sort_by(.group)
		| (map([.group, .pid, .processes])
		   | is([[\"cache.service\", $(<cache.pid), 1], [\"family.service\", $(head -n 1 family.pids), 3]])),
		  (.[1].resident_shared / $MIB | is(8))"
}

@test "the unit that is shipped serves a finding, writes its files and stops cleanly" {
	scene systemd shipped_unit
	shows served '^numatop_finding\{source="ibs",service="far.service",cause="misplaced"\} 1$'
	shows served '^numatop_group_remote_ratio\{.*service="far.service"\} (1|0\.[89])'
	shows served '^numatop_group_cpu_cores\{.*service="numatop.service"\}'
	lacks served '^numatop_blind.* 1$'
	promtool check metrics <served
	shows state '^history.db$'
	shows prom '^numatop_node_memory_size_bytes\{source="ibs",node="1"\} [1-9]'
	shows prom '^numatop_process_cpu_cores\{.*comm="numatop"\}'
	promtool check metrics <prom
	[[ $(sort running | xargs) == 'ActiveState=active NRestarts=0' ]]
	[[ $(sort stopped | xargs) == 'ActiveState=inactive ExecMainStatus=0 Result=success' ]]
	[[ -e left && ! -s left ]]
}

has_vcpu() {
	grep -qs 'CPU 1/' "/proc/$1"/task/*/comm
}

@test "a QEMU guest has its name, and its RAM and vCPU threads are labelled" {
	local pid

	cd "$BATS_TEST_TMPDIR"
	timeout 60 qemu-system-x86_64 -S -name guest=web1,debug-threads=on -accel tcg,thread=multi -m 256 \
		-smp 2 -nodefaults -display none -pidfile pid 3>&- &
	until [[ -s pid ]] && pid=$(<pid) && has_vcpu "$pid"; do
		kill -0 $!
		sleep 0.1
	done
	"$NUMATOP" --source none -n 1 --interval 0.1 --format json -p "$pid" --view placement,areas,threads >report
	kill "$pid"
	# Inside a container, the container is the service.
	expect report '(all_rows("placement")[0] | .container == "web1" or .service_kind == "container" | is(true)),
		(all_rows("areas") | map(select(.kind == "guest-ram").size) | is([268435456])),
		(all_rows("threads") | map(select(.vcpu).comm) | sort | is(["CPU 0/TCG", "CPU 1/TCG"]))'
}
