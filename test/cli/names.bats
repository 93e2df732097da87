#!/usr/bin/env bats
# Process names are untrusted: each has to arrive whole, inert and aligned.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=test/cli/screen.bash
source "$BATS_TEST_DIRNAME/screen.bash"

NAMES=(plain 'a) b' '%s%n' '=1+1' $'new\nline' $'\e[2J\e[31m' $'half\xe6\x95' '数据库' 'q"\z')
SHOWN=(plain 'a) b' '%s%n' '=1+1' 'new\nline' '\x1b[2J\x1b[31m' 'half\xe6\x95' '数据库' 'q"\z')

start_all() {
	local name

	PIDS=()
	for name in "${NAMES[@]}"; do
		start_mgen -k sleep -m 1 -n "$name"
		PIDS+=("$LOAD")
	done
	SCOPE=$(IFS=, && echo "${PIDS[*]}")
}

# Each name is on its process's row, and all those rows are equally wide up to any command line.
lists_all() {
	local i row widths=()

	for i in "${!PIDS[@]}"; do
		row=$(grep -aE "^ *${PIDS[i]} " "$1")
		[[ $row == *" ${SHOWN[i]} "* ]] || fail "No '${SHOWN[i]}' in: $row" || return
		widths+=("$(wc -L <<<"${row%% /*}")")
	done
	same "$(printf '%s\n' "${widths[@]}" | sort -u)" "${widths[0]}" &&
		lacks "$1" '[[:cntrl:]]' &&
		iconv -f UTF-8 -t UTF-8 "$1" >/dev/null
}

@test "odd names are whole, inert and aligned in text and in the dump, in any locale" {
	start_all
	for locale in C.UTF-8 C; do
		LC_ALL=$locale brief -p "$SCOPE" -d dump >text
		lists_all text
		lists_all dump
	done
}

@test "odd names survive JSON" {
	start_all
	brief -p "$SCOPE" --format json >out
	iconv -f UTF-8 -t UTF-8 out >/dev/null
	lacks out '[[:cntrl:]]'
	for i in "${!PIDS[@]}"; do
		if [[ ${SHOWN[i]} == half* ]]; then
			holds "rows(${PIDS[i]})[0].comm | test(\"^half\\ufffd+\$\")"
		else
			same "$(figure "rows(${PIDS[i]})[0].comm")" "${NAMES[i]}"
		fi
	done
}

@test "odd names are whole, inert and aligned on the screen" {
	start_all
	open_screen 80x24 -p "$SCOPE" -d dump
	eventually lists_all screen
	resize 200x50
	see '^.{150,}$' "^ *${PIDS[-1]} .* /"
	eventually lists_all screen
	quit
}

@test "an odd name is inert in a summary line" {
	start_mgen -k sleep -m 1 -n $'%s%n\e[2J\n'
	open_screen 80x24 -p "$LOAD" -d dump
	press t
	see 'threads in "%s%n\\x1b\[2J\\n"'
	quit
	contains dump 'threads in "%s%n\\x1b\[2J\\n"'
	lacks dump '[[:cntrl:]]'
}

@test "-p finds a process by an odd name" {
	start_mgen -k sleep -m 1 -n "$BASHPID) %n"$'\n'
	brief -p "$BASHPID) %n"$'\n' --format json >out
	holds "rows | map(.pid) == [$LOAD]"
}
