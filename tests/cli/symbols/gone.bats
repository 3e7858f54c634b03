#!/usr/bin/env bats
# Names and lines of binaries that are rebuilt or deleted, during a recording or after it.
# shellcheck disable=SC2030,SC2031,SC2154 # run sets $output and $stderr.

load ../../common
load common

# Prints all that depends on a run's names, and any warning.
# usage: describe [OPTION...]
describe() {
	dmprof summary --by function,source "$@" run 2>&1
	dmprof export folded --value allocated "$@" run 2>&1
	dmprof stacktrace "$@" run 2>&1
}

@test "after record, a rebuilt or deleted program loses no name or line" {
	for flags in "" -no-pie -Wl,--build-id=none -gsplit-dwarf; do
		rm -rf run
		g++ -O2 -g $flags "$NESTED" -o program
		dmprof record -o run -- ./program
		cp -Rp run untouched
		describe >expected
		assert_contains "$(<expected)" "shop::order"
		assert_contains "$(<expected)" "nested.cpp:"

		rm -rf run ./*.dwo
		mv untouched run
		g++ -O1 -g $flags -Dshop=shed "$NESTED" -o program
		describe | diff -u expected -
		rm program run/*.symbols*
		describe | diff -u expected -
	done
}

@test "that holds for every process, and for each recording in a reused folder" {
	g++ -O2 -g "$NESTED" -o program
	g++ -O1 -g "$NESTED" -o other
	g++ -O2 -g -Dshop=shed "$NESTED" -o later
	dmprof record -o run -- sh -c './program; ./other; true'
	mkdir moved
	mv program other moved
	dmprof record -o run -- ./later
	mv later moved
	for process in program other later; do
		describe --process $process >found
		assert_lacks "$(grep -v 'is from an older recording' found)" warning
		mv run/dmprof.lines .
		describe --process $process --debug-dir moved | diff -u - found
		mv dmprof.lines run
	done
	assert_between "$(wc -c <run/dmprof.lines)" 100 20000
	assert_equal "$(stat -c %a run/dmprof.lines)" 600
}

@test "the lines of a process that changed user are found from its subfolder" {
	g++ -O2 -g "$NESTED" -o program
	dmprof record -o run -- sh -c './program; mkdir run/uid-12345; mv run/program.* run/uid-12345'
	rm program
	describe --process program >found
	assert_contains "$(<found)" "nested.cpp:"
	assert_lacks "$(<found)" "No such file"
}

@test "saved lines outlive a separate debug file, and give way to one that appears later" {
	g++ -O2 -g "$NESTED" -o program
	split_off_debug program program.debug
	dmprof record -o run -- ./program
	mkdir debug
	mv program.debug debug/anything
	assert_contains "$(describe)" "nested.cpp:"
	rm -r run
	dmprof record -o run -- ./program
	assert_lacks "$(describe)" "nested.cpp:"
	assert_contains "$(describe --debug-dir debug)" "nested.cpp:"
}

@test "saved lines give way to a .dwo file that was missing as record ended" {
	g++ -O2 -g -gsplit-dwarf "$NESTED" -o program
	dmprof record -q -o expected -- ./program
	mkdir away
	mv ./*.dwo away
	dmprof record -o run -- ./program
	dmprof export folded --value allocations run >without
	mv away/*.dwo .
	dmprof export folded --value allocations run >with
	dmprof export folded --value allocations expected | diff -u - with
	run -1 cmp -s with without
}

@test "the first reader saves the lines of a debug package, and later ones give the same" {
	LC_ALL=C.UTF-8 dmprof record -o run -- /usr/bin/sort /etc/passwd >sorted
	local unread
	unread=$(grep -c '^name ' run/dmprof.lines) || skip "libc's debug package is not installed"
	dmprof export dhat run >first
	assert_contains "$(<first)" "setlocale.c:"
	assert_between "$(grep -c '^name ' run/dmprof.lines)" 0 $((unread / 2))
	dmprof export dhat run | diff -u first -
	rm run/dmprof.lines run/*.symbols*
	dmprof export dhat run | diff -u first -
	grep -q '^whole ' run/dmprof.lines
	dmprof export dhat run | diff -u first -
}

@test "damaged saved lines are not used" {
	g++ -O2 -g "$NESTED" -o program
	dmprof record -o run -- ./program
	sed -i '$d' run/dmprof.lines
	run -0 describe
	assert_contains "$output" "the file is cut: it has no end line; it is not used"
	assert_contains "$output" "nested.cpp:"
}

# usage: build_library [COMPILER-FLAG...]
build_library() {
	gcc -g -shared -fPIC -Dallocate=native_open -DSIZE_BYTES=1111111 "$@" "$FIXTURES/plugin.c" \
		-o extracted.so
	gcc "$FIXTURES/unpacker.c" -o unpacker
}

# usage: assert_library_named [OPTION...]
assert_library_named() {
	run -0 --separate-stderr "${as_user[@]}" dmprof stacktrace --at last "$@" run
	assert_contains "$(grep '^1111111 ' <<<"$output")" " enter main "
	assert_equal "$stderr" ""
}

@test "--debug-dir finds a build under any name and at any depth, even stripped" {
	for flags in -g -s; do
		rm -rf run copies
		build_library $flags
		mkdir -p copies/linux/x86-64
		cp extracted.so "copies/linux/x86-64/lib jni.bin"
		mkfifo copies/fifo
		ln -s .. copies/loop
		dmprof record -q -o run -- ./unpacker ./extracted.so </dev/null
		run -0 dmprof stacktrace --at last run
		assert_contains "$output" "give its folder to --debug-dir"
		build_library -DANOTHER_BUILD -O2
		mv extracted.so copies
		assert_library_named --debug-dir copies
	done
}

# Without its capabilities, root may not open a process's deleted files, as no other user may.
drop_privileges() {
	[ "$(id -u)" -ne 0 ] || as_user=(setpriv --bounding-set=-all --inh-caps=-all)
}

# Starts the unpacker, which runs until descriptor 8 is closed.
# usage: start_unpacker [OPTION...]
start_unpacker() {
	rm -rf run input
	mkfifo input
	"${as_user[@]}" dmprof record --interval 0.05 -o run "$@" -- ./unpacker ./extracted.so <input 3>&- &
	recorder=$!
	exec 8>input
	timeout 20 sh -c 'until grep -qs "^ *1111111 " run/*.heap; do sleep 0.05; done'
}

stop_unpacker() {
	exec 8>&-
	wait "$recorder"
}

teardown() {
	exec 8>&-
}

@test "a deleted library has names and lines while its process lives, and --keep saves them" {
	[ "$(id -u)" -eq 0 ] || skip "only root may open a process's deleted files"
	build_library
	start_unpacker -q
	assert_library_named --keep
	stop_unpacker
	rm run/*.symbols*
	assert_contains "$(describe --at last)" "plugin.c:"
}

# Waits until record holds a file whose name has this text.
# usage: wait_until_held TEXT
wait_until_held() {
	timeout 20 sh -c "until ls -l /proc/$recorder/task/*/fd | grep -q '$1'; do sleep 0.05; done"
}

@test "record holds on to a deleted library" {
	[ "$(id -u)" -eq 0 ] || skip "only root may open a process's deleted files"
	build_library
	start_unpacker
	wait_until_held extracted.so
	stop_unpacker
	rm run/*.symbols*
	assert_library_named
	assert_contains "$(describe --at last)" "plugin.c:"
}

@test "without privileges, record takes a deleted library's exported names from memory" {
	drop_privileges
	for flags in -fuse-ld=bfd -fuse-ld=lld -Wl,--hash-style=sysv; do
		build_library $flags
		start_unpacker
		wait_until_held dmprof-symbols
		stop_unpacker
		rm run/*.symbols*
		assert_library_named
	done
}

@test "a program that is rebuilt while it runs keeps its lines" {
	drop_privileges
	build_library
	gcc -g "$FIXTURES/unpacker.c" -o unpacker
	start_unpacker
	gcc -O2 "$FIXTURES/unpacker.c" -o unpacker
	wait_until_held "unpacker (deleted)"
	stop_unpacker
	dmprof export pprof -o run.pb.gz run
	assert_contains "$(go tool pprof -raw -symbolize=none run.pb.gz)" "unpacker.c:"
}
