#!/usr/bin/env bats
# The HTML report, as a browser shows it.
# shellcheck disable=SC2016 # Code for jq is in single quotes.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

# Leaves what the browser shows of "report.html" in "out".
browse() {
	timeout "$((2 * PATIENCE))" "$BATS_TEST_DIRNAME/browse.py" report.html >out 2>browser.log 3>&- ||
		fail "$(tail browser.log)"
	holds '.[0] | .logged == [] and .requests == [] and (.overflows | not)'
	holds '.[0].tags | any(IN("script", "img", "a", "link", "iframe")) | not'
}

# Each number that is shown is the JSON's, to the digits that it has. RMA and LMA are in thousands.
AGREES='def agrees($row): del(.rma, .lma) | to_entries | map(select(.value | test("^[0-9.]+%?$")))
	| length > 0 and all((.value | rtrimstr("%")) as $shown | ($shown | tonumber) - ($row[.key] | tonumber)
		| fabs <= 0.56 / pow(10; $shown | split(".")[1] // "" | length));
	def agree($rows): length > 0 and ([., $rows[:length]] | transpose | all(.[1] as $row | .[0] | agrees($row)));
	def rows_of($name): $json | view($name)[0].rows;'

@test "a report asks for nothing, logs nothing, and has the figures of the JSON" {
	xz -dc "$ROOT/test/fixtures/two-nodes.data.xz" >data
	numatop -i data --format html --output report.html
	numatop -i data --format json --view processes,objects,nodes,advice >figures
	browse
	holds "$AGREES"'.[0] | (.tables.processes | agree(rows_of("processes")))
		and (.tables.objects | agree(rows_of("objects"))) and (.cards | agree(rows_of("nodes")))
		and (.advice | agree(rows_of("advice"))) and .advice[0].cause == rows_of("advice")[0].cause' \
		--slurpfile json figures
	holds '.[0] | .headline == "Time is lost to remote memory" and .arrows == 1'
}

@test "32 nodes fit the page, and the flames have each process's share of the remote accesses" {
	"$PROGRAMS/tool-perfdata" -g -n 32 8000 >data
	numatop -i data --format html >report.html
	browse
	holds '.[0] | (.cards | length) == 32 and .arrows == 16 and .figure == ["37.5%"]
		and (["load1: 16.7%", "load2: 33.3%", "load3: 50.0%"] - .flames) == []'
}

@test "names stay text" {
	local name pids=()

	for name in 'a) b' '%s%n' '=1+1' $'new\nline' $'\e[2J\e[31m' $'half\xe6\x95' '数据库' \
		'</script>' '"><img src=x>' '<!--&amp;'; do
		start_mgen -k sleep -m 1 -n "$name"
		pids+=("$LOAD")
	done
	brief --format html -p "$(IFS=, && echo "${pids[*]}")" >report.html
	iconv -f UTF-8 -t UTF-8 report.html >/dev/null
	browse
	same "$(figure '.[0].tables.processes[].comm' | sort)" "$(printf '%s\n' 'a) b' '%s%n' '=1+1' 'new\nline' \
		'\x1b[2J\x1b[31m' 'half\xe6\x95' '数据库' '</script>' '"><img src=x>' '<!--&amp;' | sort)"
}

@test "a report takes no views" {
	fails_with 'has its own views' brief --format html --view nodes
	fails_with 'are for text, json and csv' brief --format html --rows 3
}
