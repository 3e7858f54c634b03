#!/usr/bin/env bats
# The names in real recordings, as their binaries change and move.
# shellcheck disable=SC2030,SC2031,SC2154 # run sets $output and $stderr.

load ../../common
load common

WHOLE_STACK="take_memory shop::restock main"

teardown() {
	rm -f "${perf_map:-}"
}

record() {
	dmprof record -q --interval 0 -o run -- "$@" >printed
}

# usage: read_stack SIZE-BYTES [OPTION...]
# Sets $stack to the names, up to main, of the stack that holds that much; and $stderr.
read_stack() {
	run -0 --separate-stderr timeout 60 dmprof stacktrace --at last "${@:2}" run
	stack=$(awk -v size="$1" '$1 == size' <<<"$output" | cut -d' ' -f5- | sed 's/ main .*/ main/')
}

# usage: assert_quietly STACK [OPTION...]
assert_quietly() {
	read_stack 8000000 "${@:2}"
	assert_equal "$stack" "$1"
	assert_equal "$stderr" ""
}

# usage: assert_only_offsets WARNING
assert_only_offsets() {
	read_stack 8000000
	[[ $stack == "program+0x"*" program+0x$(cat printed) program+0x"* ]]
	assert_contains "$stderr" "warning: $PWD/program: $1"
}

# The component that a policy on an inlined function and its file gives the block.
# usage: component_of_block [OPTION...]
component_of_block() {
	echo '{"version": "DMPROF_POLICY_1", "rules": [{"name": "inlined", "kind": "heap",
	       "any-function": "shop::order", "any-source": ".*/nested[.]cpp"}]}' >policy.json
	dmprof summary --at last --by component -p ./policy.json --json "$@" run |
		jq -r '.rows[] | select(.blocks > 0 and .virtual >= 8000000).name'
}

@test "a recording has names, and policies see its inlined frames" {
	for kind in -pie -no-pie; do
		rm -rf run
		g++ -O2 -g $kind "$NESTED" -o program
		record ./program
		assert_equal "$(component_of_block)" inlined
		cp run/*.symbols with-lines
		rm run/*.symbols*
		assert_quietly "$WHOLE_STACK"
		cmp with-lines run/*.symbols
	done
}

@test "the cache names every address of the buckets, and nothing else is in it" {
	g++ -O2 -s "$NESTED" -o program
	record ./program
	read_stack 8000000
	assert_equal "$(cut -d' ' -f1 run/*.symbols | sort)" \
		"$(grep -oh '0x[0-9a-f]*' run/*.buckets | cut -c3- | sort -u)"
	run -1 grep -vE '^[0-9a-f]+ [^ ]' run/*.symbols
}

@test "paths with spaces and bytes that are not UTF-8" {
	folder=$'my \xff\xfe tools '
	mkdir "$folder"
	g++ -O2 -g "$NESTED" -o "$folder/"$'caf\xe9 1'
	record "$folder/"$'caf\xe9 1'
	assert_quietly "$WHOLE_STACK" --keep
	rm -r "$folder" run/*.symbols*
	assert_quietly "$WHOLE_STACK"
}

@test "a library that took another's address has its own names" {
	gcc -shared -fPIC -Dallocate=early -DSIZE_BYTES=111111 "$FIXTURES/plugin.c" -o early.so
	gcc -shared -fPIC -Dallocate=later -DSIZE_BYTES=222222 "$FIXTURES/plugin.c" -o later.so
	gcc "$FIXTURES/loader.c" -o loader
	record ./loader ./early.so ./later.so ./early.so ./later.so
	[ "$(sort printed | uniq -d | wc -l)" -ge 1 ]
	assert_equal "$(tail -n 2 printed | uniq | wc -l)" 1
	run -0 --separate-stderr dmprof stacktrace --at last run
	assert_equal "$(awk '/ enter main / { sum[$5] += $1 } END { print sum["early"], sum["later"] }' \
		<<<"$output")" "222222 444444"
}

@test "a rebuilt or deleted binary gives a warning and offsets" {
	g++ -O2 -g "$NESTED" -o program
	record ./program
	mv program original
	assert_only_offsets "No such file"
	g++ -O2 -g -Dshop=shed "$NESTED" -o program
	touch -r original program
	assert_only_offsets "changed since the recording (its build id differs)"
	mv original program
	assert_quietly "$WHOLE_STACK"
}

@test "names that were cached before a rebuild stay good" {
	g++ -O2 -g "$NESTED" -o program
	record ./program
	read_stack 8000000
	g++ -O2 -g -Dshop=shed "$NESTED" -o program
	assert_quietly "$WHOLE_STACK"
}

@test "with no build id, a rebuild is caught by its time" {
	g++ -O2 -Wl,--build-id=none "$NESTED" -o program
	record ./program
	assert_quietly "$WHOLE_STACK"
	rm run/*.symbols*
	g++ -O2 -Wl,--build-id=none -Dshop=shed "$NESTED" -o program
	assert_only_offsets "changed since the recording (it is newer"
}

@test "another run's cache is not used, with its id file or without" {
	g++ -O2 -no-pie -Dshop=shed "$NESTED" -o program
	record ./program
	read_stack 8000000
	mv run other
	g++ -O2 -no-pie "$NESTED" -o program
	record ./program
	prefix=$(echo run/*.maps)
	cp other/*.symbols "${prefix%.maps}.symbols"
	assert_quietly "$WHOLE_STACK"

	cp other/*.symbols "${prefix%.maps}.symbols"
	cp other/*.symbols.id "${prefix%.maps}.symbols.id"
	read_stack 8000000
	assert_equal "$stack" "$WHOLE_STACK"
	assert_contains "$stderr" "holds another run's names"
}

@test "--sysroot finds binaries and debug files, through absolute links" {
	g++ -O2 -g "$NESTED" -o program
	split_off_debug program "root/usr/lib/debug/$(debug_path program)"
	record ./program
	mkdir -p root/opt "root$PWD"
	mv program root/opt/real
	ln -s /opt/real "root$PWD/program"
	assert_equal "$(component_of_block --sysroot root)" inlined

	# The binary is needed where the debug file is known only by a link's name.
	mv root/usr/lib/debug/.build-id/*/* root/usr/lib/debug/linked
	objcopy --add-gnu-debuglink=root/usr/lib/debug/linked root/opt/real
	rm run/*.symbols*
	assert_quietly "$WHOLE_STACK" --sysroot root
}

@test "--debug-dir is enough without the binary" {
	g++ -O2 -g "$NESTED" -o program
	split_off_debug program "debug/$(debug_path program)"
	record ./program
	rm program
	read_stack 8000000 --debug-dir nowhere --debug-dir debug
	assert_equal "$stack" "$WHOLE_STACK"
	assert_equal "$stderr" "dmprof: warning: --debug-dir: nowhere is not a folder"
}

@test "cached names do not hide that lines and inlined functions went with the binary" {
	g++ -O2 -g "$NESTED" -o program
	record ./program
	assert_quietly "$WHOLE_STACK"
	rm program
	assert_quietly "$WHOLE_STACK"
	run -0 --separate-stderr component_of_block
	assert_contains "$stderr" "no lines or inlined functions (see --keep)"
}

@test "--keep saves every process of a folder" {
	g++ -O2 -g "$NESTED" -o program
	g++ -O1 -g "$NESTED" -o other
	record sh -c './program; ./other'
	dmprof stacktrace --keep run >/dev/null
	rm program other run/*.symbols*
	for process in program other; do
		read_stack 8000000 --process $process
		assert_equal "$stack$stderr" "$WHOLE_STACK"
	done
}

# usage: assert_keeps FILE-TO-REMOVE...
assert_keeps() {
	record ./program
	dmprof stacktrace --keep run >/dev/null
	dmprof stacktrace --keep run >/dev/null
	rm -r "$@" run/*.symbols*
	mv run moved && cp -r moved run && rm -r moved
	run -0 --separate-stderr component_of_block
	assert_equal "$output$stderr" inlined
	assert_quietly "$WHOLE_STACK"
}

@test "--keep saves a binary with no build id, for its owner only" {
	g++ -O2 -g -Wl,--build-id=none "$NESTED" -o program
	assert_keeps program
	rm -r run/*.pre
	umask 0
	run -0 dmprof stacktrace --keep run
	assert_contains "$output" "its symbols are not kept"
	assert_equal "$(find run/*.pre -perm /077)" ""
}

@test "--keep saves compressed debug files and dwz's" {
	g++ -O2 -gdwarf-4 "$NESTED" -o program
	cp program twin
	dwz -m "$PWD/shared.debug" program twin
	split_off_debug program .debug/program.debug
	objcopy --compress-debug-sections .debug/program.debug
	assert_keeps program .debug shared.debug
}

@test "--keep saves .dwo files, whatever their paths" {
	mkdir objects
	for object in objects/n.o "$PWD/objects/nested.o"; do
		rm -rf run
		g++ -O2 -g -gsplit-dwarf -c "$NESTED" -o "$object"
		g++ "$object" -o program
		assert_keeps program objects/*
	done
}

@test "--keep saves the units of a .dwp package, which may be in a --debug-dir" {
	g++ -O2 -gdwarf-4 -gsplit-dwarf -c "$NESTED"
	g++ nested.o -o program
	dwp -e program
	rm nested.dwo
	mkdir debug
	mv program.dwp debug
	record ./program
	run -0 --separate-stderr component_of_block --debug-dir debug
	assert_equal "$output$stderr" inlined

	rm -r run
	mv debug/program.dwp .
	assert_keeps program program.dwp
}

@test "--keep saves .gnu_debugdata" {
	g++ -O2 "$NESTED" -o program
	strip_to_mini_debug program
	record ./program
	dmprof stacktrace --keep run >/dev/null
	rm program run/*.symbols*
	assert_contains "$(dmprof stacktrace run)" "take_memory shop::restock main"
}

record_generated_code() {
	gcc "$FIXTURES/generated.c" -o program
	record ./program
	perf_map=$(cat printed)
}

# usage: assert_map_unused CAUSE
assert_map_unused() {
	read_stack 8000000
	assert_equal "${stack%% *}" "??"
	assert_contains "$stderr" "$perf_map: not used, as $1"
}

@test "generated code is named from the perf map, which --keep saves" {
	record_generated_code
	read_stack 8000000 --keep
	assert_contains "$stack" "JS:*grow /srv/app.js:1:2"
	rm "$perf_map" run/*.symbols*
	read_stack 8000000
	assert_contains "$stack" "JS:*grow /srv/app.js:1:2"
}

@test "a perf map of another process with that pid, or of another user, is not used" {
	record_generated_code
	cp -p "$perf_map" saved
	touch -d '-1 minute' "$perf_map"
	assert_map_unused "it is older than the process"
	touch -d '+1 minute' "$perf_map"
	assert_map_unused "it is newer than the run"
	touch -r saved "$perf_map"
	# Only root can give a file away.
	if [ "$(id -u)" -eq 0 ]; then
		chown 12345 "$perf_map"
		assert_map_unused "it is another user's"
	fi
	ln -sf "$PWD/saved" "$perf_map"
	assert_map_unused "it is a link"
}

@test "Rust's legacy and v0 names are the same" {
	for scheme in "" -Csymbol-mangling-version=v0; do
		rm -rf run
		rustc -O $scheme "$FIXTURES/shelves.rs" -o program
		record ./program
		assert_contains "$(dmprof stacktrace --at last run)" \
			" shelves::Shelf::stock <shelves::Shelf as shelves::Fill>::fill shelves::main "
	done
}

@test "the names that a forked child inherited are saved with its parent's" {
	cp "$BUILD/tests/runtime/programs/many_rows" program
	dmprof record --interval 0 -o run -- ./program family 6 >printed 2>summary
	rm -f run/*.symbols*
	cp -r run copy
	local child expected
	child=$(sed -n 's/^grandchild //p' printed)
	expected=$(dmprof export folded --at last --process "$child" copy)
	assert_contains "$expected" digit_
	rm program
	assert_equal "$(dmprof export folded --at last --process "$child" run 2>&1)" "$expected"
}
