# shellcheck shell=bash
# Arithmetic, statistics and the table of results.

# calc FORMAT EXPRESSION
calc() {
	awk "BEGIN { printf \"$1\n\", ($2) }"
}

holds() {
	awk "BEGIN { exit !($1) }"
}

verdict() {
	if holds "$1"; then echo met; else echo missed; fi
}

# median_interval VALUE...: prints the median and the ends of its 95% confidence interval. That
# comes from order statistics (the sign test), so it assumes no distribution and resists outliers.
# With fewer than 6 values there is no such interval, and the ends are the extremes.
median_interval() {
	printf '%s\n' "$@" | sort -g | awk '
		{ value[NR] = $1 }
		END {
			term = tail = 0.5 ^ NR
			for (k = 0; tail <= 0.025; tail += term) {
				k++
				term *= (NR - k + 1) / k
			}
			if (k < 1)
				k = 1
			median = (value[int((NR + 1) / 2)] + value[int(NR / 2) + 1]) / 2
			print median, value[k], value[NR + 1 - k]
		}'
}

# row FIGURE MEASURED [BESIDE [TARGET VERDICT]]
row() {
	printf '%-30s %-11s %-31s %-9s %s\n' "$1" "$2" "${3-}" "${4-}" "${5-}" | sed 's/ *$//'
}

report_header() {
	local model
	model=$(awk -F ': ' '/^model name/ { print $2; exit }' /proc/cpuinfo)
	echo "$model, $(nproc) CPUs, Linux $(uname -r), uid $EUID, timer source"
	row figure measured beside target result
}
