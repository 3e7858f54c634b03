#!/usr/bin/env bats
# Programs as conda-forge builds them, each with an allocator built in, against their own statistics.
# shellcheck disable=SC2030,SC2031 # Each test has its own SERVER.

load ../common
load ../runtime/common
load ../cli/advice/common
load allocators

teardown() {
	[ -z "${SERVER-}" ] || kill -KILL "$SERVER" 2>/dev/null || true
}

valkey() {
	valkey-cli -s socket "$@" | tr -d '\r'
}

# usage: valkey_says KEY
valkey_says() {
	valkey info everything | sed -n "s/^$1://p"
}

# usage: kind_bytes KIND
kind_bytes() {
	dmprof summary --json --at last --by kind run | jq --arg kind "$1" '[.rows[] | select(.name == $kind).resident] | add // 0'
}

mongo() {
	/usr/bin/python3 "$HERE/mongo_client.py" "$SOCKET" "$1"
}

# It listens only on a socket, whose path must be short and absolute.
# usage: start_mongod LAUNCHER...
start_mongod() {
	command -v mongod || skip "it needs mongod"
	SOCKET=$PWD/socket
	mkdir data
	"$@" mongod --dbpath data --bind_ip "$SOCKET" --nounixsocket --wiredTigerCacheSizeGB 0.25 \
		--setParameter diagnosticDataCollectionEnabled=false >log 2>&1 3>&- &
	SERVER=$!
	disown
	wait_until grep -q 'Waiting for connections' log
}

# The leaking client runs until the server is killed.
# usage: assert_why_names FUNCTION CLIENT...
assert_why_names() {
	"${@:2}" >/dev/null 2>&1 3>&- &
	dmprof why --json --for 4 -o run "$SERVER" >found
	assert_equal "$(meta Unhooked "$(last_dumps)")" ""
	assert_json found "any(.findings[]; .function and (.text | contains(\"$1\")))"
}

@test "valkey: its used_memory, who pins the slack, and a purge" {
	command -v valkey-server || skip "it needs valkey"
	dmprof record -q --interval 0 -o run -- valkey-server --port 0 --unixsocket socket --save '' >log 2>&1 3>&- &
	wait_until test -S socket
	SERVER=$(valkey_says process_id)
	value=$(printf %0100d 0)
	seq 200000 | sed "s/.*/SET cache:& $value/" | valkey --pipe
	dmprof ctl "$SERVER" dump
	assert_near "$(heap_bytes)" "$(valkey_says used_memory)" 2

	seq 200000 | sed -n '/0$/!s/.*/DEL cache:&/p' | valkey --pipe
	dmprof ctl "$SERVER" dump
	dmprof summary --json --at last run >found
	assert_json found '.findings[] | select(.topic == "fragmented") | .bytes > 15000000 and (.function | test("^create.*Object"))'

	valkey flushall sync
	dmprof ctl "$SERVER" purge
	dmprof ctl "$SERVER" dump
	# Over 20 MB were freed, which jemalloc alone would give back over ten seconds.
	assert_between "$(kind_bytes heap-free)" 0 4000000
	valkey shutdown nosave
	wait
}

@test "valkey: why finds a list that nobody trims" {
	command -v valkey-server || skip "it needs valkey"
	valkey-server --port 0 --unixsocket socket --save '' >log 2>&1 3>&- &
	SERVER=$!
	disown
	wait_until test -S socket
	assert_why_names lpInsert valkey -r -1 -i 0.002 rpush audit "$(printf %04000d 0)"
}

# mongod goes on writing in the background, so a dump counts only if its own count stood still.
dump_at_rest() {
	local before
	before=$(mongo allocated)
	dmprof ctl "$SERVER" dump
	ALLOCATED=$(mongo allocated)
	((before - ALLOCATED < ALLOCATED / 400 && ALLOCATED - before < ALLOCATED / 400))
}

@test "mongod: its tcmalloc's count" {
	start_mongod dmprof record -q --interval 0 -o run --
	mongo insert
	wait_until dump_at_rest
	assert_near "$(heap_bytes)" "$ALLOCATED" 2
	assert_equal "$(meta Allocator "$(last_dumps)") $(meta Coverage "$(last_dumps)")" "tcmalloc exact"
}

@test "mongod: why finds cursors that are never closed" {
	start_mongod env
	mongo insert
	assert_why_names mongo::BSONObj::copy mongo leak
}

@test "pyarrow: each pool's count, and the line that holds it" {
	command -v python-with-arrow || skip "it needs pyarrow"
	cat >job.py <<-END
		import os, pyarrow; pyarrow.array([0])  # The first array imports pandas.
		tables = [pyarrow.array(range(i, i + 100_000)) for i in range(60)]
		print(pyarrow.total_allocated_bytes(), flush=True)
		os._exit(0)
	END
	for pool in jemalloc mimalloc system; do
		rm -rf run
		ARROW_DEFAULT_MEMORY_POOL=$pool dmprof record -q --sample 16K -o run -- python-with-arrow job.py >printed
		assert_equal "$pool$(meta Unhooked "$(last_dumps)")" $pool
		dmprof summary --json --at last --by caller-source --where kind=heap run >found
		assert_json found '.rows[0].name | endswith("job.py:2")'
		assert_near "$(jq '.rows[0].virtual' found)" "$(<printed)" 2
		assert_contains "$(dmprof why run)" job.py:2
	done
}
