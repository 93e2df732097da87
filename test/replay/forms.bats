#!/usr/bin/env bats
# Advice prints only commands that have been run. A fixture's file "command" has what its scene ran.

ADVICE=$BATS_TEST_DIRNAME/../../common/advice

# A pattern for each row of the table, in which a blank stands for any text.
patterns() {
	sed -nE 's/^\t\[FORM_[A-Z_]+\] = "(.*)",$/\1/p' "$1" |
		sed -E 's/\\\\/\\/g; s/[][\\.$*+?(){}|^]/\\&/g; s/@/[^#]+/g'
}

# Prints those that no scene has run.
never_run() {
	local archive pattern
	for archive in "$BATS_TEST_DIRNAME"/fixtures/*/*.tar.xz; do
		[[ -e $BATS_FILE_TMPDIR/done ]] || tar -xOf "$archive" command 2>/dev/null || true
	done | sed 's/^#.*//; s/ # .*//' >>"$BATS_FILE_TMPDIR/run"
	touch "$BATS_FILE_TMPDIR/done"
	patterns "$1" | while read -r pattern; do
		grep -qE -- "$pattern" "$BATS_FILE_TMPDIR/run" || echo "$pattern"
	done
}

@test "each form of command has been run by a scene" {
	[[ $(patterns "$ADVICE/forms.c" | wc -l) == $(grep -cE '^\s+FORM_[A-Z_]+,' "$ADVICE/forms.h") ]]
	never_run "$ADVICE/forms.c" | tee "$BATS_TEST_TMPDIR/missing"
	[[ ! -s $BATS_TEST_TMPDIR/missing ]]
}

@test "a form that no scene has run would be noticed" {
	sed 's/taskset -apc/taskset -ap/' "$ADVICE/forms.c" >"$BATS_TEST_TMPDIR/forms.c"
	[[ $(never_run "$BATS_TEST_TMPDIR/forms.c") == 'taskset -ap '* ]]
}

@test "shell.c has no words of its own" {
	grep -v '^#include' "$ADVICE/shell.c" | grep -oE '"([^"\\]|\\.)*"' | sed 's/%[sd]//g' |
		sort -u >"$BATS_TEST_TMPDIR/literals"
	cat "$BATS_TEST_TMPDIR/literals"
	grep -q '&&' "$BATS_TEST_TMPDIR/literals"
	[[ $(grep -cvE '^"[ ,;&#]*"$' "$BATS_TEST_TMPDIR/literals") == 0 ]]
}
