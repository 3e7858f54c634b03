#!/usr/bin/env bats
# The shipped policies and wrappers, on recordings of real programs.

load ../../common

# usage: record COMMAND...
record() {
	rm -rf run
	dmprof record -q --interval 0 -o run -- "$@" >/dev/null
}

# Checks the whole MiB in one row. Binaries are left out, as their size depends on the system.
# usage: assert_holds POLICY DIMENSION NAME LOWEST HIGHEST
assert_holds() {
	local mib
	mib=$(dmprof summary --json --top 0 -p "$1" --by "$2,kind" run | jq --arg name "$3" '
		[.rows[] | select(.name == $name) | .rows[] | select(.name != "binary") | .resident]
		| (add // 0) / 1048576 | floor')
	echo "$1 $2 $3: $mib MiB"
	assert_between "$mib" "$4" "$5"
}

# usage: names POLICY DIMENSION
names() {
	dmprof summary --json --top 0 -p "$1" --by "$2" run | jq -r '.rows[].name'
}

assert_shop_owns_its_memory() {
	record ./shop
	assert_holds l1 function shop::fill_prices 8 8
	assert_holds l1 function shop::fill_items 8 8
	assert_holds l1 function shop::fill_names 8 8
	assert_holds l1 component shop 24 25
}

@test "SQLite's memory is its own, and its wrappers own none" {
	# With a status, .exit leaves the database open, so the last dump holds all of it. Only
	# some builds would give the connection a lookaside buffer.
	run -7 record sqlite3 -lookaside 0 0 :memory: \
		'CREATE TABLE t AS SELECT randomblob(1000) FROM generate_series(1, 16000)' '.exit 7'
	assert_holds l1 component sqlite 15 20
	assert_holds l2 component sqlite-pages 15 20
	assert_holds l0 component tc-used-all 15 20
	names l1 function >functions
	assert_contains "$(head -n 1 functions)" sqlite3Btree
	assert_equal "$(grep -iE 'sqlite3.*(malloc|realloc)' functions)" ''

	# All blocks pass through one unnamed function. Only the connection has no named caller:
	# sqlite3_open_v2 jumps to the unnamed function that makes it.
	assert_between "$(dmprof summary --json --top 0 --by function run |
		jq '[.rows[] | select(.name | startswith("libsqlite3")) | .resident] | add // 0')" 0 16384
}

@test "what SQLite allocates for Python is SQLite's" {
	record /usr/bin/python3 -c '
import os, sqlite3
base = sqlite3.connect(":memory:")
base.execute("CREATE TABLE t AS SELECT randomblob(16000000)")
os._exit(0)'
	assert_holds l1 component sqlite 15 50
	assert_holds l1 component python 0 8
}

@test "LLVM's memory is its own" {
	echo '#include <vector>' >small.cpp
	record clang++ -fintegrated-cc1 -fsyntax-only small.cpp
	assert_equal "$(names l1 component | head -n 1)" llvm
	assert_holds l1 component llvm 4 40
	assert_holds l2 component llvm-ast 2 30
}

@test "without script frames, Python's arenas are named, with and without its debug file" {
	# With another build id and no link, the copy has no debug file.
	objcopy -O binary -j .note.gnu.build-id /usr/bin/python3 id
	printf other | dd of=id bs=1 seek=16 conv=notrunc status=none
	objcopy --update-section .note.gnu.build-id=id -R .gnu_debuglink /usr/bin/python3 python3

	local python
	for python in /usr/bin/python3 ./python3; do
		DMPROF_NO_SCRIPT_FRAMES=1 record "$python" -c 'import os; kept = [bytes(470) for _ in range(65536)]; os._exit(0)'
		assert_holds l1 component python 32 40
		assert_holds l2 component python-arenas 32 38
	done
}

@test "V8's heap is named" {
	record node -e 'globalThis.kept = new Array(4 << 20).fill(0.5); process.exit(0)'
	assert_holds l1 component v8 32 80
	assert_holds l2 component v8-heap 32 80
	assert_holds l1 component node 0 8
}

@test "Perl's memory is its own" {
	# shellcheck disable=SC2016 # The variables are Perl's.
	record perl -e '$kept{$_} = "x" x 1000 for 1 .. 16000'
	assert_holds l1 component perl 15 22
	names l1 function >functions
	assert_equal "$(grep -E 'safesys|Perl_sv_grow' functions)" ''
	[ -s functions ]
}

@test "Redis's memory is its own, and its wrappers own none" {
	record redis-server --port 0 --unixsocket socket --save '' --enable-debug-command yes 3>&- &
	local server=$! tries
	for ((tries = 0; tries < 300; tries++)); do
		[ -S socket ] && break
		sleep 0.1
	done
	redis-cli -s socket debug populate 16000 key 1000
	redis-cli -s socket shutdown nosave
	wait "$server"
	assert_holds l1 component redis 15 22
	assert_holds l2 component redis-values 15 20
	names l1 function >functions
	assert_equal "$(grep -E '^z(try)?(m|c|re)alloc|sdsnew' functions)" ''
	[ -s functions ]
}

@test "a C++ program owns what its containers allocate, however it was built" {
	g++ -O0 "$SOURCE/tests/cli/policy/shop.cpp" -o shop
	assert_shop_owns_its_memory
	g++ -O2 -g "$SOURCE/tests/cli/policy/shop.cpp" -o shop
	assert_shop_owns_its_memory
	assert_holds l2 component shop-strings 8 8
	assert_holds l2 component shop-containers 12 12
}

@test "a Rust program owns what its collections allocate, however it was built" {
	rustc "$SOURCE/tests/cli/policy/shop.rs"
	assert_shop_owns_its_memory
	rustc -O -g "$SOURCE/tests/cli/policy/shop.rs"
	assert_shop_owns_its_memory
	assert_holds l2 component shop-strings 8 8
}

@test "l0's columns add up" {
	record sqlite3 :memory: 'SELECT length(randomblob(4000000))'
	dmprof json -p l0 run >l0.json
	jq -e '.policies.l0 | .legends as $names | .snapshots | length > 0 and all(. as $row
		| $names[($names | index("FROM_HERE_FOR_TOTAL")):($names | index("UNTIL_HERE_FOR_TOTAL"))]
		| (map($row[.]) | add) - $row["total-exclude-profiler"]
		| fabs < 1e-6 and $row.mustbezero == 0 and $row["mmap-profiler"] > 0
			and $row["mmap-tcmalloc"] >= $row["tc-used-all"])' l0.json
}

@test "l2 keeps every library rule of l1" {
	grep -vE 'kind|^ *//' "$SOURCE/policies/l1.json" >rules
	assert_between "$(wc -l <rules)" 40 1000
	assert_equal "$(grep -vxFf "$SOURCE/policies/l2.json" rules)" ''
}
