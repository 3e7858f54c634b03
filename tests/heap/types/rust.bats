#!/usr/bin/env bats
# The types and paths of Rust programs, from Debian's compiler and from a newer one if that is on PATH.

load types

ZOO='[stack of program] collections::main().zoo'

assert_collections() {
	local path type
	while read -r path type; do
		assert_row rows "$ZOO$path" "collections::$type" 56000 1000
	done <<-'END'
		.vec[*] InVec
		.ring[*] InRing
		.hash[*] InHash
		.tree[*] InTree
		.slice[*] InSlice
		.either[*] InLeft
		.either[*].boxed InRight
		.animals[*].toy InTrait
		.futures[*].request InFuture
	END
	assert_row rows "$ZOO.counted[*]" collections::InRc 72000 1000
	assert_row rows "$ZOO.shared[*]" collections::InArc 72000 1000
	assert_row rows "$ZOO.futures[*]" "async collections::serve" 24000 1000
	assert_row rows "$ZOO.names[*]" String 10000000 10000
	assert_row rows "$ZOO.roomy[*]" 'Vec<u64>' 16000000 10000
	assert_row rows "$ZOO.hash" 'HashMap<usize, Box<collections::InHash>>' $((2048 * 17)) 1
	assert_row rows 'collections::STATIC[*]' collections::InStatic 56000 1000
	assert_row rows '[thread-local] collections::PER_THREAD[*]' collections::InThread 56000 1000
}

compilers() {
	{ echo /usr/bin/rustc && command -v rustc; } | uniq
}

@test "Rust's collections, enums and trait objects are followed" {
	for compiler in $(compilers); do
		for level in 0 3; do
			echo "$compiler at level $level"
			"$compiler" --edition 2021 -g -C opt-level=$level -o program "$HERE/collections.rs"
			read_resting ./program
			assert_collections
		done
	done
}

@test "a string behind an Arc has its type" {
	/usr/bin/rustc --edition 2021 -g -o program "$HERE/collections.rs"
	read_resting ./program intern
	assert_row rows "$ZOO.interned[*]" 'Arc<str>' $((7 * 1016)) 7
}

@test "tokio's tasks are named by their function" {
	local crates=/usr/share/cargo/registry
	local library=(/usr/bin/rustc --edition 2018 -g -C opt-level=1 --crate-type rlib --cap-lints allow -L .)
	"${library[@]}" --crate-name pin_project_lite $crates/pin-project-lite-*/src/lib.rs
	"${library[@]}" --crate-name tokio --cfg 'feature="rt"' --extern pin_project_lite $crates/tokio-1*/src/lib.rs
	/usr/bin/rustc --edition 2021 -g -C opt-level=1 --cfg 'feature="tokio"' -L . --extern tokio -o program "$HERE/collections.rs"
	read_resting ./program
	assert_equal "$(figure blocks type 'async collections::watch' run) $(figure blocks type collections::InTask run)" "1000 1000"
}
