#!/usr/bin/env bats
# Reading another machine's topology from a capture.
# shellcheck disable=SC2016 # Code for jq and for inner shells is in single quotes.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

@test "a capture's nodes are read with their own ids, and nothing is sampled" {
	local system=capture/sys/devices/system

	mkdir -p $system/cpu $system/node/node{2,33}
	echo 0-2 >$system/cpu/online
	echo 2,33 >$system/node/online
	echo 0-3 >$system/node/node2/cpulist
	echo >$system/node/node33/cpulist
	echo 'Node 2 MemTotal: 0 kB' >$system/node/node2/meminfo
	echo 'Node 33 MemTotal: 8388608 kB' >$system/node/node33/meminfo
	numatop --sysroot capture --view nodes --format json >out
	holds 'rows | map([.node, .cpus, .mem_total]) == [[2, "0-2", 0], [33, "", 8589934592]]'
	holds 'length == 1 and .[0].samples.total == null and (rows | all(.samples == null))'
	numatop --sysroot capture --view nodes >text
	contains text '^ +33 .* 8\.0G '
	contains text 'Node 2 has no memory'
}

@test "captures of real machines give their expected nodes" {
	local captures=$ROOT/../shared/data/topologies archive name

	[[ -d $captures ]] || skip "there are no captures beside this checkout"
	for archive in "$captures"/*.tar.gz; do
		name=$(basename "$archive" .tar.gz)
		mkdir "$name"
		tar -xzf "$archive" -C "$name"
		numatop --sysroot "$name" --view nodes --format json >out 2>stderr
		same "$(<stderr)" ''
		# A kernel without NUMA lists no node, and is shown as node 0.
		same "$(figure 'rows[] | [$name, .node, .cpus, (.mem_total | if . then . / 1024 else "-" end)] |
				@tsv' --arg name "$name")" \
			"$(awk -F '\t' -v OFS='\t' -v name="$name" '$1 == name {
				print $1, ($3 == "-" ? 0 : $3), ($5 == "-" ? "" : $5), $6 }' "$captures/expected.tsv")"
		numatop --sysroot "$name" --probe >probe
		contains probe "^Nodes: +$(figure 'rows | length')\$"
	done
}

# add_pci ADDRESS CLASS NODE [DRIVER]: sets DEVICE, its folder.
add_pci() {
	DEVICE=capture/sys/devices/pci0000:00/$1
	mkdir -p "$DEVICE" capture/sys/bus/pci/devices
	ln -s "../../../devices/pci0000:00/$1" capture/sys/bus/pci/devices/
	echo "$2" >"$DEVICE/class"
	[[ $3 == absent ]] || echo "$3" >"$DEVICE/numa_node"
	[[ -z ${4-} ]] || ln -s "../../../bus/pci/drivers/$4" "$DEVICE/driver"
}

# add_interface CLASS NAME: to that device.
add_interface() {
	mkdir -p "$DEVICE/$1/$2" "capture/sys/class/$1"
	ln -s "../../${DEVICE#capture/sys/}/$1/$2" "capture/sys/class/$1/"
}

# add_irq NUMBER CPUS
add_irq() {
	mkdir -p "$DEVICE/msi_irqs" "capture/proc/irq/$1"
	touch "$DEVICE/msi_irqs/$1"
	echo "$2" >"capture/proc/irq/$1/effective_affinity_list"
}

@test "a capture's devices have their nodes, and what is missing costs only its own figure" {
	local system=capture/sys/devices/system i

	mkdir -p $system/cpu/cpu{0,1}/topology $system/node/node{0,1} capture/proc
	echo 0-1 | tee $system/cpu/online $system/node/online >capture/proc/cpuinfo
	for i in 0 1; do
		echo $((i + 1)) | tee $system/node/node$i/cpumap $system/cpu/cpu$i/topology/{core,package}_cpus >/dev/null
	done
	add_pci 0000:00:01.0 0x020000 1 ice
	add_interface net $'eth\e[2J'
	add_irq 30 0
	add_irq 31 1
	add_pci 0000:00:02.0 0x020700 0 mlx5_core
	add_interface infiniband mlx5_0
	add_irq 40 1
	# It has not fired since it was moved.
	echo 0 >capture/proc/irq/40/smp_affinity_list
	add_pci 0000:00:03.0 0x030200 -1 nvidia
	add_irq 50 1
	echo 0-1 >capture/proc/irq/50/smp_affinity_list
	add_pci 0000:00:04.0 0x120000 absent
	add_pci 0000:00:05.0 0x010802 1 vfio-pci
	add_pci 0000:00:06.0 0x0c0330 0 xhci_hcd
	add_pci 0000:00:07.0 0x010601 0 ahci
	add_pci 0000:00:08.0 0x010802 0 nvme
	add_interface block nvme1c2n3
	numatop --sysroot capture --view devices --format json >out 2>stderr
	same "$(<stderr)" ''
	holds 'rows | sort_by(.pci) | map([.name, .kind, .node, .irq_nodes, .crosses, .users]) == [
		["eth\u001b[2J", "nic", 1, "0-1", "irqs", null], ["mlx5_0", "infiniband", 0, "0", "no", null],
		["0000:00:03.0", "gpu", null, "1", null, null], ["0000:00:04.0", "accelerator", null, null, null, null],
		["0000:00:05.0", "nvme", 1, null, null, null], ["nvme1n3", "nvme", 0, null, null, null]]'
	numatop --sysroot capture --view devices --format prometheus >prom
	promtool check metrics <prom
	contains prom '^numatop_device_irqs_cross\{source="none",name="eth\\\\x1b\[2J",kind="nic"\} 1$'
	lacks prom 'kind="gpu"'
}

@test "the devices of a real machine are where its own files say" {
	local archive=$ROOT/../shared/data/devices/intel-2node.tar.gz

	[[ -f $archive ]] || skip "there are no captures beside this checkout"
	tar -xzf "$archive"
	numatop --sysroot . --view devices --format json >out
	holds 'rows | map({ (.name): [.kind, .node] }) | add | [.eth0, .sda, .mlx4_0, .nvme0n1]
		== [["nic", 0], ["disk", 0], ["infiniband", 1], ["nvme", null]]'
}
