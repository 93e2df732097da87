# Drives the screen in a private tmux. Checks read the file "screen", which `look` refreshes.

terminal() {
	tmux -u -f /dev/null -S "$BATS_TEST_TMPDIR/tmux" "$@" 3>&-
}

# open_terminal COLUMNSxLINES SHELL_CODE: the code can use $NUMATOP. The terminal outlives it, and
# the files "modes.before", "modes.after" and "status" tell how it went.
open_terminal() {
	rm -f status pid
	cat >session <<-END
		NUMATOP=$(printf %q "$NUMATOP")
		export TERM=screen
		unset NO_COLOR LINES COLUMNS
		trap : INT QUIT
		stty -g >modes.before
		(echo \$BASHPID >pid; $2)
		code=\$?
		stty -g >modes.after
		echo \$code >status
		exec cat >leftover
	END
	SESSION=$((${SESSION:-0} + 1))
	mv session "session.$SESSION"
	terminal new-session -d -s "s$SESSION" -c "$PWD" -x "${1%x*}" -y "${1#*x}" \
		bash "session.$SESSION"
}

# open_screen COLUMNSxLINES ARGUMENT...: returns at the first table. WITH holds variables for it.
open_screen() {
	open_terminal "$1" "${WITH:-} exec \"\$NUMATOP\" --source timer --interval 0.2 $(printf '%q ' "${@:2}")"
	see 'interval: '
}

press() {
	terminal send-keys -t "s$SESSION:" "$@"
}

resize() {
	terminal resize-window -t "s$SESSION:" -x "${1%x*}" -y "${1#*x}"
}

# look [-e]: with -e, attributes and colours too.
look() {
	terminal capture-pane -t "s$SESSION:" -p "$@" >screen
}

# A capture can fall in the middle of a redraw, so every check of the screen is retried.
eventually() {
	wait_until look_and "$@"
}

look_and() {
	look ${STYLED:+-e} && "$@"
}

# see REGEX...: all of them at once.
see() {
	eventually shows "$@"
}

shows() {
	local pattern

	for pattern; do
		contains screen "$pattern" || return
	done
}

# The table's heading and rows.
table() {
	sed -E -e '1,/interval: /d' -e '$d' -e '/^($|(HEALTHY|FINDINGS|UNKNOWN): )/d' screen
}

# cell FIRST_CELL TITLE: for tables whose texts have no spaces.
cell() {
	table | tr -d '*~' | awk -v key="$1" -v title="$2" '
		NR == 1 { for (i = 1; i <= NF; i++) if ($i == title) column = i }
		NR > 1 && column && $1 == key { print $column }'
}

# cell_near FIRST_CELL TITLE TRUTH TOLERANCE
cell_near() {
	near "$(cell "$1" "$2")" "$3" "$4" || fail "$(<screen)"
}

# rows_are FIRST_CELL...
rows_are() {
	same "$(table | awk 'NR > 1 { print $1 }' | xargs)" "$*"
}

# has_selected FIRST_CELL: that row is in reverse video.
has_selected() {
	look -e && contains screen $'\e\\[([0-9];)*7m(\e\\[[0-9;]*m)* *'"$1 "
}

# exits_with STATUS: and leaves the terminal as it found it.
exits_with() {
	wait_until test -s status &&
		same "$(<status)" "$1" &&
		same "$(<modes.after)" "$(<modes.before)" &&
		wait_until is_restored
}

is_restored() {
	same "$(terminal display-message -t "s$SESSION:" -p \
		'alternate #{alternate_on}, cursor #{cursor_flag}, keypad #{keypad_cursor_flag}')" \
		'alternate 0, cursor 1, keypad 0'
}

quit() {
	press q
	exits_with 0
}
