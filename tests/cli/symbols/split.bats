#!/usr/bin/env bats
# Split DWARF, in .dwo files and in .dwp packages.
# shellcheck disable=SC2154 # run sets $stderr.

load ../../common
load common

# Builds a program of three units, with the one that allocates in the middle.
# usage: build_split COMPILER FLAG...
build_split() {
	echo 'int before(int n) { return n * 3; }' >before.cpp
	echo 'int after(int n) { return n + 7; }' >after.cpp
	"$1" -O2 -gsplit-dwarf "${@:2}" -c before.cpp "$NESTED" after.cpp
	"$1" before.o nested.o after.o -o program
}

# usage: package_with TOOL [PACKAGE]
package_with() {
	"$1" -o "${2:-program.dwp}" ./*.dwo
	rm ./*.dwo
}

assert_inlined_frames_missing() {
	run -0 --separate-stderr frames_of ./program
	assert_equal "$output" "shop::restock	$NESTED	$(line_in 'operator<<')"
	assert_contains "$stderr" "nested.dwo is missing or of another build, and no .dwp file has its unit"
}

@test "DWARF 4 and 5, as .dwo files and then as a package" {
	for compiler in g++ clang++; do
		for version in 4 5; do
			build_split $compiler -gdwarf-$version -ffunction-sections
			assert_whole_frames ./program
			# binutils' dwp cannot package DWARF 5.
			if [ $version = 4 ]; then package_with dwp; else package_with llvm-dwp; fi
			assert_whole_frames ./program
			rm program.dwp
		done
	done
}

@test "a package with type units, and a compressed one" {
	build_split g++ -gdwarf-4 -fdebug-types-section
	package_with llvm-dwp
	assert_whole_frames ./program
	llvm-objcopy --compress-debug-sections program.dwp
	assert_contains "$(readelf -t program.dwp)" COMPRESSED
	assert_whole_frames ./program
}

@test "a package is found through a link to the binary, and beside a debug file" {
	build_split clang++ -g
	package_with llvm-dwp
	ln -s program link
	assert_whole_frames ./link

	split_off_debug program .debug/program.debug
	assert_whole_frames ./program
	mv program.dwp .debug/program.debug.dwp
	assert_whole_frames ./program
}

@test "a package of another build lends no names, and does not hide the right one" {
	build_split g++ -gdwarf-4 -Dorder=other
	package_with dwp
	build_split g++ -gdwarf-4
	split_off_debug program program.debug
	package_with dwp right.dwp
	assert_inlined_frames_missing
	mv right.dwp program.debug.dwp
	assert_whole_frames ./program
}

@test "a damaged package costs inlined frames, not the name" {
	build_split clang++ -gdwarf-5
	package_with llvm-dwp whole.dwp
	head -c 300 whole.dwp >program.dwp
	assert_inlined_frames_missing
	assert_contains "$stderr" "program.dwp: not used, as it has no readable index"

	for section in cu_index {info,abbrev,str,str_offsets}.dwo; do
		llvm-objcopy --dump-section ".debug_$section=section" whole.dwp
		for damage in "head -c 40" "tr \\000-\\001 \\377"; do
			$damage <section >damaged
			llvm-objcopy --update-section ".debug_$section=damaged" whole.dwp program.dwp
			run -0 --separate-stderr frames_of ./program
			assert_contains "$output" shop::restock
		done
	done
}

@test "with FIFOs for the .dwo file and the package, the function and the innermost line are left" {
	build_split g++ -g
	rm nested.dwo
	mkfifo nested.dwo program.dwp
	assert_inlined_frames_missing
}

@test "a C++ program with a package agrees with llvm-symbolizer" {
	g++ -O2 -gdwarf-4 -gsplit-dwarf -Dmain=other_main -c "$NESTED"
	clang++ -O2 -gdwarf-4 -gsplit-dwarf -c "$FIXTURES/containers.cpp"
	g++ nested.o containers.o -o program
	package_with llvm-dwp
	assert_agrees ./program
}
