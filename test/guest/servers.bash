# shellcheck shell=bash
# shellcheck disable=SC2154,SC2034 # Other files of scenes set and read some of these variables.
# The scenes of servers.bats: programs that others wrote, under the usual benchmarks.
#
# Each unit_PROGRAM prints the settings of a unit that serves from /tmp/data and logs to
# /tmp/server.log. Each load_PROGRAM returns once its client keeps that server busy.

# start_client READY-REGEX COMMAND...
start_client() {
	: >client.log
	taskset -c 1 "${@:2}" >client.log 2>&1 &
	client=$!
	await holds client.log "$1"
}

await_server() {
	await holds /tmp/server.log "$1"
}

unit_postgres() {
	local programs=(/usr/lib/postgresql/*/bin)

	echo "ExecStartPre=+tar -xf $DATASETS/cluster.tar -C /tmp/data"
	echo 'ExecStartPre=+chown -R postgres /tmp/data'
	echo 'User=postgres'
	echo "ExecStart=${programs[-1]}/postgres -D /tmp/data -k /tmp -h '' -c shared_buffers=64MB -c autovacuum=off"
}

load_postgres() {
	local programs=(/usr/lib/postgresql/*/bin) login=(-h /tmp -U postgres)

	await_server 'ready to accept'
	"${programs[-1]}/psql" "${login[@]}" -qc 'create extension pg_prewarm' \
		-c "select pg_prewarm('pgbench_accounts'), pg_prewarm('pgbench_accounts_pkey')" >/dev/null
	start_client 'progress: .*, [1-9][0-9.]* tps' \
		"${programs[-1]}/pgbench" "${login[@]}" -n --select-only -c 1 -T 1000 -P 1 postgres
}

unit_mariadb() {
	echo "ExecStartPre=tar -xf $DATASETS/mariadb.tar -C /tmp/data"
	echo 'ExecStart=/usr/sbin/mariadbd --no-defaults --user=root --datadir=/tmp/data' \
		'--socket=/tmp/data/socket --skip-networking --skip-grant-tables --innodb-log-file-size=8M' \
		'--innodb-buffer-pool-size=96M --innodb-use-native-aio=0 --innodb-flush-method=fsync'
}

load_mariadb() {
	await_server 'ready for connections'
	await_server 'load completed'
	start_client ' qps: [1-9]' sysbench oltp_read_only --db-driver=mysql --mysql-socket=/tmp/data/socket \
		--table-size=200000 --threads=2 --time=1000 --report-interval=1 run
}

unit_redis() {
	echo "ExecStartPre=tar -xf $DATASETS/redis.tar -C /tmp/data"
	echo "ExecStart=/usr/bin/redis-server --port 0 --unixsocket /tmp/data/socket --dir /tmp/data --save ''"
}

load_redis() {
	await_server 'ready to accept'
	start_client 'rps=[1-9]' redis-benchmark -s /tmp/data/socket -q -t get -r 100000 -n 1000000000 -c 8 -P 16
}

unit_memcached() {
	echo 'ExecStart=/usr/bin/memcached -u nobody -l 127.0.0.1 -t 2 -m 96'
}

memcached_has() {
	memcstat --servers=127.0.0.1 >stats 2>&1 && holds stats "$1"
}

# It stores 8,000 values of 6 kB, and then reads them ten at a time.
load_memcached() {
	await memcached_has pid
	printf '%s\n' key '32 32 1' value '6000 6000 1' cmd '0 0' '1 1' >memcaslap.cfg
	start_client '^' memcaslap -s 127.0.0.1:11211 -F memcaslap.cfg -T 1 -c 8 -w 1k -d 10 -t 1000s
	await memcached_has 'get_hits: [1-9]'
}

unit_h2() {
	echo "ExecStartPre=tar -xf $DATASETS/h2.tar -C /tmp/data"
	echo 'ExecStart=/usr/bin/java -Xms96m -Xmx96m -XX:+AlwaysPreTouch -XX:+UseSerialGC -XX:TieredStopAtLevel=1' \
		'-Dh2.bindAddress=127.0.0.1 -cp /usr/share/java/h2.jar org.h2.tools.Server -pg -baseDir /tmp/data'
}

# H2 speaks PostgreSQL's protocol, but pgbench's own script would ask for catalogs that it lacks.
load_h2() {
	local programs=(/usr/lib/postgresql/*/bin)

	await_server 'PG server running'
	printf '%s\n' '\set id random(1, 20000)' 'select balance from accounts where id = :id' >query
	PGPASSWORD=sa start_client 'progress: .*, [1-9][0-9.]* tps' "${programs[-1]}/pgbench" -h 127.0.0.1 -p 5435 \
		-U sa -n -f query -c 16 -T 1000 -P 1 bench
}

# check_with FILE SOURCE [OPTION]...: leaves its exit status in FILE.status.
check_with() {
	local status=0

	observe "$1" --check --source "$2" "${@:3}" || status=$?
	echo "$status" >"$1.status"
	echo "$SECONDS s: $1"
}

# As a user runs it, and in a sandbox that refuses perf events: before its own command, and after.
scene_check() {
	start_placed load -m 64 -f 1 -c 0
	attempt misplaced numatop --check
	attempt contained "$DATASETS/tool-contained" numatop --check
	sed -n 's/^ *RUN *//p' contained.out >./command
	bash -e command
	attempt mended numatop --check -p "$(pid_of load)"
}

# check_each STAGE: the scope with each of the sources, into STAGE.SOURCE.
check_each() {
	local source

	for source in "${sources[@]}"; do
		check_with "$1.$source" "$source" "${scope[@]}"
	done
}

# obey_service KEY: runs what the first source has for the service. The machine may have a row too.
obey_service() {
	jq -er --arg key "$1" 'first(.rows[] | select(.pid))[$key]' "before.${sources[0]}" >"./$1"
	bash "$1" >"$1.out" 2>"$1.err"
}

# A test of 5 points takes more samples than a verdict does.
mend() {
	local source closely=(-s high -n 1 --interval 4 "${scope[@]}")

	check_each before
	check_with machine auto
	observe predicted "${closely[@]}" --view advice
	obey_service command
	for source in ibs timer; do
		await is_at_work "after.$source" --source $source --group service "${closely[@]}"
	done
}

# is_at_work FILE OPTION...: the guest can stall for seconds after pages have moved.
is_at_work() {
	observe "$@" && jq -se '.[0].rows[0].cores > (.[1].rows | map(.cores) | max) / 2' "$1" predicted >/dev/null
}

# start_server PROGRAM: an operator then keeps it to node 0, where its memory need not be.
start_server() {
	local pid

	rm -rf /tmp/data /tmp/server.log
	mkdir -m 700 /tmp/data
	systemctl start "$1"
	"load_$1"
	while read -r pid; do
		taskset -apc 0 "$pid" >/dev/null || [[ ! -d /proc/$pid ]]
	done <"${scope[1]}/cgroup.procs"
	echo "$SECONDS s: started"
}

# serve PROGRAM: its unit starts it on node 1, so without KEEP it is misplaced again.
serve() {
	scope=(--cgroup "/sys/fs/cgroup/system.slice/$1.service")
	printf '%s\n' '[Service]' CPUAffinity=1 StandardOutput=file:/tmp/server.log KillSignal=SIGKILL \
		"$("unit_$1")" >"/run/systemd/system/$1.service"
	# shellcheck disable=SC2064 # The name is meant to expand now.
	trap "cp /tmp/server.log .; systemctl stop $1" EXIT
	start_server "$1"
	systemctl show -P MainPID "$1" >server.pid
	[[ $1 != h2 ]] || await is_warm
}

# server PROGRAM SOURCE...
scene_server() {
	local scope sources=("${@:2}") client

	serve "$1"
	mend
	obey_service lasting
	kill "$client"
	systemctl stop "$1"
	start_server "$1"
	systemctl daemon-reload
	check_each kept
}

# note_server STATE: the kernel's account of its pages on each node, and of its masks.
note_server() {
	local pid maps=()

	while read -r pid; do
		maps+=("/proc/$pid/numa_maps")
		masks_of "$pid"
	done <"${scope[1]}/cgroup.procs" >"$1.masks"
	grep -ohE '\bN[01]=[0-9]+' "${maps[@]}" |
		awk -F = '{ pages[$1] += $2 } END { printf "[%d, %d]\n", pages["N0"], pages["N1"] }' >"$1.pages"
	echo "$SECONDS s: $1"
}

# server_applied PROGRAM: the client stops at its first error, so it has to be at work in the end.
scene_server_applied() {
	local scope client closely

	serve "$1"
	closely=(-s high -n 1 --interval 4 "${scope[@]}")
	observe predicted "${closely[@]}" --view advice
	note_server start
	attempt apply numatop --apply "${scope[@]}"
	note_server applied
	await is_at_work after --source ibs --group service "${closely[@]}"
	attempt undo numatop --undo "${scope[@]}"
	note_server undone
	await is_at_work again --source ibs --group service "${closely[@]}"
	[[ $1 != redis ]] || redis-cli -s /tmp/data/socket info stats >totals
	kill "$client"
}

# While a JVM still compiles, the kernel's share of its accesses keeps rising.
is_warm() {
	awk '$1 == "progress:" { done += $4 } END { exit done < 3000 }' client.log
}

# start_job [PREFIX]...: HPC Challenge, with a rank on each node. Each starts under the prefix.
start_job() {
	sed '6s/1000/4200/; 11s/2/1/' /usr/share/doc/hpcc/examples/_hpccinf.txt >hpccinf.txt
	: >hpccoutf.txt
	mpirun --allow-run-as-root -np 2 --bind-to core --mca btl self,vader "$@" hpcc >job.log 2>&1 &
	job=$!
	await holds hpccoutf.txt 'Begin of MPIRandomAccess'
	await ranks_are_filled
	echo "$SECONDS s: started"
}

ranks_are_filled() {
	[[ $(ps -C hpcc -o rss= | awk '$1 > 70000' | wc -l) == 2 ]]
}

swap_ranks() {
	local pid

	for pid in $(pgrep -x hpcc); do
		holds "/proc/$pid/status" 'Cpus_allowed_list:.([01])'
		taskset -apc $((1 - BASH_REMATCH[1])) "$pid" >/dev/null
	done
}

# job SOURCE...: its memory is bound to node 0, which only KEEP mends for good. RUN is tried on the
# job that is started with that, once its two ranks have changed places.
scene_job() {
	local scope=(-p hpcc) sources=("$@")

	trap 'kill "$job"; wait' EXIT
	start_job numactl --membind=0
	check_each bound
	kill "$job"
	wait "$job" || true
	jq -r '.rows[0].lasting' "bound.$1" >lasting
	# shellcheck disable=SC2046 # It is a command line.
	start_job $(sed -n 's/.* as: //; s/ COMMAND$//p' lasting)
	check_each kept
	# Each of its phases allocates anew, so the ranks have to be moved early in one.
	kill "$job"
	wait "$job" || true
	start_job numactl --localalloc
	echo "$job" >server.pid
	swap_ranks
	mend
}
