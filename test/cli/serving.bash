# For the tests that run --listen or a Prometheus.

# shellcheck source=test/cli/helpers.bash
source "$(dirname "${BASH_SOURCE[0]}")/helpers.bash"

# Below the ports that the kernel gives to clients and to other tests' servers. Sets PORT.
choose_port() {
	until PORT=$((20000 + RANDOM % 10000)) && ! grep -qs ":$(printf %04X $PORT) " /proc/net/tcp{,6}; do :; done
}

# [HOST=ADDRESS:] serve ARGUMENT...: returns once it answers. Sets MONITOR.
serve() {
	choose_port
	URL=http://${HOST:-127.0.0.1:}$PORT
	spawn "${AS[@]}" "$NUMATOP" --listen "${HOST-}$PORT" --interval 0.1 "$@" >"${OUT:-out}" 2>errors
	MONITOR=$PID
	wait_until get /
}

get() {
	curl -gfsS --noproxy '*' -m "$PATIENCE" "$URL$1" "${@:2}"
}

# serves REGEX: leaves the scrape in the file "page".
serves() {
	get /metrics >page && contains page "$1"
}

# answers QUERY JQ_FILTER
answers() {
	curl -fsS --noproxy '*' -m "$PATIENCE" "http://$ADDRESS/api/v1/query" \
		--data-urlencode "query=$1" -w '\n' >out && holds ".[0].data.result | $2"
}

# start_prometheus: with the file prometheus.yml. Sets ADDRESS.
start_prometheus() {
	choose_port
	ADDRESS=127.0.0.1:$PORT
	spawn prometheus --web.listen-address "$ADDRESS" --config.file prometheus.yml --storage.tsdb.path data
	wait_until answers 'vector(1)' 'length == 1'
}
