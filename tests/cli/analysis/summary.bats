#!/usr/bin/env bats
# dmprof summary, mostly on the small runs.

load ../../common
load ../fixtures

@test "with no flags: kinds, components, functions, processes and advice" {
	assert_prints overview.txt summary -p ledger format1
}

@test "nested dimensions, with an [others] row and the total" {
	assert_prints nested.txt summary --by kind,function --top 4 format1
}

@test "estimates come with their error" {
	assert_prints sampled.txt summary --by function --process worker format1
}

@test "--brief" {
	assert_prints brief.txt summary --brief -p ledger format1
}

@test "the default policy is l1" {
	unset DMPROF_POLICY_DIR
	dmprof summary format1 >found
	dmprof summary -p l1 format1 | diff - found
}

@test "JSON is by kind unless told otherwise" {
	dmprof summary --json format1 >found
	assert_equal "$(jq -c '{dump, pid, seconds, reason, total, kernel, coverage}' found)" \
		'{"dump":"format1/server.77.0002.heap","pid":77,"seconds":2.25,"reason":"exit","total":67108864,"kernel":{"rss":67108864,"swap":0},"coverage":"exact"}'
	assert_equal "$(jq -c '.rows[3]' found)" \
		'{"name":"heap","resident":6291456,"virtual":6291456,"blocks":111}'
	assert_equal "$(jq -c '[.processes[].process]' found)" '["server.77","worker.78"]'
}

@test "JSON nests once for each dimension, and is cut only by --top" {
	assert_equal "$(dmprof summary --json --by pool,kind,function format1 |
		jq -c '.rows[] | select(.name == "nodes") | [.rows[] | [.name, .rows[].name]]')" \
		'[["mmap","Node::make"],["heap","Node::make"]]'
	assert_equal "$(rows_of --top 2 format1)" "heap-slack=24 heap-free=16 [others]=24"
}

@test "each dimension, with the kind in brackets where there is no value" {
	assert_equal "$(rows_of --by module format1)" \
		"server=44 [heap-free]=16 [profiler]=2 [stack]=1 [unknown]=1"
	assert_contains "$(rows_of --by thread format1)" "io thread=29.5 "
	assert_contains "$(rows_of --by thread format1)" " main=0.5"
	assert_contains "$(rows_of --by context format1)" "request=28 "
	assert_contains "$(rows_of --by context format1)" " request/parse=1"
	assert_contains "$(rows_of --by pool format1)" " [mmap]=5 [heap]=5 [binary]=4 nodes=4 "
	assert_contains "$(rows_of --by mapping format1)" " /opt/server/bin/server=3 "
	assert_contains "$(rows_of --by mapping format1)" \
		" [bss of server]=1 [anonymous rw-p at 7f0000000000]=1"
}

@test "a classic policy is fed the ledger" {
	assert_equal "$(rows_of --by component -p text --at 1 format1)" \
		"tc-parser=20.5 mmap-rest=12 tc-rest=11 [binary]=4 [stack]=1 [unknown]=1 [heap-free]=0.5"
}

@test "Chromium's dumps load into the ledger, with and without MMAP_LIST" {
	assert_equal "$(rows_of --at 1 chromium)" \
		"heap=5.25 binary=4 heap-other=2.75 mmap=2 unknown=1.25 profiler=1 file=0.5 stack=0.25"
	assert_equal "$(rows_of --at 2 chromium)" \
		"heap=7.5 binary=4.5 heap-other=2.5 file=1.5 unknown=1.25 profiler=1 mmap=0.5 stack=0.25"
}

@test "estimates beyond the allocator's memory are scaled to fit, and it says so" {
	sed -i 's/^   8388608    8388608 /  35651584   35651584 /' format1/worker.78.0001.heap
	assert_equal "$(dmprof summary --json --by function --process 78 format1 |
		jq -c '[.scale, .total, (.rows[0] | .name, .resident, .error)]')" \
		"[0.5,$((38 << 20)),\"Session::open\",$((17 << 20)),$((3 << 19))]"
	assert_contains "$(dmprof summary --by kind --process 78 format1)" "scaled by 0.500"
}

@test "a late start and trouble are stated" {
	sed -i 's/^Coverage: exact/Coverage: partial\nTrouble: out of\\x20memory/' format1/server.*.heap
	assert_contains "$(rows_of format1)" " heap-other=16 "
	dmprof summary --brief -p ledger format1 >found
	assert_contains "$(cat found)" "Recording was off for a time."
	assert_contains "$(cat found)" "The recording had trouble: out of memory"
}

@test "advice fits the allocator and the cause" {
	sed -i 's/^Allocator: glibc/Allocator: jemalloc/; s/   1000    900 @/ 900000      0 @/' \
		format1/server.*.heap
	dmprof summary -p ledger format1 >found
	assert_contains "$(cat found)" MALLOC_CONF
	assert_lacks "$(cat found)" malloc_trim
	assert_contains "$(cat found)" "headers and rounding"
	dmprof summary -p ledger --at 1 format1 >found
	assert_lacks "$(cat found)" Try
}

@test "long and wide names stay on the screen" {
	long=$(printf '名前%.0s' {1..80})
	sed -i "s/Session::open/$long/" format1/server.77.symbols
	sed -i "s/^CommandLine: .*/CommandLine: $long/" format1/server.*.heap
	assert_between "$(script -qec 'dmprof summary -p ledger format1 2>/dev/null' /dev/null </dev/null | wc -L)" 80 99
	# A pipe gets whole names.
	assert_between "$(dmprof summary -p ledger format1 | wc -L)" 300 400
}

@test "bars are plain where the locale has no blocks" {
	assert_contains "$(LC_ALL=C dmprof summary --by kind format1)" "38.7%  ###### "
}

@test "a bad command line has status 2" {
	assert_refuses 2 'no dimension "size"; there are kind, component, module, function, source, thread, context, pool, mapping, process, caller, caller-source, holder, type, path, stack' \
		summary --by kind,size format1
	assert_refuses 2 'the dimension kind is given twice' summary --by kind,kind format1
	assert_refuses 2 '--top takes a number of rows, or 0 for all, not "-1"' summary --top=-1 format1
	assert_refuses 2 '--brief does not go with --by, --top or --json' summary --brief --json format1
}

@test "a real program's owner has its function, source line and module" {
	cat >keeper.c <<-'END'
		#include <stdlib.h>
		#include <string.h>
		static inline __attribute__((always_inline)) void *keep(size_t size)
		{
			return memset(malloc(size), 1, size);
		}
		void *volatile kept;
		int main(void)
		{
			kept = keep(8 << 20);
		}
	END
	cc -g -O1 -o keeper keeper.c
	dmprof record -q -o run -- ./keeper
	assert_equal "$(dmprof summary --json --by function,source,module,kind run |
		jq -c '.rows[] | select(.name == "keep") | [limit(4; recurse(.rows[0])) | .name]')" \
		"[\"keep\",\"$PWD/keeper.c:5\",\"keeper\",\"heap\"]"
}
