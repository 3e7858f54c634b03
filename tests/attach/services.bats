#!/usr/bin/env bats
# Attached to real services that leak, growth names the leak, and they answer throughout.
# shellcheck disable=SC2034,SC2317 # The helpers read RESTING and call request.

load ../common
load ../runtime/common
load ../runtime/measure
load attach

# Gives a service twelve rounds of requests while it is attached to, and one before and after.
# usage: serve_attached REQUEST-FUNCTION
serve_attached() {
	"$1" 0
	start_attach
	for round in {1..12}; do
		# A steady load. In a burst of half a second, one stall of the machine would be its end.
		sleep 0.2
		"$1" "$round"
		dmprof ctl "$PID" dump
	done
	stop_attach
	"$1" 13
	check_dumps
	assert_rows_add_up --at last run
}

# Prints the growing rows that have a stack, the largest gain first.
# usage: growing DIM
growing() {
	dmprof growth --json --by "$1" run |
		jq -r '[.rows[] | select(.verdict == "growing").name | select(startswith("[") | not)
			| sub(".*/"; "")] | join(" ")'
}

@test "a C server" {
	request() { ask leak; }
	start_resting "$PROGRAMS/obedient"
	serve_attached request
	stop_resting
	assert_equal "$(growing caller)" leak
}

@test "redis-server" {
	request() { redis debug populate 2000 "round$1" 500; }
	in_time redis-server --port 0 --unixsocket redis.sock --save '' --enable-debug-command yes \
		--pidfile redis.pid >redis.log 3>&- &
	RESTING=$!
	wait_until redis ping
	PID=$(<redis.pid)
	serve_attached request
	stop_redis
	assert_contains "$(growing kind)" heap
	assert_between "$(dmprof export folded --at last run | awk '/;debugCommand;/ { sum += $NF } END { print sum }')" \
		12000000 16000000
}

@test "a Flask service under gunicorn" {
	request() { curl -sf --unix-socket socket "http://localhost/{item,score,page}/$1.[1-12]" >/dev/null; }
	PYTHONDONTWRITEBYTECODE=1 in_time /usr/bin/python3 -m gunicorn --pythonpath "$SOURCE/tests/runtime/python" \
		--bind unix:socket --timeout 0 --pid server.pid shop:application 2>log 3>&- &
	local server=$!
	wait_until request 0
	PID=$(pgrep -P "$(<server.pid)")
	serve_attached request
	kill "$(<server.pid)"
	wait $server
	assert_equal "$(growing caller-source | cut -d ' ' -f 1,2 | tr ' ' '\n' | sort | xargs)" "shop.py:12 shop.py:18"
}

@test "a node service" {
	request() { curl -sf --unix-socket socket "http://localhost/[1-10]" >/dev/null; }
	start_resting node -e '
		const kept = [];
		require("http").createServer((request, response) => {
			kept.push(Buffer.alloc(200000, 1));
			response.end("served");
		}).listen("socket", () => console.log("%d", process.pid));
		process.stdin.on("end", process.exit).resume();'
	serve_attached request
	stop_resting
	assert_equal "$(dmprof growth --json --by function run |
		jq -r '.rows[] | select(.name == "[array buffers]").verdict')" growing
}
