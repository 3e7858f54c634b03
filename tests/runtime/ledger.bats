#!/usr/bin/env bats
# Every resident byte lands in the right kind, charged to the right function.

load ../common
load common
load measure

PAGE=$(getconf PAGESIZE)

assert_known_sizes() {
	assert_heap tiny_blocks 3000 13500
	assert_heap small_blocks 1000 100000
	assert_heap zeroed_blocks 10 50000
	assert_heap half_touched_block 1 $((64 * MIB))
	assert_heap untouched_huge_block 1 $((1024 * MIB + 12345))
}

# The slack is that for pages of 4 KiB. Larger ones round each of a binary's four segments up further.
# usage: assert_mib FOUND-BYTES MIB [SLACK-KIB]
assert_mib() {
	local rounding=$((${3:-0} ? 4 * (PAGE - 4096) : 0))
	assert_between "$1" $(($2 * MIB - ${3:-0} * 1024)) $(($2 * MIB + ${3:-0} * 1024 + rounding))
}

@test "known sizes have exact bytes and counts, and resident bytes within two pages" {
	record -- "$PROGRAMS/ledger" known
	assert_known_sizes
	assert_equal "$(figure resident kind,function 'heap|small_blocks')" 100000
	assert_between "$(figure resident kind,function 'heap|half_touched_block')" \
		$((32 * MIB)) $((32 * MIB + 2 * PAGE))
	assert_between "$(figure resident kind,function 'heap|untouched_huge_block')" 0 $((2 * PAGE))
	assert_equal "$(dmprof stacktrace --at last run | awk '$5 == "small_blocks" { print $1, $2, $3, $4 }')" \
		'100000 100000 1500 500'
	assert_rows_add_up --at last run
}

# usage: assert_known_under NAME:LIBRARY...
assert_known_under() {
	local allocator program
	for allocator; do
		for program in ledger known; do
			LD_PRELOAD=${allocator#*:} record -- "$PROGRAMS/$program" known
			assert_equal "$(meta Allocator "$(last_dumps)")" "${allocator%:*}"
			assert_known_sizes
			assert_between "$(figure_if_any resident kind unknown)" 0 $((256 * 1024))
			assert_equal "$(figure_if_any resident kind mmap)" 0
		done
	done
}

@test "known sizes are the same under glibc, jemalloc and tcmalloc, from C and from C++" {
	assert_known_under glibc: jemalloc:libjemalloc.so.2 tcmalloc:libtcmalloc_minimal.so.4
}

@test "they are the same under mimalloc" {
	assert_known_under mimalloc:libmimalloc.so
}

@test "a linked allocator is recognized like a preloaded one" {
	local allocator
	for allocator in jemalloc tcmalloc_minimal; do
		"${CXX:-c++}" -g -O1 -o linked "$SOURCE/tests/runtime/programs/known.cpp" \
			-Wl,--no-as-needed "-l$allocator"
		record -- ./linked known
		assert_equal "$(meta Allocator "$(last_dumps)")" "${allocator%_*}"
		assert_known_sizes
	done
}

@test "stacks, arenas, bss, files and mappings each land in their kind" {
	record -- "$PROGRAMS/ledger" kinds
	assert_mib "$(figure resident kind,thread 'stack|deep')" 3 128
	assert_mib "$(figure resident kind,module 'binary|ledger')" 6 128
	assert_mib "$(figure resident kind heap-free)" 5 256
	assert_mib "$(figure resident kind heap)" 8 64
	assert_mib "$(figure resident kind unknown)" 7 64
	assert_mib "$(figure resident kind,function 'mmap|map_anonymous')" 9
	assert_mib "$(figure virtual kind,function 'mmap|map_anonymous')" 16
	assert_mib "$(figure resident kind,function,mapping "file|map_file|$PWD/data")" 2
	assert_rows_add_up --at last run
}

@test "a library whose program headers were moved, as by BOLT, is still a binary with names" {
	echo 'const char room[16384] = { [8192] = 1, 2, 3, 4, 5, 6, 7, 8 };' >room.c
	"${CC:-cc}" -g -shared -fPIC -D_GNU_SOURCE -o first.so "$SOURCE/tests/runtime/programs/plugin.c" room.c
	# shellcheck disable=SC2016
	perl -0777 -pi -e 'my ($from, $count) = unpack "x32 Q x16 S"; my $to = index $_, "\1\2\3\4\5\6\7\10";
		substr($_, $to, $count * 56) = substr($_, $from, $count * 56);
		substr($_, 32, 8) = pack "Q", $to' first.so
	cp "$PROGRAMS/loader" "$PROGRAMS/second.so" .
	LD_PRELOAD=$PWD/first.so record -- ./loader origin
	assert_heap in_first_plugin 1 1000
	assert_between "$(figure resident kind,module 'binary|first.so')" "$PAGE" "$MIB"
}

@test "without blocks, glibc's memory is still told from a raw mapping" {
	record --paused -- "$PROGRAMS/ledger" kinds
	assert_mib "$(figure resident kind heap-other)" 8 256
	assert_mib "$(figure resident kind heap-free)" 5 256
	assert_mib "$(figure resident kind unknown)" 7 64
}

@test "the total is the kernel's, with pages only read, huge pages, and in a forked child" {
	local avoids_scan how dump
	for avoids_scan in 0 1; do
		for how in resting resting-oddly 'resting-oddly forked'; do
			rm -rf run
			# shellcheck disable=SC2086 # The case has an argument.
			DMPROF_NO_PAGEMAP_SCAN=$avoids_scan start_resting \
				dmprof record -q -o run -- "$PROGRAMS/ledger" $how
			dump=$(dmprof ctl "$PID" dump)
			assert_kernel_total "$dump"
			[ "$how" = resting ] || assert_mib "$(figure resident function only_read "$dump")" 1
			stop_resting
			check_dumps
		done
	done
}

@test "slack is charged to the function whose blocks survive" {
	record -- "$PROGRAMS/ledger" every-tenth
	assert_heap survivor 50000 12800000
	assert_between "$(figure resident kind,function 'heap-slack|survivor')" $((100 * MIB)) $((120 * MIB))
	assert_equal "$(figure_if_any resident function passer_by)" 0
	assert_between "$(figure_if_any resident kind heap-free)" 0 "$MIB"
}

@test "pages with no survivor are free" {
	record -- "$PROGRAMS/ledger" only-last
	assert_between "$(figure resident kind heap-free)" $((125 * MIB)) $((135 * MIB))
	assert_between "$(figure_if_any resident kind heap-slack)" 0 $((4 * PAGE))
}

@test "the peak dump sees a spike between two timed dumps, however it ends" {
	local how kind
	for how in block:heap realloc:heap small:heap threads:heap munmap:mmap madvise:mmap stack:stack; do
		kind=${how#*:}
		record --interval 1000 -- "$PROGRAMS/ledger" spike "${how%:*}"
		assert_between "$(figure resident kind "$kind" run)" $((360 * MIB)) $((401 * MIB))
		assert_between "$(dmprof summary --json --at last run | jq .total)" 0 $((100 * MIB))
	done
}

@test "a block that realloc is copying is not taken for free memory" {
	record --interval 0.001 -- "$PROGRAMS/ledger" moving
	local counts
	counts=$(dmprof json -p "$SOURCE/tests/runtime/kinds.json" run | jq -r --argjson least $((16 * MIB)) '
		[.policies[].snapshots[] | select(.total > 2 * $least)]
		| "\(map(select(.heap >= $least)) | length) \(length)"')
	# A realloc can begin in the moment between the look for one and the dump.
	assert_between "${counts% *}" $((${counts#* } * 3 / 4 + 1)) "${counts#* }"
}

@test "the peak is caught while sampling too" {
	record --interval 1000 --sample 512K -- "$PROGRAMS/ledger" spike small
	assert_between "$(dmprof summary --json run | jq .total)" $((360 * MIB)) $((450 * MIB))
}

@test "an untouched 1 TiB reservation is virtual only, and its page map is not read" {
	local avoids_scan
	for avoids_scan in 0 1; do
		DMPROF_NO_PAGEMAP_SCAN=$avoids_scan record -- strace -f -o calls -e trace=pread64,ioctl \
			"$PROGRAMS/ledger" reservation
		assert_equal "$(row_of mmap reserve --process ledger --at last run)" "1 $((1 << 40)) 0"
		# At 2,048 entries a call, reading it would take 131,072.
		assert_between "$(wc -l <calls)" 1 5000
		[ "$avoids_scan" = 0 ] || assert_lacks "$(<calls)" '0x66, 0x10'
	done
}

@test "dumps come by time, as memory doubles, on a signal and at exit" {
	start_resting dmprof record -q -o run --interval 0.05 --signal usr2 -- "$PROGRAMS/ledger" resting
	wait_until grep -q '^Reason: time' -r run --include='*.heap'
	kill -USR2 "$PID"
	wait_until grep -q '^Reason: signal' -r run --include='*.heap'
	stop_resting
	assert_equal "$(meta Reason run/*.heap | grep -vE 'growth|peak' | sort -u | xargs)" 'exit signal time'

	rm -r run
	start_resting dmprof record -q -o run --interval 0 -- "$PROGRAMS/ledger" resting
	wait_until grep -q '^Reason: growth' -r run --include='*.heap'
	stop_resting
	assert_equal "$(meta Reason run/*.heap | grep -v peak | uniq | xargs)" 'growth exit'
}

@test "without PAGEMAP_SCAN, a dump that cannot tell shared pages from zero pages says so" {
	cat >zeros.c <<-'END'
		#include <string.h>
		#include <sys/mman.h>
		#include <unistd.h>
		int main(int count, char **words)
		{
			volatile char *pages = mmap(0, 48 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
			memset((char *)pages + (32 << 20), 1, 16 << 20);
			for (int at = 0; count > 1 && at < 32 << 20; at += 4096)
				pages[at];
			int ends[2];
			if (pipe(ends) == 0 && fork() == 0)
				return close(ends[1]), read(ends[0], ends, 1);
		}
	END
	cc -o zeros zeros.c
	DMPROF_NO_PAGEMAP_SCAN=1 dmprof record -q -o written --no-children -- ./zeros
	assert_equal "$(meta Trouble written/*.heap)" ""
	DMPROF_NO_PAGEMAP_SCAN=1 assert_unharmed --no-children -- ./zeros read
	assert_contains "$(dmprof summary --at last run 2>&1)" "charged to the wrong stack"
}

@test "a snapshot needs no library, and has kinds, modules and mappings" {
	start_resting "$PROGRAMS/ledger" resting
	local dump
	dump=$(dmprof snapshot -o run "$PID")
	assert_equal "$dump" "run/ledger.$PID.0001.heap"
	assert_kernel_total "$dump"
	assert_equal "$(dmprof snapshot -o run "$PID")" "run/ledger.$PID.0002.heap"
	stop_resting

	assert_mib "$(figure resident kind,thread 'stack|deep' "$dump")" 3 128
	assert_mib "$(figure resident kind,module 'binary|ledger' "$dump")" 6 128
	assert_mib "$(figure resident kind heap-other "$dump")" 8 256
	assert_mib "$(figure resident kind heap-free "$dump")" 5 256
	assert_mib "$(figure resident kind unknown "$dump")" 16 64
	assert_mib "$(figure resident kind,mapping "file|$PWD/data" "$dump")" 2
	assert_rows_add_up "$dump"
	check_dumps

	run -1 dmprof snapshot -o none "$PID"
	assert_equal "$output" "dmprof: process $PID: No such process"
	[ ! -e none ]
	run -2 dmprof snapshot 12x
}
