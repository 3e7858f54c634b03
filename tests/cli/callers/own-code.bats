#!/usr/bin/env bats
# Which code counts as the user's own, and what is said of code that has no names.

load ../../common

# Prints the two callers that hold the most heap at the end of the run.
top_callers() {
	dmprof summary --json --at last --by caller --where kind=heap run | jq -r '[.rows[:2][].name] | join(" ")'
}

own_code() {
	dmprof summary --top 100 run | sed -n '/YOUR CODE/,/^$/p'
}

@test "Rust's methods of slices and str, and closures, count with the function around them" {
	rustc -C symbol-mangling-version=v0 -o pad "$SOURCE/tests/cli/callers/pad.rs"
	dmprof record -q -o run -- ./pad
	assert_equal "$(top_callers)" "pad::shout pad::pad"
	assert_equal "$(dmprof summary --json --at last --by function --where kind=heap run |
		jq -r '[.rows[:2][].name] | join(" ")')" "pad::shout pad::pad"
}

@test "without DWARF, a Rust program's dependencies are not its own" {
	echo 'pub fn bind() -> Vec<u8> { vec![1; 9000000] }' >executor.rs
	echo 'pub fn load() -> Vec<u8> { vec![1; 5000000] }' >shop_core.rs
	echo 'fn accept() { std::mem::forget(executor::bind()) }
		fn main() { accept(); std::mem::forget(shop_core::load()) }' >shop.rs
	rustc --crate-type lib executor.rs
	rustc --crate-type lib shop_core.rs
	rustc --edition 2021 -L . --extern executor --extern shop_core shop.rs
	dmprof record -q -o run -- ./shop
	assert_equal "$(top_callers)" "shop::accept shop_core::load"
}

@test "a Python environment's launchers and libraries, and generated code, are not the user's" {
	local packages=opt/lib/python3/site-packages
	mkdir -p opt/bin "$packages"
	echo '#include <stdlib.h>
		#include <string.h>
		void *decode(void) { return memset(malloc(9000000), 1, 9000000); }' >codec.c
	cc -shared -fPIC -o opt/lib/libcodec.so codec.c
	echo 'kept = bytearray(1000000)' >"$packages/server.py"
	printf '%s\n' 'import server, app' 'app.handle()' 'app.parse()' 'import os; os._exit(0)' >opt/bin/serve
	cat >app.py <<-'END'
		import ctypes, os
		exec("def generated(): return bytearray(5000000)")
		kept = []
		def handle():
		    ctypes.CDLL(os.path.abspath("opt/lib/libcodec.so")).decode()
		def parse():
		    kept.append(generated())
	END
	PYTHONPATH=$PWD:$PWD/$packages dmprof record -q -o run -- /usr/bin/python3 "$PWD/opt/bin/serve"
	assert_equal "$(top_callers)" "handle parse"
	assert_lacks "$(own_code)" "serve:"
}

@test "a program that is given with python -c is the user's" {
	dmprof record -q -o run -- /usr/bin/python3 -c 'kept = bytearray(9000000)'
	assert_contains "$(own_code)" "<module> (<string>:1)"
}

@test "a Cython function gives its Python caller" {
	printf '%s\n' 'from libc.stdlib cimport malloc' 'from libc.string cimport memset' \
		'def decode(size_t n):' '    return <size_t>memset(malloc(n), 1, n)' >fast.pyx
	printf '%s\n' 'import fast' 'def handle():' '    fast.decode(9000000)' 'handle()' >use.py
	cython3 -3 fast.pyx
	cc -g -shared -fPIC "-I$(/usr/bin/python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')" \
		fast.c -o fast.so
	dmprof record -q -o run -- /usr/bin/python3 use.py
	assert_contains "$(own_code | sed -n 2p)" "handle (use.py:3)"
}

@test "a stripped binary gets advice that gives its names" {
	mkdir debug
	cc -g -o debug/helpers "$SOURCE/tests/cli/callers/helpers.c"
	strip -o helpers debug/helpers
	dmprof record -q --interval 0 -o run -- ./helpers
	assert_contains "$(dmprof summary run)" "give --debug-dir the folder"
	dmprof summary --debug-dir debug run >out
	assert_contains "$(cat out)" handle_order
	assert_lacks "$(cat out)" "have no names"
}

@test "a stripped program from a package gets the name of its debug package" {
	seq 300000 | dmprof record -q -o run -- /usr/bin/sort >sorted
	assert_contains "$(dmprof summary run)" "install the package coreutils-dbgsym"
}
