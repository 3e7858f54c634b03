#!/usr/bin/env bats
# Allocators that are linked into the program or a library are hooked by patching their entries.

load ../common
load ../runtime/common
load ../runtime/measure
load ../attach/attach
load ../cli/advice/common
load allocators

HOOKED=(prefixed jemalloc tcmalloc beside own two)

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	make_prefixed_jemalloc
	build_user prefixed -DPREFIX=_rjem_ -DAS_JEMALLOC prefixed.a
	build_user jemalloc -no-pie -l:libjemalloc_pic.a
	build_user tcmalloc -l:libtcmalloc_minimal.a -lstdc++
	# libc comes first, so this mimalloc does not replace malloc.
	build_user beside -DPREFIX=mi_ -lc -lmimalloc
	build_user own "$HERE/small_heap.c"
	# A program's own malloc is hooked only if the program calls it.
	echo 'void free(void *), *malloc(); void other(void) { free(malloc(1L)); }' >other.c
	build_user two -DPREFIX=_rjem_ prefixed.a "$HERE/small_heap.c" other.c
	build_user plugin.so -DPREFIX=mi_ -DAS_MIMALLOC -shared -fPIC "$HERE/small_heap.c"
	build_user jemalloc.so -DPREFIX=_rjem_ -shared -fPIC -Wl,-z,nodelete prefixed.a
	cc -o host "$HERE/host.c"
}

# usage: record [OPTION...] -- PROGRAM STEP...
record() {
	rm -rf run
	PATH=$BATS_FILE_TMPDIR:$PATH in_time dmprof record -q -o run "$@" >printed
	assert_equal "$(tail -1 printed)" "done"
}

assert_kept() {
	assert_equal "$(meta Unhooked "$(last_dumps)")$(meta Trouble "$(last_dumps)")" ""
	assert_heap keep_blocks 20000 4000000
	assert_heap grow_block 1 3000000
	assert_heap churn 0 0
}

# Nothing is called lost, and no budget for lost memory passes.
assert_no_verdict() {
	echo '{"lost": "64K"}' >lost.json
	run -1 dmprof check lost.json run
	run dmprof leaks run
	assert_lacks "$output" "nothing is lost"
	assert_lacks "$output" run_batch
}

@test "every block is recorded once, with its caller" {
	for program in "${HOOKED[@]}"; do
		echo "$program"
		record -- "$program" churn keep tiny churn
		assert_kept
		assert_heap keep_tiny 20000 160000
		check_dumps
	done
}

@test "sampling estimates them" {
	for program in prefixed beside own; do
		record --sample 4K -- "$program" churn keep
		read -r _ bytes _ < <(row_of heap keep_blocks)
		# A standard deviation is 3%.
		assert_near "$bytes" 4000000 20
		assert_heap churn 0 0
	done
}

@test "a scan finds what is lost, and nothing else" {
	echo '{"lost": "64K"}' >lost.json
	for program in prefixed jemalloc beside own; do
		echo "$program"
		record --leaks -- "$program" keep churn batch
		assert_equal "$(meta Lost "$(last_dumps)")" 0
		dmprof check lost.json run
		record --leaks -- "$program" keep churn lose
		assert_between "$(meta Lost "$(last_dumps)")" 15900000 16000000
		run -3 dmprof check lost.json run
		assert_contains "$output" lose_blocks
	done
}

@test "each allocator has its own free pages" {
	record -- own keep batch
	dmprof summary --json --at last --by kind,mapping run >found
	assert_json found '.rows[] | select(.name == "heap-free").rows[0] | .name == "[malloc in own]" and .resident > 15000000'
	run -0 dmprof summary --at last run
	assert_contains "$output" "The malloc in own keeps"
}

@test "a library that is loaded later, and unloaded" {
	# Debian's jemalloc is built for a program's start.
	export GLIBC_TUNABLES=glibc.rtld.optional_static_tls=16384
	echo '{"lost": "64K"}' >lost.json
	for plugin in "$BATS_FILE_TMPDIR"/{plugin,jemalloc}.so; do
		record -- host "$plugin" churn keep tiny
		assert_kept
		assert_heap keep_tiny 20000 160000
		check_dumps
		record --leaks -- host "$plugin" keep tiny batch
		assert_equal "$(meta Lost "$(last_dumps)")" 0
		dmprof check lost.json run
		record --sample 64 -- host "$plugin" tiny
		read -r _ bytes _ < <(row_of heap keep_tiny)
		# A standard deviation is 2%.
		assert_near "$bytes" 160000 15
	done
}

@test "a caller in the allocator's own file keeps its registers" {
	gcc -g -O2 -fno-builtin -o same_file "$HERE/same_file.c"
	assert_unharmed -- ./same_file
	assert_heap main 100 10000
}

@test "an allocator that holds its lock across fork" {
	cc -g -D_GNU_SOURCE -DHOOKABLE -fno-builtin -pthread -o locking "$SOURCE/tests/runtime/programs/own_malloc.c"
	assert_unharmed -- ./locking use
	for dump in $(last_dumps); do
		assert_equal "$(meta Unhooked "$dump")$(meta Trouble "$dump")" ""
		read -r _ bytes _ < <(row_of heap use "$dump")
		assert_equal "$bytes" $((8 * MIB))
	done
}

@test "a Rust program's heap is its own count, and its leak has its function" {
	rustc --version || skip "it needs rustc"
	cp "$BATS_FILE_TMPDIR/prefixed.a" libprefixed.a
	rustc -g -O -o leak "$HERE/leak.rs" -L . -l static=prefixed
	dmprof record -q --leaks -o run -- ./leak >printed
	assert_near "$(heap_bytes)" "$(<printed)" 1
	run -0 dmprof why run
	assert_contains "$output" remember_request
}

@test "an allocator that is inlined or stripped gives no verdict" {
	build_user inlined -DPREFIX=mi_ -DAS_MIMALLOC -DINLINED -flto "$HERE/small_heap.c" 2>/dev/null
	build_user apart -DPREFIX=mi_ -DAS_MIMALLOC "$HERE/small_heap.c"
	# These two have whole entries, which the program's calls pass by.
	cat "$HERE/user.c" "$HERE/small_heap.c" >joined.c
	cc -g -O2 -w -fno-builtin -DPREFIX=mi_ -DAS_MIMALLOC -DINLINED -o joined joined.c -pthread
	cp "$BATS_FILE_TMPDIR/other.c" .
	cc -g -O2 -w -fno-builtin -DINLINED -o joined_malloc joined.c other.c -pthread
	strip -o stripped "$BATS_FILE_TMPDIR/jemalloc"
	record --leaks -- ./apart lose
	assert_between "$(meta Lost "$(last_dumps)")" 15900000 16000000
	for program in inlined joined stripped; do
		for step in batch lose; do
			echo "$program $step"
			record --leaks -- "./$program" $step
			assert_no_verdict
			assert_heap lose_blocks 0 0
		done
		[ $program = stripped ] || assert_contains "$output" "could not be hooked, because"
	done
	assert_contains "$(meta Unhooked "$(last_dumps)")" "jemalloc in stripped: its file is stripped"
	cc -g -O2 -w -fno-builtin -DINLINED_FREE -o joined_free joined.c other.c -pthread
	for program in joined_malloc joined_free; do
		for steps in batch 'batch lose'; do
			# shellcheck disable=SC2086 # They are several words.
			record --leaks -- ./$program $steps
			assert_no_verdict
		done
	done
}

@test "a program's own malloc is refused if its calls may be inlined" {
	cat "$HERE/user.c" "$HERE/small_heap.c" >joined.c
	cc -g -O2 -w -fno-builtin -DINLINED -o one_file joined.c -pthread
	build_user optimized -flto "$HERE/small_heap.c"
	for case in 'one_file: the program does not call it' 'optimized: link-time optimization'; do
		record --leaks -- "./${case%:*}" keep
		assert_contains "$(meta Unhooked "$(last_dumps)")" "malloc in $case"
		assert_no_verdict
		assert_contains "$output" "own malloc could not be hooked"
	done
}

@test "an arena that is discarded is neither live nor lost" {
	record --leaks -- prefixed keep discard
	assert_contains "$(meta Unhooked "$(last_dumps)")" "discards whole arenas"
	assert_heap discard_arena 0 0
	assert_equal "$(meta Lost "$(last_dumps)")" 0
}

@test "a policy against writable code is respected" {
	cc -o confine "$HERE/no_writable_code.c" -lseccomp
	for action in fail kill; do
		rm -rf run
		in_time ./confine $action dmprof record -q -o run -- "$BATS_FILE_TMPDIR/prefixed" keep
		assert_equal "$(meta Unhooked "$(last_dumps)")" "jemalloc in prefixed: the process may not change its code"
		run -0 dmprof summary --at last run
		assert_contains "$output" "could not be hooked, because the process may not change its code"
	done
}

@test "attach hooks them while a thread allocates, again and again" {
	for program in prefixed jemalloc tcmalloc beside own "host $BATS_FILE_TMPDIR/plugin.so"; do
		echo "$program"
		# shellcheck disable=SC2086 # The plugin is a second word.
		start_resting "$BATS_FILE_TMPDIR"/$program rest
		for _ in 1 2; do
			rm -rf run
			start_attach
			ask keep
			stop_attach
			assert_equal "$(meta Unhooked "$(last_dumps)")" ""
			assert_heap keep_blocks 20000 4000000
		done
		wait_until is_detached
		stop_resting
	done
}

@test "after an attach, the free pages of newer mappings are known, unless it was paused" {
	for pause in false true; do
		rm -rf run
		start_resting env MALLOC_CONF=dirty_decay_ms:-1 "$BATS_FILE_TMPDIR/prefixed" rest
		start_attach
		! $pause || { dmprof ctl "$PID" stop && dmprof ctl "$PID" start; }
		ask batch
		stop_attach
		stop_resting
		dmprof summary --json --at last --by kind run >found
		assert_json found "any(.rows[]; .name == \"heap-free\" and .resident > 8000000) != $pause"
	done
}

@test "why gives no all-clear for an attached heap that it cannot hook" {
	strip -o stripped "$BATS_FILE_TMPDIR/jemalloc"
	start_resting ./stripped keep keep keep rest
	run -0 dmprof why --for 3 -o run "$PID"
	stop_resting
	assert_lacks "$output" "No sign of a leak"
	assert_contains "$output" "its file is stripped"
}
