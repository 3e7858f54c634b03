#!/usr/bin/env bats
# A JVM's areas, against its own Native Memory Tracking. java21 and java25 are used if they are on PATH.

load ../../common
load languages

setup_file() {
	command -v javac || skip "no JDK is installed"
	javac -d "$BATS_FILE_TMPDIR" "$PROGRAMS"/{Areas,Once}.java
	export CLASSPATH=$BATS_FILE_TMPDIR
}

teardown() {
	[ -z "${PID-}" ] || kill -KILL "$PID" 2>/dev/null || true
}

# Starts Areas, and sets PID. All that the JVM commits is then resident. usage: start_areas COMMAND...
start_areas() {
	rm -rf input log run snapshot
	mkfifo input
	"$@" -Xms64m -Xmx64m -XX:+AlwaysPreTouch -XX:-UsePerfData -XX:NativeMemoryTracking=summary \
		-XX:ActiveProcessorCount=2 -XX:-UseDynamicNumberOfCompilerThreads \
		-XX:+UnlockDiagnosticVMOptions -XX:+PrintNMTStatistics Areas <input >log 2>&1 3>&- &
	PID=$!
	exec 7>input
	eventually grep -q ready log
}

fill() {
	echo >&7
	eventually grep -q filled log
}

finish() {
	exec 7>&-
	wait "$PID"
	PID=
}

# Prints the KiB that the JVM counted as it ended. usage: tracked CATEGORY LINE FIELD
tracked() {
	awk -v category="$1" -v line="$2" -v field="$3" '
		/^-/ { is_inside = index($0, " " category " (") > 0 }
		is_inside && index($0, line) && match($0, field "=[0-9]+") {
			print int(substr($0, RSTART + length(field) + 1, RLENGTH - length(field) - 1) / 1024)
			exit
		}' log
}

# usage: assert_close WHAT FOUND EXPECTED
assert_close() {
	echo "$1: $2 KiB, and $3 KiB by the JVM"
	assert_between "$2" $(($3 * 9 / 10)) $(($3 * 11 / 10))
}

# ZGC may map its heap three times, which the proportional bytes count once. usage: assert_areas RUN
assert_areas() {
	dmprof summary --json --at last --by function --where kind=mmap --value proportional "$1" |
		jq -r '.rows[] | "\(.name)=\(.proportional / 1024 | floor)"' >areas
	assert_close heap "$(sed -n 's/^.Java heap.=//p' areas)" "$(tracked 'Java Heap' mmap: committed)"
	assert_close metaspace "$(sed -n 's/^.metaspace.=//p' areas)" \
		$(($(tracked Metaspace mmap: committed) + $(tracked Class mmap: committed)))
	assert_close code "$(sed -n 's/^.code cache.=//p' areas)" "$(tracked Code mmap: committed)"
}

# COLLECTORS="G1 Parallel Serial Z Shenandoah" tries all of them on every version.
# usage: check_collectors JAVA COLLECTORS
check_collectors() {
	command -v "$1" || skip "$1 is not installed"
	for collector in ${COLLECTORS:-$2}; do
		echo "$collector:"
		start_areas dmprof record -q -o run -- "$1" "-XX:+Use${collector}GC"
		fill
		dmprof snapshot -o snapshot "$PID"
		finish
		assert_areas snapshot
		assert_areas run
		assert_close buffers "$(kib_of run function '[direct buffers]' virtual --at last --where kind=heap)" \
			"$(tracked Other malloc malloc)"
		assert_close collector "$(kib_of run function '[Java collector]' virtual --at last)" \
			$(($(tracked GC mmap: reserved) + $(tracked GC malloc malloc)))
	done
}

@test "Java's areas agree with the JVM's own count, recorded and in a snapshot" {
	check_collectors java "G1 Parallel Z"
}

@test "so do those of Java 21" { check_collectors java21 "Z Shenandoah"; }
@test "so do those of Java 25" { check_collectors java25 "G1 Serial"; }

@test "after an attach, the areas have their old memory too, and the advised jcmd works" {
	start_areas java -XX:+UseG1GC
	dmprof attach -q -o run "$PID" 3>&- 7>&- &
	local attach=$! command
	eventually dmprof ctl "$PID" dump
	fill
	dmprof snapshot -o snapshot "$PID"
	for command in GC.class_histogram VM.classloader_stats; do
		assert_contains "$(dmprof summary snapshot)" "jcmd $PID $command"
		jcmd "$PID" "$command" >>answers
	done
	grep -E ' 30[0-9][0-9] .* java.nio.DirectByteBuffer ' answers
	assert_equal "$(grep -c '^0x.*Areas.Loader' answers)" 3000

	# jcmd has started the thread that serves it, so the count of threads is now steady.
	dmprof snapshot -o threads "$PID"
	jcmd "$PID" VM.native_memory scale=1 >now
	local stacks_kib
	stacks_kib=$(sed -n 's/.*stack: reserved=\([0-9]*\).*/\1 \/ 1024/p' now)
	finish
	wait $attach
	assert_areas run
	assert_close buffers "$(kib_of run function '[direct buffers]' virtual --at last --where kind=heap)" \
		"$(tracked Other malloc malloc)"
	assert_close threads "$(kib_of threads kind stack virtual)" $((stacks_kib))
	assert_between "$(kib_of snapshot component java)" 90000 200000
}

@test "--jit names the method behind direct buffers, through a launcher" {
	echo | dmprof record -q --jit -o run -- sh -c 'exec java -Xbatch -XX:-Inline Areas'
	assert_between "$(kib_of run caller Areas.receiveFrame virtual --at last --where 'function=[direct buffers]')" 18000 25000
}

@test "--jit says that methods were interpreted, and the advised flag names them" {
	dmprof record -q --jit -o run -- java Once
	assert_contains "$(said run)" "methods that were interpreted"
	assert_contains "$(said run)" "java -Xcomp"
	assert_lacks "$(said run)" StubRoutines
	dmprof record -q --jit -o compiled -- java -Xcomp Once
	assert_between "$(kib_of compiled caller Once.main)" 40000 42000
	said compiled | grep '^Once.main.* is in .direct buffers.'
	assert_lacks "$(said compiled)" interpreted
}

@test "ZGC's heap is not taken for a file that should be closed" {
	# A JVM has the file filled and not yet mapped only for a moment, so this stands in for one.
	dmprof record -q -o run -- python3 -c 'import os; os.posix_fallocate(os.memfd_create("java_heap"), 0, 64 << 20)'
	assert_contains "$(said run)" "That file is the [Java heap]"
	assert_lacks "$(said run)" "Close each"
}
