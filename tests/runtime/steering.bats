#!/usr/bin/env bats
# dmprof.h and dmprof ctl.

load ../common
load common
load measure

# usage: span FIELD NAME
span() {
	dmprof phases --json run | jq --arg name "$2" ".rows[] | select(.name == \$name).$1"
}

@test "a program runs with and without the library, PIE or not, from C and C++" {
	cat >tiny.c <<-'END'
		#include <dmprof.h>
		int main(void)
		{
			DMPROF_SPAN("main");
			DMPROF_SPAN("again");
			return dmprof_dump("asked") == 0 ? 0 : errno;
		}
	END
	local how
	for how in 'gcc -std=c99 -fpie -pie' 'gcc -std=c89 -fno-pie -no-pie' \
		'clang -fno-pie -no-pie -fuse-ld=lld' 'g++ -x c++ -std=c++98 -Wold-style-cast' \
		'clang++ -x c++ -std=c++20 -O2 -Wzero-as-null-pointer-constant'; do
		$how -Wall -Wextra -Wconversion -pedantic -Werror -I "$SOURCE/src/runtime" -o tiny tiny.c
		run -38 ./tiny
		record -- ./tiny
		assert_equal "$(meta Reason run/*.heap | grep -c asked)" 1
	done
	"$PROGRAMS/steering" absent
}

@test "DMPROF_DISABLE compiles every call away" {
	local level
	for level in -O0 -O2; do
		gcc $level -Wall -Wextra -Werror -DDMPROF_DISABLE -D_GNU_SOURCE -I "$SOURCE/src" -o disabled \
			"$SOURCE/tests/runtime/programs/steering.c"
		assert_equal "$(nm disabled | grep -E 'dlsym|dmprof_[^e]')" ''
		record -- ./disabled absent
	done
}

@test "counters and the profile in memory need no folder" {
	LD_PRELOAD=$RUNTIME "$PROGRAMS/steering" count
	LD_PRELOAD=$RUNTIME "$PROGRAMS/steering" in-memory
	assert_equal "$(ls -A)" ''
	record -- "$PROGRAMS/steering" count
}

@test "a server's bytes by context, pool and thread" {
	record --thread-names -- "$PROGRAMS/server" serve
	assert_equal "$(figure virtual context,kind,pool 'get/request/parse|heap|[heap]')" $((150 * 1200))
	assert_equal "$(figure virtual context,kind,pool 'put/request/parse|heap|[heap]')" $((50 * 30200))
	assert_equal "$(figure resident pool,context 'answers|get/request')" $((50 * 4096))
	assert_equal "$(figure resident pool,context 'answers|put/request')" $((50 * 4096))
	assert_equal "$(figure resident pool,kind 'sessions|heap')" $((200 * 512))
	assert_equal "$(figure blocks pool,kind,function 'answers|mmap|take_from_pool')" 100
	assert_equal "$(figure resident kind,function 'mmap|make_pools')" $((MIB - 100 * 4096))
	assert_equal "$(figure resident kind,function 'heap|make_pools')" $((MIB - 200 * 512))
	assert_equal "$(figure virtual thread,kind 'reader|heap')" $((150 * 1000 + 50 * 30000 + 200 * 522))
	assert_equal "$(figure virtual thread,kind 'writer|heap')" $((200 * 200))
	assert_rows_add_up --at last run

	# The thread's name is the outermost frame, and pools do not change the classic rows.
	assert_equal "$(dmprof stacktrace --at last run | awk '$NF == "writer" { sum += $1 } END { print sum }')" 40000
	assert_equal "$(dmprof stacktrace --at last run | awk '/make_pools/ { print $1 }' | xargs)" "$MIB $MIB"

	assert_equal "$(span count get/request) $(span count put/request/parse)" '150 50'
	assert_equal "$(span retained put/request)" $((50 * 30200))
	assert_equal "$(span 'waiting_seconds >= 150 * 0.05' get/request)" true
	assert_equal "$(span 'running_seconds < 150 * 0.05' get/request)" true
}

@test "pools nest, are reset, and go with their host" {
	record -- "$PROGRAMS/steering" pools
	assert_equal "$(figure virtual pool outer) $(figure virtual pool inner)" '496000 4000'
	assert_equal "$(figure virtual pool reset) $(figure_if_any virtual pool gone)" '400 0'
	assert_equal "$(figure virtual kind heap)" "$(dmprof stacktrace --at last run |
		awk '$5 !~ /^\[/ { sum += $1 } END { print sum }')"
}

@test "pools go with a host that is from before the start, or is remapped" {
	record --paused -- "$PROGRAMS/steering" other-hosts
	assert_equal "$(<recorded.out)" $'kept 800\nother-hosts: done'
}

@test "a spike is its own span's peak, and not its neighbours'" {
	record -- "$PROGRAMS/steering" spike
	assert_between "$(span peak_rss spike)" $((200 * MIB)) $((220 * MIB))
	assert_between "$(span peak_rss before)" 1 $((20 * MIB))
	assert_between "$(span peak_rss after)" 1 $((20 * MIB))
	assert_equal "$(span retained spike) $(span retained after)" '0 3000'
}

@test "ten million spans stay bounded, and their statistics exact" {
	record -- "$PROGRAMS/steering" many
	local inner_p99 inner_sum outer_p99 outer_sum
	read -r inner_p99 inner_sum outer_p99 outer_sum _ <recorded.out
	assert_equal "$(span count quick) $(span count timed) $(span count forgotten)" '10000000 1000 '
	assert_between "$(span 'p99_seconds * 1e9 | floor' timed)" $((inner_p99 * 95 / 100)) $((outer_p99 * 105 / 100))
	assert_between "$(span 'total_seconds * 1e9 | floor' timed)" "$inner_sum" "$outer_sum"
	assert_equal "$(meta DroppedSlices "$(last_dumps)")" $((10001001 - 100000))
	assert_contains "$(dmprof phases run 2>&1)" dropped
	assert_between "$(meta Profiler "$(last_dumps)")" 0 $((8 * MIB))
	assert_between "$(cat run/*.events | wc -c)" 1000000 $((5 * MIB))
}

@test "unbalanced calls, NULL and odd names do no harm" {
	record -- "$PROGRAMS/steering" misuse
	assert_equal "$(figure virtual function,kind,context 'outside_all_spans|heap|[heap]')" 4321
	assert_equal "$(span count $' two\nlines\\ ')" 1
	assert_between "$(span count '[others]')" 20000 40000
	assert_between "$(meta Profiler "$(last_dumps)")" 0 $((24 * MIB))
	assert_rows_add_up --at last run
}

@test "checkpoints reach the disk while the program is idle, and a child has its own" {
	start_resting dmprof record -q -o run --interval 0 -- "$PROGRAMS/steering" checkpoints
	wait_until grep -q idle "run/steering.$PID.events"
	kill -KILL "$PID"
	stop_resting || assert_equal $? 137
	dmprof phases --jsonl --process "$PID" run >lines
	assert_equal "$(wc -l <lines)" 5003
	assert_equal "$(jq -s '.[1].heap - .[0].heap, .[1].rss - .[0].rss > 4e6, .[-2].extra' lines | xargs)" \
		"$((5 * MIB)) true 4999"
	assert_equal "$(cat run/*.events | grep -c ' child$')" 1
}

@test "blocks from before the start are heap-other, and frees count after the stop" {
	record --paused -- "$PROGRAMS/steering" window
	assert_equal "$(meta Coverage "$(last_dumps)")" partial
	assert_heap while_on 2 $((2 * MIB))
	assert_heap before_start 0 0
	assert_heap after_stop 0 0
	assert_between "$(figure resident kind heap-other)" $((10 * MIB)) $((12 * MIB))
	assert_equal "$(dmprof json -p l0 run >/dev/null && meta Reason run/*.heap | grep -cF 'two\x0alines')" 1
}

@test "a program's label for a dump is only a label" {
	cat >labels.c <<-'END'
		#include <dmprof.h>
		int main(void) { return dmprof_dump("exit") || dmprof_dump("snapshot") || dmprof_dump("time"); }
	END
	cc -I "$SOURCE/src/runtime" -o labels labels.c
	record --interval 0 -- ./labels
	assert_equal "$(dmprof summary --json --at 1 run | jq -r .reason)" exit
	for number in 1 2; do
		run -0 dmprof summary --at $number run
		assert_contains "${lines[0]}" " s in "
		assert_lacks "${lines[0]}" "at exit"
	done
	assert_equal "$(meta TimedDumpSeconds "$(last_dumps)" | tr -d 0)" .
}

@test "purging gives pages back under every allocator" {
	local allocator before after
	for allocator in '' libjemalloc.so.2 libtcmalloc_minimal.so.4 libmimalloc.so; do
		LD_PRELOAD=$allocator record --paused -- "$PROGRAMS/steering" purge
		read -r before after <recorded.out
		echo "$allocator: $before MiB, then $after"
		assert_between "$after" 0 $((before / 2))
	done
}

@test "redis-server is switched on, filled, dumped, purged and stopped, and answers throughout" {
	start_redis --paused
	redis debug populate 200000 early
	local before full purged
	before=$(dmprof ctl "$PID" dump)
	assert_equal "$(figure_if_any resident kind heap "$before")" 0
	assert_between "$(figure resident kind heap-other "$before")" $((12 * MIB)) $((40 * MIB))

	redis -r -1 -i 0.002 ping >pings 2>ping-errors 3>&- &
	dmprof ctl "$PID" start
	redis debug populate 100000 late 1000
	full=$(dmprof ctl "$PID" dump)
	assert_between "$(figure resident kind heap "$full")" $((100 * MIB)) $((125 * MIB))
	assert_between "$(figure resident kind heap-other "$full")" $((12 * MIB)) $((40 * MIB))

	redis flushall sync
	dmprof ctl "$PID" purge
	dmprof ctl "$PID" stop
	redis debug populate 1000 unseen 10000
	purged=$(dmprof ctl "$PID" dump)
	assert_between "$(figure_if_any resident kind heap "$purged")" 0 "$MIB"
	assert_between "$(figure resident kind heap-other "$purged")" $((10 * MIB)) $((30 * MIB))
	assert_equal "$(redis dbsize) $(<ping-errors)" '1000 '
	stop_redis
	wait
	assert_equal "$(sort -u pings)" PONG
	check_dumps
}

@test "ctl takes record's own pid, and refuses what it cannot do" {
	start_resting "$PROGRAMS/ledger" resting
	run -1 dmprof ctl "$PID" dump
	assert_contains "$output" 'not running under dmprof'
	stop_resting
	run -1 dmprof ctl "$PID" dump
	assert_equal "$output" "dmprof: process $PID: No such process"
	run -2 dmprof ctl "$PID" explode

	start_resting dmprof record -o run --paused -- "$PROGRAMS/ledger" resting
	assert_equal "$(dmprof ctl "$(ps -o ppid= -p "$PID" | xargs)" dump)" "$PWD/run/ledger.$PID.0001.heap"
	stop_resting
}

@test "ctl waits for a process that is only just starting" {
	mkfifo input
	for _ in {1..20}; do
		dmprof record -o run --paused -- cat <>input >/dev/null 2>&1 3>&- &
		dmprof ctl $! dump || touch failed
		kill $!
		wait $! || assert_equal $? 143
	done
	[ ! -e failed ]
}

@test "only the owner and root may steer" {
	[ "$(id -u)" -eq 0 ] || skip 'needs root, to be another user'
	start_resting dmprof record -q -o run --paused -- "$PROGRAMS/ledger" resting
	run -1 setpriv --reuid nobody --regid nogroup --clear-groups /proc/self/fd/8 ctl "$PID" dump 8<"$BUILD/dmprof"
	assert_contains "$output" 'only its owner and root'
	assert_equal "$(find run -type f ! -name '*.status')" ''
	stop_resting
}
