# shellcheck shell=bash
# Parsing, decoding and folding generated IBS records: see decode.c.

# decode_row FIGURE MIX
decode_row() {
	local rates median least most
	rates=$("${BUILD:-build}/bench-decode" "$2") || die "bench-decode failed"
	read -r median least most <<<"$rates"
	row "$1" "$median M/s" "$least to $most, on one core" ">= 5 M/s" "$(verdict "$median >= 5")"
}

bench_decode() {
	decode_row "IBS samples folded, usual mix" mixed
	decode_row "  if all are loads from DRAM" memory
}
