#!/usr/bin/env bats
# record --jit, and garbage-collected heaps, with the real node, Java and Go.

load ../../common

PROGRAMS=$SOURCE/tests/cli/callers
MIB=1048576

# Prints the resident MiB of the row with this name.
# usage: mib_of DIMENSION NAME [OPTION...]
mib_of() {
	dmprof summary --json --by "$1" "${@:3}" run |
		jq --arg name "$2" "[.rows[] | select(.name == \$name) | .resident] | add // 0 | . / $MIB | floor"
}

# Prints the default summary with its paragraphs unwrapped.
summary_text() {
	dmprof summary run | tr '\n' ' '
}

assert_no_perf_map() {
	[ ! -e "/tmp/perf-$(dmprof summary --json run | jq .pid).map" ]
}

@test "a node Buffer is charged to the user's function, and nothing else is printed or left" {
	run -0 dmprof record -q --jit -o run -- node "$PROGRAMS/buffers.js"
	assert_equal "$output" 512288
	assert_equal "$(ls)" run
	assert_no_perf_map
	dmprof summary run | sed -n 5p | grep 'keepUpload.* (buffers.js:4)$'
	assert_never_prints "JS:" dmprof stacktrace run
	assert_lacks "$(summary_text)" "--jit"
	assert_between "$(mib_of component node)" 48 200

	# The function that made V8's heap grow is not charged with it.
	assert_between "$(mib_of caller '[V8 heap]')" 30 200
	assert_equal "$(mib_of caller keepObjects)" 0
	assert_between "$(mib_of component v8-heap -p l2)" 30 200
	assert_contains "$(summary_text)" "--heapsnapshot-signal"
}

@test "without --jit, summary says that it would help" {
	dmprof record -q -o run -- node "$PROGRAMS/buffers.js"
	assert_contains "$(summary_text)" "dmprof record --jit names them"
}

@test "--jit passes the exit status on" {
	run -7 dmprof record -q --jit -o run -- node -e 'process.exit(7)'
}

@test "the caller of a package in node_modules is the line that used it" {
	mkdir -p node_modules/@shop/images node_modules/cache
	for package in @shop/images cache; do
		echo 'exports.make = function make() { return Buffer.alloc(20 << 20, 1); };' \
			>"node_modules/$package/index.js"
	done
	echo 'globalThis.kept = [require("@shop/images").make(), require("cache").make()];
		process.exit(0);' >main.js
	dmprof record -q --jit -o run -- node main.js
	assert_between "$(mib_of caller-source "$PWD/main.js:1" --at last)" 40 45
}

@test "a hot Java Inflater is charged to the user's method, and the Java heap to none" {
	command -v javac || skip "no JDK is installed"
	javac -d classes "$PROGRAMS/Inflaters.java"
	run -0 dmprof record -q --jit -o run -- java -cp classes Inflaters
	assert_equal "$output" 20400
	assert_no_perf_map
	assert_contains "$(dmprof summary run | head -n 8)" " Inflaters.openArchive"
	assert_between "$(mib_of caller Inflaters.openArchive --own ^Inflaters)" 60 160
	assert_between "$(mib_of component zlib)" 60 160
	assert_between "$(mib_of function '[Java heap]')" 38 200
	assert_contains "$(summary_text)" "jcmd PID GC.class_histogram"
	assert_lacks "$(summary_text)" "only mapped"
	assert_lacks "$(summary_text)" "--jit"

	rm -r run
	dmprof record -q -o run -- java -XX:+UseSerialGC -cp classes Inflaters
	assert_between "$(mib_of function '[Java heap]')" 38 200
	assert_contains "$(summary_text)" "dmprof record --jit names them"
}

@test "Go's heap is named" {
	GOCACHE=$PWD/cache go build -o slices "$PROGRAMS/slices.go"
	GODEBUG=memprofilerate=0 dmprof record -q -o run -- ./slices
	assert_between "$(mib_of function '[Go heap]')" 36 60
	assert_between "$(mib_of component slices)" 36 60
	assert_contains "$(summary_text)" "runtime/pprof"
}
