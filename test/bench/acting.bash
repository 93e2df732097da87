# shellcheck shell=bash
# shellcheck disable=SC2154 # The harness and the main script set the variables.
# --auto beside numad, the kernel's balancer and doing nothing, in the guest. The scenes are in
# ../guest/contest.bash, and every figure is the load's own or the kernel's.

# contest_figures FOLDER: one JSON object. Each quarter of a second counts alike in a share, however
# little work was done in it.
contest_figures() {
	local masks=kept

	[[ -e $1/finished ]] || die "the scene ${1##*/} failed: $(<"$1/log")"
	cmp -s "$1"/masks.{before,after} || masks=changed
	jq -n --slurpfile moments "$1/moments" --arg masks $masks '
		def share: map(select(.rounds > 0) | 100 * .remote / .rounds) | add / length;
		$moments as [$from, $to]
		| [inputs | .load = input_filename | .time -= $from.time] | ($to.time - $from.time) as $span
		| (group_by(.load) | map([(map(select(.time <= 0))[-1] // .[0]), map(select(.time <= $span))[-1]])) as $ends
		| map(select(.time > 0.25 and .time <= $span)) as $reports
		| { share: ($reports | share), moved: ($to.moved - $from.moved), $masks,
		    first: ($reports | map(select(.rounds > 0))[:1] | share),
		    course: ($reports | group_by(.time / $span * 6 | ceil) | map(share)),
		    faults: ($ends | map(.[1].faults - .[0].faults) | add),
		    cpus: ($ends | map((.[1].cpu_s - .[0].cpu_s) / (.[1].time - .[0].time)) | add),
		    asleep: ($reports | map(.asleep_ms) | max), queued: ($reports | map(.queued_ms) | max),
		    gap: ($reports | map(.gap_ms) | max) }' "$1"/*.reports
}

contest_line() {
	printf '%-15s %-9s %7s  %-23s %5s %7s %7s %7s %7s %7s  %s\n' "$@"
}

# figure_of SITUATION ACTOR KEY
figure_of() {
	jq ".$3" "$scratch/$1.$2"
}

# play_contest SITUATION: each actor has a guest of its own, since one leaves its traces in the next.
play_contest() {
	local actor cells

	for actor in nothing balancer numad numad_2s auto; do
		"$here/../guest/guest" --node-mib 1024 --timeout $((span + 300)) -- \
			"$here/../guest/stage" "$build" "contest $1 $actor $span" | tar -xmf - -C "$scratch"
		contest_figures "$scratch/contest_$1_${actor}_$span" >"$scratch/$1.$actor"
		mapfile -t cells < <(jq -r 'def tenths: . * 10 | round / 10;
			(.share | tenths), (.course | map("   \(round)"[-3:]) | join(" ")), (.cpus | tenths),
			.moved, .faults, (.asleep, .queued, .gap | tenths), .masks' "$scratch/$1.$actor")
		contest_line "$1" $actor "${cells[@]}"
	done
}

# Of numad's two settings, the better one counts.
judge_contest() {
	local ours balancer numad

	if [[ $1 == bound || $1 == right ]]; then
		ours=$(figure_of "$1" auto moved)
		row "$1: moved" "$ours pages" "masks $(figure_of "$1" auto masks | tr -d '"')" nothing \
			"$(verdict "$ours == 0 && $(figure_of "$1" auto masks) == \"kept\"")"
	elif [[ $1 == misplaced ]] && holds "$(jq -s 'map(.first) | min' "$scratch/$1".*) < 50"; then
		row "$1: remote" void "the scheduler mended a load"
	else
		ours=$(figure_of "$1" auto share) balancer=$(figure_of "$1" balancer share)
		numad=$(jq -s 'map(.share) | min' "$scratch/$1".numad{,_2s})
		row "$1: remote" "$(calc %.1f "$ours")%" \
			"balancer $(calc %.1f "$balancer"), numad $(calc %.1f "$numad")" least \
			"$(verdict "$ours < $balancer && $ours < $numad")"
	fi
	ours=$(figure_of "$1" auto asleep)
	row "  longest sleep" "$ours ms" "with nothing $(figure_of "$1" nothing asleep) ms" "< 10 ms" \
		"$(verdict "$ours < 10")"
}

bench_acting() {
	local span=${SPAN:-20} situations situation

	read -ra situations <<<"${SITUATIONS:-misplaced shared phases oversubscribed bound right}"
	[[ $span =~ ^[1-9][0-9]+$ ]] || die "SPAN takes a whole number of seconds, from 10"
	echo "Acting, for $span s in an emulated guest. These figures are modelled, and not of hardware."
	contest_line scene actor remote% 'in each sixth' CPUs moved faults asleep queued 'gap ms' masks
	for situation in "${situations[@]}"; do
		play_contest "$situation"
	done
	for situation in "${situations[@]}"; do
		judge_contest "$situation"
	done
}
