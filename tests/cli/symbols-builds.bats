#!/usr/bin/env bats
# The same call has the same frames however its program was built.
# shellcheck disable=SC2154 # run sets $stderr.

load ../common
load symbols/common

SYMBOLIZE=$BUILD/tests/cli/symbols/symbolize

# usage: frames_of PROGRAM
frames_of() {
	rm -f run.symbols*
	"$1" | timeout 60 "$SYMBOLIZE" run "$1"
}

# usage: assert_whole_frames PROGRAM
assert_whole_frames() {
	run --separate-stderr frames_of "$1"
	assert_equal "$stderr" ""
	assert_equal "$output" "$(printf '%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s' \
		'shop::(anonymous namespace)::Shelf::operator<<' "$NESTED" "$(line_in 'operator<<')" \
		shop::order "$NESTED" "$(line_in order)" \
		shop::restock "$NESTED" "$(line_in restock)")"
}

# usage: with_each_compiler FLAG...
with_each_compiler() {
	for compiler in g++ clang++; do
		echo "$compiler $*"
		"$compiler" -O2 -g "$@" "$NESTED" -o program
		assert_whole_frames "$PWD/program"
	done
}

# usage: assert_agrees BINARY
assert_agrees() {
	python3 "$FIXTURES/compare.py" "$SYMBOLIZE" "$1" 10000 99
}

@test "each linker, PIE or not" {
	for linker in bfd gold lld mold; do
		with_each_compiler -fuse-ld=$linker -fPIE -pie
		with_each_compiler -fuse-ld=$linker -fno-PIE -no-pie
	done
}

@test "code that a linker discarded lends no lines" {
	g++ -O1 -g -DWITH_UNUSED -ffunction-sections -c "$NESTED"
	for linker in bfd gold lld mold; do
		g++ -fuse-ld=$linker -Wl,--gc-sections nested.o -o program
		assert_whole_frames ./program
	done
}

@test "DWARF 3, 4 and 5, with 64-bit offsets and with type units" {
	with_each_compiler -gdwarf-3
	with_each_compiler -gdwarf-4
	with_each_compiler -gdwarf-5
	with_each_compiler -gdwarf-5 -gdwarf64
	with_each_compiler -gdwarf-4 -fdebug-types-section
}

@test "no optimization, and link-time optimization" {
	with_each_compiler -O0
	g++ -O2 -g -flto "$NESTED" -o program
	assert_whole_frames ./program
}

@test "split DWARF 4 and 5" {
	for compiler in g++ clang++; do
		for version in 4 5; do
			"$compiler" -O2 -gdwarf-$version -gsplit-dwarf -ffunction-sections -c "$NESTED"
			"$compiler" nested.o -o program
			assert_whole_frames ./program
		done
	done
}

@test "with a FIFO for a .dwo file, the function and the innermost line are left" {
	g++ -O2 -g -gsplit-dwarf -c "$NESTED"
	g++ nested.o -o program
	rm nested.dwo
	mkfifo nested.dwo
	run -0 --separate-stderr frames_of ./program
	assert_equal "$output" "shop::restock	$NESTED	$(line_in 'operator<<')"
	assert_contains "$stderr" "nested.dwo is missing or of another build"
}

@test "compressed DWARF" {
	with_each_compiler -gz=zlib
	objcopy --compress-debug-sections=zlib-gnu program
	assert_whole_frames ./program
}

@test "a debuglink is followed, and checked by build id or else by checksum" {
	for id in sha1 none; do
		g++ -O2 -g -Wl,--build-id=$id "$NESTED" -o program
		split_off_debug program .debug/names.dbg
		objcopy --add-gnu-debuglink=.debug/names.dbg program
		assert_whole_frames ./program

		g++ -O2 -g -Wl,--build-id=$id -Dshop=store "$NESTED" -o .debug/names.dbg
		assert_equal "$(frames_of ./program)" "program+0x$(./program)	??	0"
	done
}

@test "dwz's shared file is used, but only the right one" {
	g++ -O2 -gdwarf-4 "$NESTED" -o program
	cp program twin
	dwz -m shared.debug -M shared.debug program twin
	assert_contains "$(readelf -S program)" .gnu_debugaltlink
	assert_whole_frames ./program

	g++ -O2 -gdwarf-4 -Dorder=other "$NESTED" -o other
	cp other twin
	dwz -m shared.debug -M shared.debug other twin
	run -0 --separate-stderr frames_of ./program
	assert_equal "$output" "shop::restock	$NESTED	$(line_in restock)"
	assert_contains "$stderr" "its dwz file is missing"
}

@test "a symbol table alone gives the function, and so does DWARF alone" {
	g++ -O2 -g "$NESTED" -o program
	objcopy --strip-debug program symbols-only
	assert_equal "$(frames_of ./symbols-only)" "shop::restock	??	0"
	objcopy --strip-all --keep-section='.debug_*' program dwarf-only
	assert_whole_frames ./dwarf-only
}

@test "stripped code has offsets, not the name of the symbol before it" {
	g++ -O2 -fno-toplevel-reorder -Wl,--export-dynamic-symbol=_Z11take_memorym "$NESTED" -s -o program
	assert_contains "$(nm -DC program)" "T take_memory"
	assert_equal "$(frames_of ./program)" "program+0x$(./program)	??	0"
}

@test "damaged DWARF costs lines, not the name" {
	g++ -O2 -g "$NESTED" -o whole
	for section in info abbrev line rnglists line_str; do
		objcopy --dump-section .debug_$section=section whole
		for damage in "head -c 60" "tr \\000-\\010 \\377"; do
			$damage <section >damaged
			objcopy --update-section .debug_$section=damaged whole program
			run -0 --separate-stderr frames_of ./program
			assert_contains "$output" shop::restock
		done
	done
}

@test "a debuginfod server is asked only if the user names one" {
	g++ -O2 -g "$NESTED" -o program
	id=$(debug_path program | tr -d / | sed 's/.build-id//; s/.debug//')
	split_off_debug program "server/buildid/$id/debuginfo"
	export DEBUGINFOD_CACHE_PATH=$PWD/downloads
	assert_equal "$(frames_of ./program)" "program+0x$(./program)	??	0"
	[ ! -e downloads ]
	DEBUGINFOD_URLS=file://$PWD/server assert_whole_frames ./program
}

@test "libc agrees with llvm-symbolizer" {
	libc=$(realpath "$(gcc -print-file-name=libc.so.6)")
	[ -e "/usr/lib/debug/$(debug_path "$libc")" ]
	assert_agrees "$libc"
}

@test "a C++ program agrees with llvm-symbolizer" {
	g++ -O2 -g "$FIXTURES/containers.cpp" -o program
	assert_agrees ./program
}

@test "a Rust program agrees with llvm-symbolizer" {
	rustc -O -g "$FIXTURES/shelves.rs" -o program
	assert_agrees ./program
}
