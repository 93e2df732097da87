#!/usr/bin/env bats
# CSV, folded stacks, Prometheus, and --output.

# shellcheck source=test/cli/serving.bash
source "$BATS_TEST_DIRNAME/serving.bash"

# find_address LOG: of a server that was told to take any free port. Sets ADDRESS.
find_address() {
	wait_until contains "$1" 'Listening on.*127\.0\.0\.1:[1-9]'
	ADDRESS=$(grep 'Listening on' "$1" | grep -om1 '127\.0\.0\.1:[1-9][0-9]*')
}

is_replaced() {
	! cmp -s "$1" "$2"
}

@test "csv has one header, and --output holds all intervals and nothing older" {
	start_mgen -k sleep -m 1 -n '=1+1'
	echo older >table
	brief -p "$LOAD" -n 2 --format csv --output table >stdout
	same "$(wc -c <stdout) $(wc -l <table)" '0 3'
	same "$(head -n 1 table | cut -d, -f1-6)" time,source,view,interval_s,pid,comm
	same "$(grep -cE "^[-0-9T:.]+Z,timer,processes,[0-9.]+,$LOAD,\"'=1\+1\"," table)" 2
	same "$(awk -F, '{ print NF }' table | uniq | wc -l)" 1
}

@test "folded stacks name a process and its functions, also on one node" {
	needs_one_node
	start_mgen -m 16 -n 'a; 1'
	spawn "$NUMATOP" --source timer --interval 0.1 -p "$LOAD" --format folded >out
	wait_until contains out '^a:_1;.*[a-z].* [0-9]+$'
	kill -TERM "$PID"
	reap "$PID"
	run -1 grep -vE '^a:_1(;[^; ]+)+ [1-9][0-9]*$' out
}

@test "what a format cannot do is refused before any file is touched" {
	echo kept >file
	ln -s file link
	fails_with 'one --view' brief --format csv --view nodes,matrix
	fails_with 'only the view callchains' brief --format folded --view nodes
	fails_with 'no view areas' brief --format prometheus --view areas
	fails_with 'nodes twice' brief --format prometheus --view nodes,nodes
	fails_with "Invalid --weight 'x'" brief --format folded --weight x
	fails_with "Invalid --top '0'" brief --format prometheus --top 0
	fails_with 'is for --format folded' brief --weight all
	fails_with 'is for --format prometheus' brief --top 3
	fails_with 'text or json' numatop --probe --format csv
	fails_with 'timer measures no latency' brief --format folded --weight latency --output file
	fails_with 'not a regular file' brief --format prometheus --output link
	for format in csv prometheus; do
		fails_with "'absent/x'.* No such" brief --format "$format" --output absent/x -d file
		fails_with 'both name' brief --format "$format" --output file -d file
	done
	same "$(<file) $(echo *)" 'kept file link stderr stdout'
}

@test "promtool accepts the metrics of odd names, and a counted run leaves its file" {
	local scope=''

	for name in 'a) b' '%s%n' $'new\nline' $'\e[2J' $'half\xe6\x95' '数据库' 'q"\z'; do
		start_mgen -k sleep -m 1 -n "$name"
		scope+=,$LOAD
	done
	brief -p "${scope#,}" --format prometheus --view processes,nodes,matrix --output all.prom
	promtool check metrics <all.prom
	same "$(grep -c '^numatop_process_memory_samples{' all.prom)" 7
	lacks all.prom '[[:cntrl:]]'
	run -1 grep -vE '^(# |numatop_[a-z0-9_]+\{source="timer")' all.prom

	brief -p "${scope#,}" --format prometheus --group comm --top 2 >groups
	promtool check metrics <groups
	contains groups '^numatop_group_processes\{source="timer",group="\[other\]"\} 5$'
}

@test "a series reaches Prometheus through node_exporter, and the file goes with numatop" {
	mkdir textfiles
	spawn prometheus-node-exporter --web.listen-address 127.0.0.1:0 \
		--collector.disable-defaults --collector.textfile \
		--collector.textfile.directory textfiles 2>exporter.log
	find_address exporter.log
	cat >prometheus.yml <<-END
		scrape_configs:
		  - job_name: node
		    scrape_interval: 1s
		    static_configs: [{ targets: ['$ADDRESS'] }]
	END
	start_prometheus

	start_mgen -k sleep -m 1 -n $'"数\n\xe6'
	umask 077
	start_monitor -p "$LOAD" --format prometheus --output textfiles/numatop.prom
	wait_until ln textfiles/numatop.prom first
	cp first copy
	wait_until is_replaced first textfiles/numatop.prom
	cmp first copy
	same "$(stat -c %a first)" 644

	wait_until answers "numatop_process_memory_samples{source='timer',pid='$LOAD'}" \
		'map(.metric.comm) == ["\"数\\n\\xe6"]'
	stop_monitor
	same "$(ls -A textfiles)" ''
}
