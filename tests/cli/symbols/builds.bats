#!/usr/bin/env bats
# The same call has the same frames however its program was built.
# shellcheck disable=SC2154 # run sets $stderr.

load ../../common
load common

# usage: with_each_compiler FLAG...
with_each_compiler() {
	for compiler in g++ clang++; do
		echo "$compiler $*"
		"$compiler" -O2 -g "$@" "$NESTED" -o program
		assert_whole_frames "$PWD/program"
	done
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

@test "a linkage name that cannot be demangled gives way to the name in the DWARF" {
	g++ -O2 -g -S "$NESTED" -o - | sed 's/_ZN4shop/_ZN0shop/g' >renamed.s
	g++ renamed.s -o program
	assert_contains "$(nm -C program)" _ZN0shop
	assert_whole_frames ./program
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

@test ".gnu_debugdata gives the functions of a stripped binary, as it does to gdb" {
	g++ -O2 -g -Wl,--export-dynamic-symbol=_Z11take_memorym "$NESTED" -o program
	nm --defined-only program | awk '$2 ~ /^[Tt]$/ && $3 ~ /^(main|_start|_Z.*)$/ { print $1 }' >starts
	strip_to_mini_debug program
	assert_lacks "$(nm -a program 2>&1)" restock
	run --separate-stderr frames_of ./program
	assert_equal "$output$stderr" "shop::restock	??	0"

	sed 's/.*/info symbol 0x& + 1/' starts >commands
	timeout -s KILL 60 gdb -batch -nx -x commands program | sed -E 's/(\(| \+).*//' >expected
	assert_equal "$(sort expected | xargs)" "_start main shop::restock take_memory"
	while read -r start; do printf '%x\n' $((0x$start + 2)); done <starts |
		"$SYMBOLIZE" run ./program | cut -f1 | diff -u expected -
}

@test "a damaged .gnu_debugdata gives a warning and offsets" {
	g++ -O2 "$NESTED" -o whole
	strip_to_mini_debug whole
	head -c 200 mini.xz >cut.xz
	xz <functions >text.xz
	for damaged in cut.xz text.xz functions; do
		objcopy --update-section .gnu_debugdata=$damaged whole program
		run -0 --separate-stderr frames_of ./program
		assert_equal "$output" "program+0x$(./program)	??	0"
		assert_contains "$stderr" "cannot read .gnu_debugdata"
	done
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
