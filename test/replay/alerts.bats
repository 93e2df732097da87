#!/usr/bin/env bats
# The alerts and the dashboard, on the metrics that this build gives for recordings and for this machine.
# shellcheck disable=SC2016 # jq and Grafana have variables too.

# shellcheck source=test/cli/serving.bash
source "$BATS_TEST_DIRNAME/../cli/serving.bash"

RULES=$ROOT/contrib/numatop.rules.yml
DASHBOARD=$ROOT/contrib/numatop.dashboard.json

# page NAME FIXTURE RECORDING: leaves the metrics in NAME.txt, and the history in NAME.db.
page() {
	tar -xOf "$BATS_TEST_DIRNAME/fixtures/$2.tar.xz" "$3.data" >"$1.data"
	numatop -i "$1.data" --interval 600 --history "$1.db" --format prometheus -o "$1.txt"
}

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	page healthy health/two-fitting_ibs report
	page misplaced advice/even-cause_ibs_misplaced ibs
	page swapping health/two-swapping_none before
	page cached health/two-turnover report
	page contained health/two-hidden contained
	page one-node health/one-one_node report
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp "$BATS_FILE_TMPDIR"/*.{txt,db} .
	STARTED=()
}

# [job=NAME] fires 'ALERT...' STEP...: see timeline.py.
fires() {
	python3 "$BATS_TEST_DIRNAME/timeline.py" "$RULES" "${job:-numatop}" "$@" >test.json
	promtool test rules test.json
}

@test "a finding alerts if it lasts, even with gaps, and not if it passes" {
	promtool check rules "$RULES"
	contains healthy.txt 'verdict="healthy"\} 1$'
	fires '' healthy.txt:60
	fires Finding healthy.txt:15 misplaced.txt:20
	job=node fires Finding healthy.txt:15 misplaced.txt:20
	fires Finding healthy.txt:15 misplaced.txt:6 healthy.txt:1 misplaced.txt:6 healthy.txt:1 misplaced.txt:6
	fires '' healthy.txt:15 misplaced.txt:8 healthy.txt:30
	fires '' misplaced.txt:3 healthy.txt:30
}

@test "a finding alerts although its cause keeps changing" {
	local turns=()

	sed 's/cause="misplaced"/cause="wandering"/' misplaced.txt >wandering.txt
	for _ in {1..10}; do
		turns+=(misplaced.txt:1 wandering.txt:1 healthy.txt:1)
	done
	fires Finding healthy.txt:15 "${turns[@]}"
}

@test "a full node alerts beside a free one, and not where clean cache fills the nodes" {
	fires 'Finding NodeFull' swapping.txt:20
	fires '' swapping.txt:4 healthy.txt:30
	contains cached.txt '^numatop_node_memory_free_bytes.* [0-9]{1,7}$'
	fires '' cached.txt:60
}

@test "a blind numatop alerts, but not on a machine with one node" {
	fires Blind contained.txt:40
	fires '' contained.txt:20 healthy.txt:20
	fires 'Blind Finding NodeFull' swapping.txt:40
	fires '' one-node.txt:60
	needs_one_node
	numatop --source none -n 1 --interval 0.1 --history here.db --format prometheus -o here.txt
	contains here.txt 'reason="no-source"\} 1$'
	fires '' here.txt:60
}

@test "an absent numatop alerts, and a restart does not" {
	: >empty.txt
	fires Absent healthy.txt:5 down:40
	fires '' healthy.txt:5 down:5 healthy.txt:30
	job=node fires Absent healthy.txt:5 empty.txt:20
	job=node fires '' healthy.txt:5 empty.txt:5 healthy.txt:20
	# Neither a machine that never had it, nor one that is down altogether, is numatop's business.
	job=node fires '' empty.txt:20
	job=node fires '' healthy.txt:5 down:20
	fires NoTargets gone:40
}

@test "a textfile that no longer changes alerts" {
	job=node fires Stale healthy.txt:5 healthy.txt:15:frozen
	job=node fires '' healthy.txt:5 healthy.txt:3:frozen healthy.txt:15
}

@test "a history that keeps failing alerts, and one that failed once does not" {
	local count turns=()

	contains healthy.txt '^numatop_history_failures_total.* 0$'
	for count in {1..6}; do
		sed "/^numatop_history_failures_total/s/0\$/$count/" healthy.txt >"failed-$count.txt"
		turns+=("failed-$count.txt:5")
	done
	fires HistoryFailing healthy.txt:5 "${turns[@]}"
	fires '' healthy.txt:5 failed-1.txt:40
}

# bats test_tags=slow
@test "a server whose sampling is stuck alerts" {
	mkfifo unread
	exec {reader}<>unread
	OUT=unread serve --source timer --format prometheus
	wait_until serves 'blind.*"stalled"\} 1$'
	exec {reader}<&-
	fires Stale healthy.txt:5 page:10
	fires '' healthy.txt:5 page:2 healthy.txt:10
}

# ask PATH [CURL OPTION]...: leaves Prometheus's answer in the file "out".
ask() {
	curl -fsS --noproxy '*' -m "$PATIENCE" -G "http://$ADDRESS/api/v1/$1" "${@:2}" -w '\n' >out
}

has_data() {
	ask query --data-urlencode "query=$1" && holds '.[0].data.result | length > 0'
}

# has_values METRIC LABEL: what Grafana asks for label_values().
has_values() {
	ask "label/$2/values" --data-urlencode "match[]=$1" && holds '.[0].data | length > 0'
}

# command_of ALERT INSTANCE
command_of() {
	ask alerts && figure '.[0].data.alerts | map(select(.labels | .alertname == $alert and .instance == $instance))[0]
		| .annotations.command' -e --arg alert "Numatop$1" --arg instance "$2"
}

# It scrapes a running numatop as "live", and each page as the machine of that name. No alert waits.
scrape_all() {
	local name pages

	serve --source timer
	spawn python3 -u -m http.server --bind 127.0.0.1 0 >pages.log 2>/dev/null
	wait_until contains pages.log 'port [0-9]+'
	pages=127.0.0.1:$(grep -oP 'port \K[0-9]+' pages.log)
	sed '/^ *for:/d' "$RULES" >rules.yml
	{
		echo "global: { scrape_interval: 1s, evaluation_interval: 1s }"
		echo "rule_files: [rules.yml]"
		echo "scrape_configs: [{ job_name: numatop, static_configs: ["
		for name in *.txt; do
			echo "{ targets: ['$pages'], labels: { instance: ${name%.txt}, __metrics_path__: /$name } },"
		done
		echo "{ targets: ['$pages'], labels: { instance: pod, numatop_pod: numatop-x, __metrics_path__: /swapping.txt } },"
		echo "{ targets: ['127.0.0.1:$PORT'], labels: { instance: live } }] }]"
	} >prometheus.yml
	start_prometheus
}

# bats test_tags=slow
@test "a real Prometheus scrapes it, the alerts' commands work, and each query of the dashboard has data" {
	local query command count=0

	scrape_all
	wait_until has_data 'numatop_group_cpu_cores{instance="live"}'
	wait_until has_data 'numatop_verdict{instance="live"} == 1'

	wait_until command_of Finding misplaced
	contains out 'on misplaced has a lasting NUMA problem, \\"misplaced\\"\.'
	command=$(command_of Finding misplaced)
	TZ=Asia/Tokyo PATH=$PROGRAMS:$PATH run -3 sh -c "${command/\/var\/lib\/numatop\/history/misplaced}"
	[[ $output == *misplaced*tool-placed* ]]
	wait_until command_of NodeFull swapping
	PATH=$PROGRAMS:$PATH run -0 sh -c "$(command_of NodeFull swapping)"
	wait_until command_of Blind pod
	same "$(command_of Blind pod)" 'kubectl -n numatop exec numatop-x -- numatop --check'
	wait_until command_of Finding pod
	[[ $(command_of Finding pod) == 'kubectl -n numatop exec numatop-x -- numatop -i /var/lib/numatop/history.db --check --rows 20 --from '* ]]
	ask rules
	holds '.[0].data.groups[].rules | all(.health != "err" and .annotations.command)'
	lacks out 'error expanding'

	# Most of a machine's panels have data for one with a finding. The rest need one with no source.
	while read -r query; do
		if [[ $query =~ ^label_values\((.*),\ ([a-z]+)\)$ ]]; then
			has_values "${BASH_REMATCH[@]:1}"
		else
			wait_until has_data "(${query//\$instance/misplaced}) or (${query//\$instance/swapping})"
		fi
		count=$((count + 1))
	done < <(jq -r '.templating.list[].definition // empty, .panels[].targets[]?.expr' "$DASHBOARD" |
		sed 's/$job/numatop/g; s/$__range_ms/60000/; s/$__range/1m/; s/$__interval_ms/1000/; s/$__interval/1s/')
	same "$count" "$(grep -cE '"(expr|definition)"' "$DASHBOARD")"
}
