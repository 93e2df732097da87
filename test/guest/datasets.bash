# The data that the servers of servers.bash load. It is made on the host, and kept beside the
# programs: to make it in the guest would take minutes.

# make_dataset NAME SERVER: leaves NAME.tar, of the folder that fill_NAME fills.
make_dataset() {
	local archive=${BUILD:-build}/$1.tar folder

	[[ ! $archive -nt $2 ]] || return 0
	folder=$(mktemp -d)
	mkdir "$folder/data"
	(cd "$folder" && "fill_$1") 3>&-
	tar -cf "$archive.new" -C "$folder/data" .
	mv "$archive.new" "$archive"
	rm -r "$folder"
}

# with_server SOCKET CLIENT SERVER-COMMAND...: runs the function CLIENT while the server is up.
with_server() {
	local server status=0

	"${@:3}" >server.log 2>&1 &
	server=$!
	while [[ ! -S $1 ]] && kill -0 "$server"; do
		sleep 0.1
	done
	"$2" || status=$?
	kill "$server"
	wait "$server" || status=$?
	((status == 0)) || cat server.log
	return "$status"
}

load_sysbench() {
	mariadb --no-defaults -S socket -e 'create database sbtest' &&
		sysbench oltp_read_only --db-driver=mysql --mysql-socket=socket --table-size=200000 prepare
}

fill_mariadb() {
	local options=(--no-defaults --datadir="$PWD/data" --innodb-log-file-size=8M)

	((EUID)) || options+=(--user=root)
	mariadb-install-db "${options[@]}" >install.log &&
		with_server socket load_sysbench /usr/sbin/mariadbd "${options[@]}" --socket="$PWD/socket" \
			--skip-networking --skip-grant-tables --innodb-buffer-pool-dump-pct=100
}

load_keys() {
	redis-benchmark -s socket -q -t set -r 100000 -n 600000 -d 400 -P 100 >/dev/null &&
		redis-cli -s socket save
}

fill_redis() {
	with_server socket load_keys redis-server --port 0 --unixsocket "$PWD/socket" --dir data --save ''
}

fill_h2() {
	java -cp /usr/share/java/h2.jar org.h2.tools.Shell -user sa -password sa \
		-url "jdbc:h2:$PWD/data/bench;MODE=PostgreSQL;DATABASE_TO_LOWER=TRUE" -sql \
		'create table accounts (id int primary key, balance int, filler varchar)
		 as select "X", 0, space(84) from system_range(1, 20000)'
}

make_datasets() {
	make_cluster
	make_dataset mariadb /usr/sbin/mariadbd
	make_dataset redis /usr/bin/redis-server
	make_dataset h2 /usr/share/java/h2.jar
}
