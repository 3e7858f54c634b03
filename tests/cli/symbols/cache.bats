#!/usr/bin/env bats
# The cache, and runs like Chromium's, whose modules are known from the maps file alone.
# shellcheck disable=SC2154 # run sets $stderr.

load ../../common
load common

# usage: make_run [COMPILER-FLAG...]
make_run() {
	gcc -O0 "$@" "$FIXTURES/mapped.c" -o app
	mkdir -p run
	./app >printed
	head -n -1 printed >run/app.1.maps
	tail -n 1 printed >run/app.1.0001.buckets
	{
		printf 'heap profile: DUMP_DEEP_5\nGLOBAL_STATS:\n'
		printf '%s 8 8\n' total profiled-malloc
		printf '%s 0 0\n' profiled-mmap nonprofiled-total \
			{,nonprofiled-}{file-exec,file-nonexec,anonymous,stack,other}
		printf 'STACKTRACES:\n8 8 1 0 @ 1\n'
	} >run/app.1.0001.heap
	read -r _ _ inner outer < <(sed 's/0x//g' run/app.1.0001.buckets)
}

# Sets $stack to the names of the run's one stack, and $stderr.
read_stack() {
	run -0 --separate-stderr timeout 60 "${as_user[@]}" dmprof stacktrace "$@" run
	stack=${output#8 8 1 0 }
	stack=${stack% }
}

# usage: assert_quietly STACK [OPTION...]
assert_quietly() {
	read_stack "${@:2}"
	assert_equal "$stack" "$1"
	assert_equal "$stderr" ""
}

@test "a maps line is enough, with each linker, PIE or not" {
	for linker in bfd gold lld mold; do
		for kind in -pie -no-pie; do
			rm -rf run
			make_run -fuse-ld=$linker $kind
			assert_quietly "make_block main"
		done
	done
}

@test "the cache is a line an address, for its owner only" {
	make_run
	umask 0
	read_stack
	assert_equal "$(cat run/app.1.symbols)" "$inner make_block"$'\n'"$outer main"
	assert_equal "$(stat -c %a run/app.1.symbols*)" $'600\n600'
}

@test "a complete cache needs no binary, and is left as it is" {
	make_run
	rm app
	printf '%s old name\n%s first\n%s\n' "$inner" "$outer" "$outer" >run/app.1.symbols
	before=$(stat -c '%i %y' run/*)
	assert_quietly "old name ??"
	assert_equal "$(stat -c '%i %y' run/*)" "$before"
}

@test "a cache reads the same however it was saved" {
	make_run
	read_stack
	rm app
	for file in run/app.1.symbols run/app.1.symbols.id; do
		text=$(sed -E 's/\b[0-9a-f]{8,}\b/\U&/; s/ /\t/; s/$/  \r\n\r/' $file)
		printf '\xef\xbb\xbf%s' "${text%$'\r\n\r'}" >$file
	done
	assert_quietly "make_block main"
}

@test "offsets and ?? are tried again when a debug file appears" {
	make_run -g
	split_off_debug app "debug/$(debug_path app)"
	touch -r run/app.1.0001.heap app
	echo "$inner ??" >run/app.1.symbols
	read_stack
	[[ $stack =~ ^app\+0x[0-9a-f]+\ app\+0x[0-9a-f]+$ ]]
	offset=${stack%% *}
	assert_equal "$(addr2line -fe debug/.build-id/*/* "${offset#app+}" | head -n 1)" make_block
	assert_quietly "make_block main" --debug-dir debug
	assert_quietly "make_block main"
}

@test "a damaged cache is rebuilt" {
	make_run
	read_stack
	cp run/app.1.symbols whole
	for damage in "head -c -3" "sed s/main/mail/" "sed 1s/^/?/" "tr m \\000"; do
		$damage <whole >run/app.1.symbols
		read_stack
		assert_equal "$stack" "make_block main"
		assert_contains "$stderr" "rebuilding it"
		cmp whole run/app.1.symbols
	done
}

@test "another run's cache is not used, though the addresses are the same" {
	make_run -no-pie -Dmake_block=other_name
	assert_quietly "other_name main"
	make_run -no-pie
	read_stack
	assert_equal "$stack" "make_block main"
	assert_contains "$stderr" "holds another run's names"
}

@test "a binary that is newer than the run, or does not fit its mapping, gives no names" {
	make_run
	touch -d '+1 minute' app
	read_stack
	assert_lacks "$stack" main
	assert_contains "$stderr" "app: changed since the recording (it is newer"

	rm run/*.symbols*
	gcc -static "$FIXTURES/mapped.c" -o app
	touch -d '-1 minute' app
	read_stack
	[[ $stack == app+0x*" "app+0x* ]]
	assert_contains "$stderr" "does not fit the mapping"
}

@test "FIFOs in place of the binary and the cache do not block" {
	make_run
	rm app
	mkfifo app run/app.1.symbols run/app.1.symbols.id
	read_stack
	assert_contains "$stderr" "app: not a regular file"
}

@test "analyzers that run at once leave a sound cache" {
	make_run
	pids=()
	for i in {1..12}; do
		dmprof stacktrace run >"out.$i" 2>"errors.$i" &
		pids+=($!)
	done
	wait "${pids[@]}"
	assert_equal "$(cat errors.*)" ""
	assert_equal "$(cat out.* | grep -c 'make_block main')" 12
	rm app
	assert_quietly "make_block main"
}

@test "a read-only folder skips the cache, with a note" {
	make_run
	chmod 555 run
	# Without these capabilities, root obeys permissions too.
	[ "$(id -u)" -ne 0 ] || as_user=(setpriv --bounding-set=-all --inh-caps=-all)
	read_stack
	chmod 755 run
	assert_equal "$stack" "make_block main"
	assert_contains "$stderr" "run/app.1.symbols: names are not cached: Permission denied"
}

@test "nothing is written through a planted link" {
	make_run
	mkdir victims
	echo precious >victims/file
	ln -s ../victims/file run/app.1.symbols
	ln -s ../victims/new run/app.1.symbols.id
	ln -s ../victims run/app.1.pre
	read_stack
	assert_equal "$stack" "make_block main"
	run -1 dmprof stacktrace --keep run
	assert_contains "$output" "run/app.1.pre: cannot keep symbols here"
	assert_equal "$(ls victims) $(cat victims/file)" "file precious"
}

@test "--keep serves a run that has only a maps file" {
	make_run
	read_stack --keep
	rm app run/*.symbols*
	assert_quietly "make_block main"
}

@test "FIFOs in place of the cache, a debug file and kept files are named, and passed over" {
	make_run
	read_stack --keep
	mkdir debug
	kept=$(echo run/app.1.pre/app-*)
	rm run/app.1.symbols "$kept/binary"
	fifos=(run/app.1.symbols "$kept/binary" "$kept/debug" debug/app.debug)
	mkfifo "${fifos[@]}"
	rm run/app.1.symbols.id
	echo '{"version": "DMPROF_POLICY_1", "rules": [{"name": "a", "source": "a"}]}' >lines.json
	run -0 timeout 60 dmprof summary --debug-dir debug -p ./lines.json run
	assert_contains "$output" make_block
	for fifo in "${fifos[@]}"; do
		assert_contains "$output" "warning: $fifo: not a regular file"
	done
}

@test "a cache that is another user's link to our file is not read" {
	[ "$(id -u)" -eq 0 ] || skip "only root can give a link away"
	make_run
	echo "$inner secret" >private
	ln -s ../private run/app.1.symbols
	chown -h 12345 run/app.1.symbols
	read_stack
	assert_equal "$stack" "make_block main"
	assert_contains "$stderr" "run/app.1.symbols: a link that another user made"
}
