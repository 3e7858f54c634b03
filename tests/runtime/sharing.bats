#!/usr/bin/env bats
# Looking at processes that share pages leaves those pages shared.

load ../common
load common
load measure

# Prints a field of smaps_rollup, in KiB, for PID and then for each of its children.
# usage: rollup FIELD
rollup() {
	local pid
	for pid in "$PID" $(pgrep -P "$PID"); do
		awk -v field="$1:" '$1 == field { print $2 }' "/proc/$pid/smaps_rollup"
	done
}

# Files are left out, since a share of them changes with whatever else the machine runs.
summed_pss() {
	{ rollup Pss_Anon && rollup Pss_Shmem; } | awk '{ sum += $1 } END { print sum }'
}

@test "a prefork server's summed Pss, exact, sampled and with frequent dumps" {
	for shape in block huge small holes raw; do
		for mode in --interval=0.02 --sample=512K; do
			rm -rf run
			PSS_SLACK_KIB=0 assert_unharmed $mode -- "$PROGRAMS/prefork" $shape
			assert_between "$(sort -n weights.plain | tail -n 1)" $((95 * 1024)) $((110 * 1024))
			assert_equal "$(compgen -G 'run/*.0002.heap' | wc -l)" 4
		done
	done
}

@test "the same under the other allocators" {
	for allocator in libjemalloc.so.2 libtcmalloc_minimal.so.4 libmimalloc.so; do
		rm -rf run
		LD_PRELOAD=$allocator assert_unharmed -- "$PROGRAMS/prefork" holes
	done
}

@test "a snapshot changes no process's Pss or Private_Dirty, and maps no page" {
	for shape in block huge small raw; do
		start_resting "$PROGRAMS/prefork" $shape rest
		before=$(rollup Pss_Anon && rollup Private_Dirty && rollup Rss)
		for pid in "$PID" $(pgrep -P "$PID"); do
			dump=$(dmprof snapshot -o run "$pid")
			[ $shape = raw ] || assert_between "$(figure resident kind heap-other "$dump")" $((99 * MIB)) $((104 * MIB))
			assert_between "$(figure resident kind,module 'binary|libc.so.6' "$dump")" 4096 $((3 * MIB))
		done
		assert_equal "$(rollup Pss_Anon && rollup Private_Dirty && rollup Rss)" "$before"
		stop_resting
	done
}

# Sets PSS to the summed Pss of gunicorn and three workers that have each served a request.
# usage: weigh_gunicorn [WRAPPER...]
weigh_gunicorn() {
	rm -rf run gunicorn.pid ready.*
	in_time "$@" /usr/bin/python3 -m gunicorn --preload --workers 3 --bind unix:socket --pid gunicorn.pid \
		--config hooks.py service:application 2>log 3>&- &
	wait_until has_files 3 'ready.*'
	PID=$(<gunicorn.pid)
	[ $# -eq 0 ] || wait_until has_files 4 'run/*.0003.heap'
	assert_equal "$(curl -s --unix-socket socket http://localhost/)" 10000000.0
	PSS=$(summed_pss)
	kill "$PID"
	wait $!
}

@test "gunicorn with --preload, three workers and a numpy array" {
	cat >service.py <<-'END'
		import numpy
		TABLE = numpy.ones(10_000_000)
		def application(environment, respond):
		    respond("200 OK", [])
		    return [str(TABLE.sum()).encode()]
	END
	echo 'def post_worker_init(worker): open(f"ready.{worker.pid}", "w").close()' >hooks.py
	weigh_gunicorn
	plain=$PSS
	assert_between "$plain" $((80 * 1024)) $((160 * 1024))
	for mode in --interval=0.1 --sample=512K; do
		weigh_gunicorn dmprof record -q -o run $mode --
		assert_pss_unharmed "$plain" "$PSS"
	done
}

@test "where memory cannot be read, the dump says so" {
	in_time "$PROGRAMS/filter" refuse pipe2 dmprof record -q -o run -- "$PROGRAMS/ledger" known 2>errors
	assert_contains "$(<errors)" "its memory cannot be read"
	assert_contains "$(dmprof summary --at last run 2>&1)" "its memory cannot be read"
}
