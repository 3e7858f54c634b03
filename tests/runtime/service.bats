#!/usr/bin/env bats
# Real services of several processes: the total of --process all against the kernel's summed Pss.

load ../common
load common

setup() {
	# The servers become other users, who cannot enter the test's own folder.
	SHARED=$(mktemp -d /tmp/dmprof-service.XXXXXX)
	cp -r "$BUILD"/{config.status,dmprof,policies} "$RUNTIME" "$SHARED"
	chmod -R a+rwX "$SHARED"
	cd "$SHARED" || return
	AS_USER=()
	[ "$(id -u)" -ne 0 ] || AS_USER=(setpriv --reuid 65534 --regid 65534 --clear-groups)
}

teardown() {
	touch finished
	[ ! -s server.pid ] || kill "$(head -n 1 server.pid)" || true
	wait
	rm -rf "$SHARED"
}

# Prints the sum of some keys of smaps_rollup over the server and its children, in bytes.
# usage: kernel_sum KEY-REGEX
kernel_sum() {
	local pid server
	server=$(head -n 1 server.pid)
	for pid in "$server" $(pgrep -P "$server"); do cat "/proc/$pid/smaps_rollup"; done |
		awk -v key="^($1):" '$1 ~ key { sum += $2 } END { printf "%d\n", sum * 1024 }'
}

# Succeeds if the newest moment of a folder has COUNT processes, and a total within 3% of the kernel's.
# usage: matches_kernel COUNT FOLDER
matches_kernel() {
	local kernel
	dmprof summary --json --process all --by process --at last "$2" >summary.json
	kernel=$(kernel_sum 'Pss|SwapPss')
	assert_equal "$(jq '.rows | length' summary.json)" "$1" &&
		assert_between "$(jq .total summary.json)" $((kernel * 97 / 100)) $((kernel * 103 / 100))
}

snapshot_matches_kernel() {
	dmprof snapshot -o snapshots --tree "$(head -n 1 server.pid)" >/dev/null && matches_kernel "$1" snapshots
}

# Each process's share of the libraries moves with whatever else the machine runs, so this tries again.
# usage: assert_at_rest COUNT
assert_at_rest() {
	eventually matches_kernel "$1" run
	eventually snapshot_matches_kernel "$1"
}

@test "gunicorn with workers" {
	cat >service.py <<-'END'
		import numpy
		TABLE = numpy.ones(10_000_000)
		def application(environment, respond):
		    respond("200 OK", [])
		    return [str(TABLE.sum()).encode()]
	END
	in_time ./dmprof record -q -o run -- /usr/bin/python3 -m gunicorn --preload --workers 3 \
		--bind unix:socket --pid server.pid service:application 2>log 3>&- &
	for _ in 1 2 3 4 5 6; do wait_until curl -sf --unix-socket socket http://localhost/; done
	assert_at_rest 4
	dmprof summary --json --process all --by kind --at last run >summary.json
	assert_between "$(jq '.total - (.rows[] | select(.name == "profiler").resident)' summary.json)" \
		$((90 * MIB)) $((200 * MIB))
}

@test "PostgreSQL after pgbench, whose shared buffers count once" {
	local programs=(/usr/lib/postgresql/*/bin)
	PATH=${programs[-1]}:$PATH
	export PGHOST=$SHARED PGUSER=postgres PGDATABASE=postgres
	"${AS_USER[@]}" initdb --no-sync --auth trust --username postgres data >log
	in_time "${AS_USER[@]}" ./dmprof record -q -o run -- postgres -D data -k "$SHARED" -c listen_addresses= \
		-c shared_buffers=128MB -c fsync=off -c autovacuum=off -c external_pid_file="$SHARED/server.pid" 2>>log 3>&- &
	wait_until pg_isready
	pgbench --quiet --initialize --scale 4 2>>log
	# Each client reads every account, and then rests for as long as this test lasts. It reads by the
	# index, since a sequential scan reuses a few buffers and leaves part of the table to workers.
	printf '%s\n' 'set enable_seqscan = off;' 'set max_parallel_workers_per_gather = 0;' \
		'select count(*) from pgbench_accounts where aid > 0 and filler is not null;' \
		'\setshell ignored sh rest.sh' >rest.sql
	echo 'while [ ! -e finished ] && [ -e server.pid ]; do sleep 0.2; done; echo 0' >rest.sh
	pgbench --no-vacuum --client 4 --transactions 500 >>log
	in_time pgbench --no-vacuum --client 3 --jobs 3 --transactions 1 --file rest.sql >>log 3>&- &
	wait_until clients_rest
	# The postmaster, the three clients' backends, and the background processes of this version.
	assert_at_rest $((1 + 3 + $(psql -Atc "select count(*) from pg_stat_activity where backend_type <> 'client backend'")))

	# The kernel's Pss_Shmem adds up to the size of what is shared, however many map it.
	shared=$(kernel_sum Pss_Shmem)
	assert_between "$shared" $((60 * MIB)) $((150 * MIB))
	dmprof summary --json --process all --by kind --at last run | jq '.rows[] | select(.name == "mmap")' >mmap.json
	assert_between "$(jq .proportional mmap.json)" $((shared * 97 / 100)) $((shared * 103 / 100))
	# Counted for each process that maps them, the buffers would be more than twice as much.
	assert_between "$(jq .resident mmap.json)" $((2 * shared)) $((4 * shared))
	assert_contains "$(dmprof summary --top 30 run 2>&1)" "postgres: checkpointer"
}

clients_rest() {
	[ "$(psql -Atc "select count(*) from pg_stat_activity where state = 'idle' and query like '%filler%'")" -eq 3 ]
}

@test "nginx" {
	cat >nginx.conf <<-END
		worker_processes 3;
		daemon off;
		pid $PWD/server.pid;
		events { worker_connections 20000; }
		http {
			access_log off;
			$(printf "%s_temp_path $PWD/temporary; " client_body proxy fastcgi uwsgi scgi)
			server { listen unix:$PWD/socket; return 200 "served"; }
		}
	END
	in_time ./dmprof record -q -o run -- /usr/sbin/nginx -e stderr -c "$PWD/nginx.conf" 2>log 3>&- &
	wait_until curl -sf --unix-socket socket http://localhost/
	wait_until test -s server.pid
	assert_at_rest 4
	assert_contains "$(dmprof summary run 2>&1)" "nginx: worker process"
}
