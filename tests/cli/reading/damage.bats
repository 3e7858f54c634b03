#!/usr/bin/env bats
# Damage is named, limits are stated, and nothing in a file can harm the terminal.

load ../../common
load ../fixtures

OLD=chromium/app.01234
NEW=format1/server.77

# ASan needs terabytes of address space, so it is given a limit of its own.
limit_memory() {
	if ldd "$BUILD/dmprof" | grep -q libasan; then
		export ASAN_OPTIONS=allocator_may_return_null=1:max_allocation_size_mb=64
	else
		ulimit -v $((128 << 10))
	fi
}

@test "a missing dump, and a folder with none" {
	assert_refuses 1 "$OLD.0009.heap: No such file or directory" csv $OLD.0009.heap
	mkdir empty
	assert_refuses 1 "empty: the folder has no dumps (NAME.PID.NNNN.heap)" summary -p ledger empty
}

@test "an obsolete dump" {
	sed -i 1s/_5/_4/ $OLD.0001.heap
	assert_refuses 1 "$OLD.0001.heap:1: DUMP_DEEP_4 is obsolete; DUMP_DEEP_5 and _6 are read" \
		stacktrace $OLD.0001.heap
}

@test "damage late in a series leaves nothing on stdout" {
	sed -i 's/^   6291456 /   62q1456 /' $OLD.0002.heap
	for command in csv json; do
		assert_refuses 1 "$OLD.0002.heap:42: expected a size, found \"62q1456\"" $command chromium
	done
}

@test "a dump that cannot be read is not passed over as the peak" {
	sed -i 's/^Total: .*/Total: much/' $NEW.0001.heap
	assert_refuses 1 "$NEW.0001.heap:12: expected a size, found \"much\"" stacktrace format1
}

@test "a cut dump is refused when it is the one asked for" {
	sed -i '$d' $NEW.0002.heap
	assert_refuses 1 "$NEW.0002.heap:63: the dump is cut: it has no END: line" \
		stacktrace $NEW.0002.heap
}

@test "a series whose last dump is cut at any point reports the earlier ones" {
	cp $NEW.0002.heap whole
	truncate -s 9 $NEW.0002.buckets $NEW.0002.names
	for size in $(seq 0 61 $(($(wc -c <whole) - 2))); do
		head -c "$size" whole >$NEW.0002.heap
		dmprof csv -p ledger $NEW.0001.heap >found 2>warnings
		assert_equal "$(column_of total <found)" 50.00000
		assert_contains "$(cat warnings)" "warning: $NEW.0002.heap:"
	done
	for at in peak last; do
		assert_contains "$(rows_of --at $at format1)" "heap=30 "
	done
}

@test "so does one of Chromium's" {
	truncate -s -12 $OLD.0002.heap
	dmprof csv -p text chromium >found 2>warnings
	assert_equal "$(column_of total <found)" 17.00000
	assert_contains "$(cat warnings)" "$OLD.0002.heap:48: "
}

@test "a cut dump that is not the last is an error" {
	sed -i '/^STACKTRACES:/,$d' $NEW.0001.heap
	assert_refuses 1 "$NEW.0001.heap:36: the dump is cut: it has no STACKTRACES: line" csv format1
}

@test "an empty dump is skipped with a warning" {
	: >$OLD.0001.heap
	for first in chromium $OLD.0001.heap; do
		dmprof csv -p text "$first" >found 2>warnings
		assert_equal "$(column_of total <found)" 19.00000
		assert_equal "$(cat warnings)" \
			"dmprof: warning: $OLD.0001.heap: the dump is empty; it is left out"
	done
	assert_refuses 1 "$OLD.0001.heap: the dump is empty" list $OLD.0001.heap
}

@test "damaged side files" {
	echo 'junk' >>$OLD.maps
	assert_refuses 1 "$OLD.maps:4: expected a range of addresses, found \"junk\"" csv chromium
	echo '7 calloc 0x1' >>$OLD.0002.buckets
	assert_refuses 1 "$OLD.0002.buckets:3: expected malloc or mmap, found \"calloc\"" csv chromium
	sed -i '$d' $NEW.0002.names
	assert_refuses 1 "$NEW.0002.names:3: the file is cut: it has no end line" csv format1
}

@test "a lost bucket is pointed out, and its bytes are kept" {
	sed -i '/^[35] /d' $NEW.0001.buckets
	assert_contains "$(rows_of --by component -p ledger format1 2>warnings)" "no-bucket=33 "
	assert_contains "$(cat warnings)" "$NEW.0002.heap: bucket 3 is in no .buckets file"
}

@test "past a limit comes a refusal, even with little memory" {
	limit_memory
	{ printf '7 malloc' && yes ' 0x401030' | head -n 8193 | tr -d '\n'; } >$OLD.0002.buckets
	assert_refuses 1 "$OLD.0002.buckets:1: the stack is deeper than the limit of 8192 frames" \
		csv chromium
	head -c 20M /dev/zero | tr '\0' 7 >$OLD.0001.heap
	assert_refuses 1 "$OLD.0001.heap:1: the line is longer than the limit of 1 MiB" csv chromium
}

@test "a huge bucket id takes no memory" {
	limit_memory
	sed -i 's/^2 /4000000000 /' $OLD.0001.buckets
	sed -i 's/@ 2$/@ 4000000000/' $OLD.0002.heap
	assert_prints chromium.stacktrace stacktrace chromium
}

@test "running out of memory is a plain refusal" {
	yes '1 1 1 0 @ 1' | head -n 2000000 >>$OLD.0002.heap
	limit_memory
	assert_refuses 1 "out of memory" csv chromium
	mkdir out
	assert_refuses 1 "out of memory" export folded -p text --at 2 -o out/folded chromium
	assert_equal "$(ls -A out)" ""
}

@test "names cannot send control codes to the terminal" {
	sed -i 's/Session::open/a\x1b[2J\xc2\x9b\xff/' $NEW.symbols
	sed -i 's/^label 4 .*/label 4 \\x1b]0;x\\x07\\x0a/' $NEW.0002.names
	sed -i 's/^CommandLine: .*/CommandLine: \\x1b[2J\nTrouble: \\x1b[2J/' format1/*.heap
	sed -i 's/server$/\x1b[2J/' $NEW.maps
	{
		for command in csv json list summary 'summary --brief' 'summary --by pool,function' \
			'summary --json --by function'; do
			# shellcheck disable=SC2086 # The command is several words.
			dmprof $command -p ledger --at 2 format1
		done
		dmprof stacktrace format1
		dmprof expand format1 ledger pinned 3
		dmprof pprof format1 ledger
	} >found 2>&1
	assert_contains "$(cat found)" 'a\x1b[2J\xc2\x9b\xff'
	assert_equal "$(LC_ALL=C grep -caP '[\x00-\x1f\xff]|\xc2\x9b' found)" 0
}

@test "a closed pipe ends quietly, and a full disk does not" {
	yes '1 1 1 0 @ 1' | head -n 20000 >>$OLD.0002.heap
	dmprof stacktrace chromium 2>complaints | head -n 1
	(trap '' PIPE && dmprof stacktrace chromium 2>>complaints) | head -n 1
	assert_equal "$(cat complaints)" ""
	run -1 sh -c 'dmprof stacktrace chromium >/dev/full'
	assert_equal "$output" "dmprof: standard output: No space left on device"
}

SPECIAL="not a regular file, but a FIFO, a device or a socket"

make_socket() {
	python3 -c 'import socket, sys; socket.socket(socket.AF_UNIX).bind(sys.argv[1])' "$1"
}

@test "a FIFO, a device or a socket in place of a run's file is refused at once" {
	for make in mkfifo "ln -s /dev/zero" make_socket; do
		for file in $NEW.{0001.heap,0002.heap,0001.buckets,0002.names,0001.stacks,maps,events}; do
			[ ! -e "$file" ] || mv "$file" saved
			$make "$file"
			reader=(report -o page.html)
			[[ $file != *.stacks ]] || reader=(export dhat)
			run -1 timeout 20 dmprof "${reader[@]}" -p ledger --process server format1
			assert_contains "$output" "dmprof: $file: $SPECIAL"
			rm "$file"
			[ ! -e saved ] || mv saved "$file"
		done
	done
}

@test "gzip data that is cut or damaged" {
	gzip $NEW.0002.heap
	cp $NEW.0002.heap.gz whole
	truncate -s -20 $NEW.0002.heap.gz
	run -0 dmprof csv -p ledger $NEW.0001.heap
	assert_contains "$output" "0002.heap.gz: the file is cut: its gzip data ends too soon; it is left"
	{ head -c -8 whole && printf 12345678; } >$NEW.0002.heap.gz
	assert_refuses 1 "$NEW.0002.heap.gz: its gzip data is damaged" list $NEW.0002.heap.gz
}
