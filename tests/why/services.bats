#!/usr/bin/env bats
# As native.bats, for interpreters and servers. None of them listens on a network.
# shellcheck disable=SC2317 # run_cases calls them.

load ../common
load why

setup_file() {
	run_cases memoized prefork four_leaks perl_hash node_buffers node_objects redis_keys prepared \
		connections table bounded redis_steady nginx_steady query
}

# Calls a function with 1, 2, 3 and so on, five times a second at most.
# usage: keep_calling FUNCTION
keep_calling() {
	for round in {1..1500}; do
		"$1" "$round" || true
		sleep 0.2
	done
}

# Puts a load on the server that was started last, and asks about that server.
# usage: ask_under_load FUNCTION
ask_under_load() {
	local server=$PID
	spawn keep_calling "$1"
	PID=$server
	ask
}

start_redis() {
	spawn redis-server --port 0 --unixsocket socket --save ''
	eventually redis-cli -s socket ping
}

# usage: configure_nginx CONNECTIONS
configure_nginx() {
	cat >nginx.conf <<-END
		worker_processes 2;
		daemon off;
		pid $PWD/server.pid;
		events { worker_connections $1; }
		http {
			access_log off;
			$(printf "%s_temp_path $PWD/temporary; " client_body proxy fastcgi uwsgi scgi)
			server { listen unix:$PWD/socket; return 200 "served"; }
		}
	END
}

# usage: get PATH
get() {
	curl -sf --unix-socket socket "http://localhost/$1" >/dev/null
}

memoized() {
	start /usr/bin/python3 "$PLANTED/memoized.py" 0
	ask
	expect grows 'render.*memoized.py:9' 'memoized.py:9'
}

prefork() {
	start /usr/bin/python3 "$PLANTED/prefork.py"
	ask
	expect grows 'prefork.py:10'
	assert_equal "$(jq '[.findings[] | select(.function == "serve")] | length' answer.json)" 1
	for worker in $(descendants "$PID"); do
		assert_contains "$(jq -r '.findings[0].text' answer.json)" "$worker"
	done
}

four_leaks() {
	spawn /usr/bin/python3 -m gunicorn --pythonpath "$PLANTED" --bind unix:socket --timeout 0 \
		--worker-class uvicorn.workers.UvicornWorker --workers 2 four_leaks:app
	both_serve() { [ "$(grep -c 'startup complete' log)" -eq 2 ]; }
	eventually both_serve
	request() { get '{price,check,watch,session,ok}?[1-15]'; }
	request 0
	ask_under_load request
	expect grows four_leaks.py
	for handler in price check subscribe session; do
		assert_equal "$handler $(jq --arg name "\\b$handler\\b" \
			'[.findings[:4][] | select(.topic == "grows" and (.text | test($name)))] | length' answer.json)" "$handler 1"
	done
}

perl_hash() {
	start perl "$PLANTED/seen.pl"
	ask
	expect grows 'Perl_|seen.pl'
}

node_buffers() {
	start node "$PLANTED/keeps.js" buffers
	ask
	expect grows Buffer
}

node_objects() {
	start node "$PLANTED/keeps.js" objects
	ask
	expect grows 'V8|JavaScript'
}

redis_keys() {
	start_redis
	request() { redis-cli -s socket setrange "key$1" 200000 x; }
	ask_under_load request
	expect grows setrangeCommand 'setrangeCommand|sds'
}

prepared() {
	local programs=(/usr/lib/postgresql/*/bin) as_user=() folder
	PATH=${programs[-1]}:$PATH
	folder=$(mktemp -d /tmp/dmprof-why.XXXXXX)
	# shellcheck disable=SC2064 # The folder is known now.
	trap "stop_all; rm -rf $folder" EXIT
	if [ "$(id -u)" -eq 0 ]; then
		chown nobody "$folder"
		as_user=(setpriv --reuid nobody --regid nogroup --clear-groups)
	fi
	"${as_user[@]}" initdb --no-sync --auth trust --username postgres "$folder/data" >log
	spawn "${as_user[@]}" postgres -D "$folder/data" -k "$folder" -c listen_addresses= -c fsync=off \
		-c shared_buffers=16MB -c dynamic_shared_memory_type=mmap
	local server=$PID
	eventually pg_isready -h "$folder"
	statements() {
		for i in "$1"{0..7}; do
			echo "prepare s$i(int) as select c.relname, n.nspname from pg_class c join pg_namespace n
				on n.oid = c.relnamespace where c.relpages = \$1 + $i; execute s$i(-99999);"
		done
		echo '\! touch prepared'
	}
	client() { keep_calling statements | psql -qAt -h "$folder" postgres postgres; }
	spawn client
	eventually test -e prepared
	PID=$server
	ask
	expect grows 'PrepareQuery|ExecuteQuery' 'Query|Plan|copyObject'
	assert_contains "$(jq -r '.findings[].text' answer.json)" PrepareQuery
}

connections() {
	configure_nginx 60000
	dmprof why --json -- /usr/sbin/nginx -e stderr -c "$PWD/nginx.conf" >answer.json 2>log &
	echo $! >>started
	eventually get ''
	sleep 8
	kill -QUIT "$(<server.pid)"
	wait $!
	# The cause is in ngx_event_process_init, which has no name in Debian's binary.
	expect 'largest|grows' 'ngx_|nginx\+'
	assert_between "$(jq '.findings[0].bytes' answer.json)" $((2 * 60000 * 400)) $((2 * 60000 * 500))
}

table() {
	insert() { echo 'create table if not exists log(line); insert into log values (randomblob(200000));'; }
	mkfifo statements
	feed() { keep_calling insert >statements; }
	spawn feed
	spawn sh -c 'exec sqlite3 :memory: <statements'
	eventually grep -q sqlite3 "/proc/$PID/comm"
	ask
	expect grows sqlite3
}

bounded() {
	start /usr/bin/python3 "$PLANTED/memoized.py" 1000
	ask
	expect_no_alarm
}

redis_steady() {
	start_redis
	request() { redis-cli -s socket -r 20 set "key$(($1 % 5))" "$(printf '%2000d' "$1")"; }
	ask_under_load request
	expect_no_alarm
}

nginx_steady() {
	configure_nginx 512
	spawn /usr/sbin/nginx -e stderr -c "$PWD/nginx.conf"
	eventually get ''
	request() { get '[1-20]'; }
	ask_under_load request
	expect_no_alarm
}

query() {
	ask -- sqlite3 :memory: '.output /dev/null' \
		'with recursive n(i) as (select 1 union all select i + 1 from n limit 200000) select sum(i) from n'
	expect_no_alarm
}

@test "a Python cache with no bound" { assert_passed memoized; }
@test "leaking workers under a quiet master" { assert_passed prefork; }
@test "four handlers that leak through one helper, under gunicorn" { assert_passed four_leaks; }
@test "a Perl hash that is never pruned" { assert_passed perl_hash; }
@test "node's buffers" { assert_passed node_buffers; }
@test "node's objects" { assert_passed node_objects; }
@test "Redis keys that never expire" { assert_passed redis_keys; }
@test "PostgreSQL's prepared statements" { assert_passed prepared; }
@test "nginx with room for too many connections: the size, though not the function" { assert_passed connections; }
@test "an SQLite table in memory" { assert_passed table; }
@test "healthy: a Python cache with a bound" { assert_passed bounded; }
@test "healthy: Redis, whose keys are overwritten" { assert_passed redis_steady; }
@test "healthy: nginx under load" { assert_passed nginx_steady; }
@test "healthy: an SQLite query, by command" { assert_passed query; }
