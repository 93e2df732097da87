#!/usr/bin/env bats
# The two manual pages, --help, the column tables and the completion all tell the same story.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

MANUAL=$ROOT/numatop.8
REFERENCE=$ROOT/numatop.7

views() {
	numatop --help | sed -n 's/^Views: //p' | tr ' ' '\n'
}

@test "the manual's options are those of --help" {
	same "$(sed -n '/^.Sh OPTIONS/,/^.Sh KEYS/p' "$MANUAL" | grep '^\.It Fl' |
		grep -oE 'Fl -?[a-z][a-z0-9-]*' | sed 's/Fl /-/' | sort | xargs)" \
		"$(numatop --help | grep -oE '^ +(-.,? )?(--[a-z0-9-]+)?' | grep -oE -- '--?[a-z][a-z0-9-]*' | sort | xargs)"
}

@test "the manual has at most 6,000 words" {
	words=$(wc -w <"$MANUAL")
	((words > 1000 && words <= 6000))
}

# items PAGE SECTION: prints the names that the section lists.
items() {
	sed -n "/^.Sh $2/,/^.Sh /s/^\.It Cm //p" "$1" | sort | xargs
}

@test "both pages have the views of --help" {
	same "$(items "$MANUAL" 'WINDOWS AND VIEWS')" "$(views | sort | xargs)"
	same "$(items "$REFERENCE" 'VIEWS IN DEPTH')" "$(views | sort | xargs)"
}

@test "neither page names an option that --help lacks, or a document that is missing" {
	local word
	numatop --help | grep -oE -- '--[a-z][a-z0-9-]*' >options
	grep -ohE '(Fl -|--)[a-z][a-z0-9-]*' "$MANUAL" "$REFERENCE" | sed 's/Fl /-/' | sort -u >named
	contains named '^--what-if$'
	same "$(grep -vxFf options named)" ''
	grep -ohE 'docs/[a-z]+\.md' "$MANUAL" "$REFERENCE" | sort -u >documents
	contains documents sampling
	while read -r word; do
		[[ -f $ROOT/$word ]]
	done <documents
}

# Leaves a recording that has every view's figures in "perf.data".
print_view() {
	[[ -e perf.data ]] || "$PROGRAMS/tool-perfdata" -g 100 >perf.data
	numatop -i perf.data --view "$@"
}

@test "the reference names every key and every title of every view" {
	local view word missing=''
	grep -E '^\.(It|Sy|Li|Pq|Cm) ' "$REFERENCE" | tr -s ' ' '\n' >words
	for view in $(views); do
		if [[ $view == cache ]]; then
			print_view cache,nodes | sed -n '/^Cache/{n;p}' >columns
		else
			print_view "$view" --format csv | head -n 1 | tr -d '\r' | tr , ' ' >columns
			print_view "$view" | sed -n '/interval: /{n;p}' >>columns
		fi
		# The histogram's title is its scale.
		for word in $(tr ' ' '\n' <columns | grep -vxE '[0-9]+K?'); do
			grep -qxF -- "$word" words || missing+=" $view:$word"
		done
	done
	same "$missing" ''
}

# completes WORD...: prints what is offered for the last.
completes() {
	# shellcheck source=contrib/numatop.bash-completion
	source "$ROOT/contrib/numatop.bash-completion"
	COMP_WORDS=("$NUMATOP" "$@") COMP_CWORD=$#
	_numatop "$NUMATOP" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
	echo "${COMPREPLY[*]}"
}

@test "completion offers options, views, choices that are taken, and only plain names" {
	local option choice
	same "$(completes --mig)" '--migrate --migrate-rate'
	same "$(completes --view nodes,p)" 'nodes,processes nodes,pages nodes,placement'
	for option in --format --source --group --weight --call-graph --l3missonly --cnt-ctl --swfilt -s -l; do
		for choice in $(completes "$option" ''); do
			numatop "$option" "$choice" --version >/dev/null
		done
	done
	start_mgen -k sleep -m 1 -n 'offered.name'
	# shellcheck disable=SC2016 # It must not be expanded.
	start_mgen -k sleep -m 1 -n 'offered$(>x)'
	same "$(completes -p offered)" offered.name
	[[ ! -e x ]]
}
