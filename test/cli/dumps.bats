#!/usr/bin/env bats
# The IBS decoder on registers from real processors.

# shellcheck source=test/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

# published FIELD: its number in the caller's $decoding, or 0 if it is not there.
published() {
	if [[ " $decoding" =~ \ $1\ ([0-9]+) ]]; then echo "${BASH_REMATCH[1]}"; else echo 0; fi
}

@test "published register dumps are decoded as they were published" {
	local dumps=$ROOT/../shared/data/ibs-values.tsv none=0x0000000000000000 count=0
	local data2 data3 linear physical decoding caps op level remote modified

	[[ -f $dumps ]] || skip "there are no register dumps beside this checkout"
	while IFS=$'\t' read -r data2 data3 linear physical decoding; do
		caps=3ff op=store level=unknown remote=0 modified=0
		[[ $decoding != *L3MissOnly* ]] || caps=bff
		[[ $(published LdOp) == 0 ]] || op=load
		# The source is valid only for a load that missed.
		case "$op $(published DcMiss) $decoding" in
		"$op 0 "*) level=L1 ;;
		load*=DRAM*) level=DRAM remote=$(published RmtNode) ;;
		load*'near CCX'*) level=peer-cache modified=$((!$(published CacheHitSt))) ;;
		esac
		same "$("$PROGRAMS/tool-ibs-decode" "$caps" "$data2" "$data3" "$linear" "$physical")" \
			"$op $level remote=$remote modified=$modified walk=$(published DcL2TlbMiss) cycles=$(
				published DcMissLat) ${linear/-/$none} ${physical/-/$none}"
		count=$((count + 1))
	done < <(grep '^registers' "$dumps" | cut -f 7-10,14)
	same "$count" 4
}
