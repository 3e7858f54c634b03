# dmprof report, and its page in headless Chromium.

load ../../common

FIXTURES=$SOURCE/tests/fixtures
STORY=$BATS_FILE_TMPDIR/story
PLAIN=$BATS_FILE_TMPDIR/plain
LIMIT_BYTES=5000000

setup_file() {
	gcc -g -O0 -D_GNU_SOURCE -I"$SOURCE/src" -pthread -o "$STORY" "$SOURCE/tests/cli/page/story.c"
	dmprof record -q --interval 0 -o "$PLAIN" -- "$STORY" plain
	space_evenly "$PLAIN"
	dmprof report -o "$PLAIN.html" "$PLAIN"
}

# Puts the dumps, and their checkpoints, a second apart, so that the mouse can tell them apart.
# usage: space_evenly RUN
space_evenly() {
	local dump reason seconds=0
	for dump in "$1"/*.heap; do
		reason=$(sed -n 's/^Reason: //p' "$dump")
		sed -i "s/^Seconds: .*/Seconds: $((++seconds))/" "$dump"
		sed -i "/ $reason\$/s/^checkpoint [0-9]*/checkpoint ${seconds}000000000/" "$1"/*.events
	done
}

# usage: browse SCRIPT SCENARIO [ARGUMENT...]
browse() {
	timeout 300 node "$SOURCE/tests/cli/page/$1.mjs" "${@:2}" 3>&-
}

# usage: copy_fixture NAME FOLDER
copy_fixture() {
	cp -R "$FIXTURES/$1" "$2"
	chmod -R u+w "$2"
}

@test "with a mouse: choose a moment, open, sort, compare, zoom, search and switch" {
	browse use mouse "$PLAIN.html" "$PLAIN"
}

@test "the page says that a process was killed, and lists one that has no dump" {
	copy_fixture format1 ended
	printf '%s\n' 'dmprof status 1' 'Ending: running' 'HighestRss: 104857600' end >ended/server.77.status
	printf '%s\n' 'dmprof status 1' 'Ending: stopped' 'Cause: <b>no room</b>' end >ended/child.79.status
	dmprof report -o ended.html ended
	browse runs ended
}

@test "by keyboard alone, in the dark theme" {
	browse use keyboard "$PLAIN.html" "$PLAIN"
}

@test "several processes, one dump, Chromium's dumps, -p, --at, a snapshot, a core and a live run" {
	copy_fixture format1 format1
	copy_fixture chromium chromium
	cp "$FIXTURES/policies/classic.json" .
	dmprof report -o format1.html format1
	dmprof report -p classic.json --at first -o chromium.html chromium
	sleep 60 3>&- &
	dmprof snapshot -o snapshot $!
	gcore $! >gcore.log 2>&1
	kill $!
	dmprof report -o snapshot.html snapshot
	dmprof snapshot --core "core.$!" -o core
	dmprof report -o core.html core
	# The program reports on its own run, so it is alive then, as is its child that is not recorded.
	dmprof record -q --interval 0 -o live -- /usr/bin/python3 -c '
import ctypes, os, subprocess
kept = []
for page in "live.html", "later.html":
    kept.append(b"x" * 20_000_000)
    ctypes.CDLL(None).dmprof_dump(b"asked")
    subprocess.run(["env", "-u", "LD_PRELOAD", "dmprof", "report", "--process", str(os.getpid()), "-o", page, "live"], check=True)'
	browse runs sorts
}

@test "the page tells of estimates, trouble, an unreadable process and a lack of residency" {
	DMPROF_SEED=1 dmprof record -q --interval 0 --sample 128K -o sampled -- "$STORY" plain
	dmprof report -o sampled.html sampled

	copy_fixture format1 troubled
	sed -i 's/^Coverage: .*/&\nTrouble: the disk was full/' troubled/server.77.0002.heap
	sed -i 's/^STACKTRACES:/&\n12q/' troubled/worker.78.0001.heap
	run -0 dmprof report --at first -o troubled.html troubled
	assert_contains "$output" "; worker.78 is left out"

	mkdir foreign
	HEAPPROFILE=foreign/story LD_PRELOAD=libtcmalloc.so.4 "$STORY" plain
	dmprof report -o foreign.html foreign
	browse runs caveats
}

@test "hostile function, component, thread, span and checkpoint names stay text" {
	local start=$'</script><img src=x onerror=alert(1)><!--"\';' padding name
	padding=$(head -c 100000 /dev/zero | tr '\0' x)
	name=$start$'\n\xff'$padding
	objcopy --strip-debug --redefine-sym "load_index=$name" "$STORY" story
	jq -n --arg name "$start$padding" \
		'{version: "DMPROF_POLICY_1", rules: [{name: $name, kind: "heap.*", context: "(?s).*img.*"}]}' \
		>hostile.json
	dmprof record -q --interval 0 --thread-names -o hostile -- ./story hostile "$name"
	dmprof report -p hostile.json -o hostile.html hostile
	browse runs hostile
}

@test "the report of clang is under 5 MB, and shows what it folded" {
	dmprof record -q -o clang -- clang++ -std=c++17 -fintegrated-cc1 -fsyntax-only \
		"$SOURCE/tests/bench/workloads/headers.cpp"
	dmprof report -o clang.html clang
	assert_between "$(stat -c %s clang.html)" 1 $LIMIT_BYTES
	local dumps=(clang/*.heap)
	browse runs folded clang llvm 1 ${#dumps[@]}
}

@test "the report of 1,000 dumps is under 5 MB, and shows what it folded" {
	dmprof record -q --interval 0 -o long -- "$STORY" long
	dmprof report -o long.html long
	assert_between "$(stat -c %s long.html)" 1 $LIMIT_BYTES
	browse runs folded long story 1000 500
}

@test "a folder of 200 processes" {
	mkdir crowd
	local pid suffix
	for suffix in 0001.heap 0001.buckets 0001.names maps symbols; do
		local copies=()
		for pid in {1001..1200}; do copies+=("crowd/worker.$pid.$suffix"); done
		tee "${copies[@]}" <"$FIXTURES/format1/worker.78.$suffix" >/dev/null
	done
	dmprof report -o crowd.html crowd 2>/dev/null
	browse runs crowd 200
}

@test "the page carries the licence of dygraphs, and is the same on stdout" {
	grep -q '@license .*dygraphs' "$PLAIN.html"
	grep -q 'Permission is hereby granted' "$PLAIN.html"
	dmprof report -o - "$PLAIN" | cmp - "$PLAIN.html"
}

@test "without dygraphs, the page says that it has no graph, and still shows each dump" {
	ln -s "$PLAIN" plain
	sed '/^<!--$/,/^<\/script>$/d' "$PLAIN.html" >plain.html
	browse runs graphless plain
}

@test "bad usage and bad input leave no file" {
	run -2 dmprof report "$PLAIN"
	assert_equal "$output" "dmprof: report needs -o FILE.html; see dmprof report --help"
	run -1 dmprof report -o absent/page.html "$PLAIN"
	assert_contains "$output" "absent/page.html"

	mkdir out
	run -1 dmprof report -p absent -o out/page.html "$PLAIN"
	cp -R "$PLAIN" damaged
	sed -i 's/^STACKTRACES:/&\n12q/' damaged/*.0001.heap
	run -1 dmprof report -o out/page.html damaged
	assert_contains "$output" ".0001.heap:"
	assert_equal "$(ls -A out)" ""
}
