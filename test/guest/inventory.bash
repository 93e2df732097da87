# The scenes of inventory.bats: placement, devices, the nodes' state and services.

# [via=PREFIX] start_resident NAME ARGUMENT...
start_resident() {
	# shellcheck disable=SC2086 # The prefix is a command line.
	${via-} tool-resident "${@:2}" >"$1.truth" &
	await holds "$1.truth" ready
}

# list FILE [NUMATOP OPTION]...: one interval, with no samples.
list() {
	numatop --source none --format json -n 1 --interval 0.1 "${@:2}" >"$1"
}

# set_pool NODE PAGES
set_pool() {
	echo "$2" >"/sys/devices/system/node/node$1/hugepages/hugepages-2048kB/nr_hugepages"
}

# Each process is idle, runs on node 0, and has one kind of memory. The last is too large to walk.
scene_kinds() {
	local name pids=''

	set_pool 1 8
	set_pool 2 24
	via='numactl -N0' start_resident private private:12:0 private:36:1
	via='numactl -N0' start_resident shared shared:30:1 shared:10:2
	via='numactl -N0' start_resident file file:10:0 file:30:2
	via='numactl -N0' start_resident huge huge:12:1 huge:36:2
	via='numactl -N0' start_resident large private:100:0 private:120:1 shared:60:2
	for name in private shared file huge large; do
		pids+=,$(pid_of $name)
		numastat -p "$(pid_of $name)" >$name.numastat
	done
	list report -p "${pids#,}" --view placement,nodes
	cat /sys/devices/system/node/node*/meminfo >meminfo
	open_screen numatop --source none -p "${pids#,}"
	capture screen 'Placement of memory' 'COMMAND tool-resident'
	visit detail Enter 'on each node' 'COMMAND +tool-resident'
	visit node 'n Down Down Enter' 'Node2 information' 'LARGEST +tool'
	close_screen
	rm resident.*
}

# list_family NAME ARGUMENT...: a parent and four children as one group.
list_family() {
	local parent

	start_resident "$1" -c 4 "${@:2}"
	parent=$(pid_of "$1")
	list "$1" --group comm -p "$parent,$(pgrep -d , -P "$parent")"
	kill "$parent"
	wait "$parent" || true
}

scene_families() {
	set_pool 1 8
	list_family small -w 2 private:40:1
	list_family pooled huge:12:1
	set_pool 1 0
	list_family large -w 2 private:260:1
}

scene_policies() {
	local i=0 options pids=''

	for options in '' '--membind=1,2 -N2' '--interleave=all' '--preferred=2 -C1' --localalloc; do
		# shellcheck disable=SC2016,SC2086 # The inner shell expands it; the options are to split.
		numactl ${options:--N0-2} sh -c 'numactl --show >"$0.show"; exec tool-resident private:1' $i >$i.truth &
		await holds $i.truth ready
		pids+=,$(pid_of $i)
		i=$((i + 1))
	done
	echo +cpuset >/sys/fs/cgroup/cgroup.subtree_control
	via='numactl -N0' start_resident threaded -t 2 private:1
	start_resident confined private:1
	join_cgroup confined "$(pid_of confined)"
	echo 1-2 >/sys/fs/cgroup/confined/cpuset.mems
	echo 1 >/sys/fs/cgroup/confined/cpuset.cpus
	list report -p "$(pid_of threaded),$(pid_of confined)$pids" --view placement,threads
}

scene_devices() {
	local irq

	ip link set eth0 up
	for irq in /sys/class/net/eth0/device/../msi_irqs/*; do
		[[ ! -d /proc/irq/${irq##*/} ]] || echo 0 >"/proc/irq/${irq##*/}/smp_affinity_list"
	done
	mke2fs -q /dev/nvme0n1
	mkdir /tmp/disk
	mount /dev/nvme0n1 /tmp/disk
	via='numactl -N2' start_resident writer private:1 5>/tmp/disk/file
	sync
	list report --view devices --record data
	numatop -i data --view devices --format json >replayed
	cat /proc/interrupts >interrupts
	lstopo-no-graphics --no-caches >lstopo
	for irq in /sys/class/net/eth0/device/../msi_irqs/*; do
		[[ ! -d /proc/irq/${irq##*/} ]] || echo 1 >"/proc/irq/${irq##*/}/smp_affinity_list"
	done
	kill "$(pid_of writer)"
	via='numactl -N1' start_resident reader private:1 5</dev/nvme0n1
	list mended --view devices
}

# note_counts FILE: the machine's counts, and then each node's.
note_counts() {
	cat /proc/vmstat /sys/devices/system/node/node*/numastat >"$1"
}

has_migrated() {
	holds /proc/vmstat 'numa_pages_migrated [0-9]{4}'
}

# The counts stand still before numatop starts and before it ends, so that it sees all of their rise.
scene_kernel_activity() {
	start_monitor report --source none --view nodes -p $$
	note_counts before
	tune numa_balancing 1
	tool-placed -m 32 -f 1 -c 0 >placed.truth &
	await has_migrated
	kill $!
	wait $!
	tune numa_balancing 0
	# With 400 MiB in a pool, node 2 cannot hold this.
	set_pool 2 200
	via='numactl --preferred=2' start_resident spilled private:150
	note_counts after
	catch_up
	stop_monitor
	set_pool 2 0
}

as_postgres() {
	# shellcheck disable=SC2086 # The prefix is a command line.
	${via-} setpriv --reuid postgres --regid postgres --clear-groups "$@"
}

# start_postgres: on a copy of the cluster that the host has made in $DATASETS.
# shellcheck disable=SC2120 # Another file gives it.
start_postgres() {
	local programs=(/usr/lib/postgresql/*/bin)

	PATH=${programs[-1]}:$PATH
	export PGHOST=/tmp PGUSER=postgres
	install -d -m 700 -o postgres /tmp/cluster
	tar -xf "$DATASETS/cluster.tar" -C /tmp/cluster
	chown -R postgres /tmp/cluster
	(cd / && as_postgres postgres -D /tmp/cluster -k /tmp -h '' -c shared_buffers=64MB -c fsync=off \
		-c jit=off -c autovacuum=off) >postgres.log 2>&1 &
	await holds postgres.log 'ready to accept'
	read -r postmaster </tmp/cluster/postmaster.pid
	echo "pid $postmaster" >postgres.truth
}

# Once the server has caught up with the load, the load is stopped, and memory stands still.
scene_postgres() {
	local bench pid

	start_postgres
	pgbench -n -S -c 3 -T 1000 -P 1 postgres >pgbench.log 2>&1 &
	bench=$!
	await holds pgbench.log 'progress: .*, [1-9][0-9.]* tps'
	start_monitor busy --source timer --group service --view processes,areas,functions -p postgres
	record_accesses postgres 300
	record_lines 2
	stop_monitor
	kill -STOP $bench
	list still --group service --view placement,areas
	pgrep -x postgres >pids
	while read -r pid; do
		cat "/proc/$pid/smaps"
	done <pids >smaps
}

scene_named_cgroups() {
	local id uid=0b5c1e0a-7d3f-4c55-9a41-2f6e8d9c0a11

	printf -v id '%064x' 48879
	start_resident contained private:1
	join_cgroup "kubepods.slice/kubepods-pod${uid//-/_}.slice/cri-containerd-$id.scope" "$(pid_of contained)"
	mount -t tmpfs logs /var/log
	mkdir -p "/var/log/pods/shop_cart-0_$uid" /var/log/containers
	touch "/var/log/containers/cart-0_shop_redis-$id.log"
	list report -p "$(pid_of contained)" --view placement
	list pods -p "$(pid_of contained),$$" --group pod
	umount /var/log
}

# start_unit NAME COMMAND...
start_unit() {
	printf '[Service]\nStandardOutput=file:%s\nExecStart=%s\n' "$PWD/$1.truth" "${*:2}" \
		>"/run/systemd/system/$1.service"
	systemctl start "$1"
}

scene_units() {
	start_unit family /tmp/bin/tool-resident -c 2 shared:8
	start_unit cache /usr/bin/redis-server --port 0 --unixsocket /tmp/redis --save '""'
	await holds family.truth ready
	await holds cache.truth 'ready to accept'
	list report --group service
	systemctl show -P MainPID cache >cache.pid
	cat /sys/fs/cgroup/system.slice/family.service/cgroup.procs >family.pids
	cat /proc/1/comm >init
}

# scrape FILE REGEX
scrape() {
	curl -sm "$PATIENCE_S" -o "$1" http://127.0.0.1:9846/metrics && holds "$1" "$2"
}

# The unit is the one that is shipped. Only the places of the program and of its files are provided.
scene_shipped_unit() {
	local root=/proc/1/root file=/var/lib/prometheus/node-exporter/numatop.prom

	nsenter -m -t 1 sh -ec "mount -t tmpfs bin /usr/local/bin; cp /tmp/bin/numatop /usr/local/bin
		mount -t tmpfs lib /var/lib; mount -t tmpfs default /etc/default"
	cp "$CHECKOUT/contrib/numatop.service" /run/systemd/system/
	start_unit far /usr/bin/setpriv --reuid 1 /tmp/bin/tool-placed -m 64 -f 1 -c 0
	await holds far.truth ready
	systemctl start numatop
	await scrape served 'numatop_finding\{'
	ls "$root/var/lib/numatop" >state
	systemctl show numatop -p ActiveState -p NRestarts >running
	systemctl stop numatop far

	# Now with node_exporter's folder, which is its own user's.
	install -d -o 1 "$root${file%/*}"
	echo 'OPTIONS=--interval 1 --group none' >"$root/etc/default/numatop"
	systemctl start numatop
	await test -e "$root$file"
	cp "$root$file" prom
	systemctl stop numatop
	systemctl show numatop -p ActiveState -p Result -p ExecMainStatus >stopped
	ls -A "$root${file%/*}" >left
}
