#!/usr/bin/env bats
# dmprof policy suggest, on recordings of real programs.

load ../../common

record() {
	dmprof record -q --interval 0 -o run -- "$@" >/dev/null
}

suggest() {
	dmprof policy suggest run >suggested.json
	dmprof summary --json -p suggested.json --by component,function run >rows.json
	cat suggested.json
}

# The policy is short, leaves little to its catch-all, and has no rule without a use.
assert_fits() {
	assert_between "$(grep -v '^ *//' suggested.json | jq '[.rules[].name] | unique | length')" 3 25
	assert_between "$(jq '[.rows[] | .name as $component | .rows[]
		| select(.name | startswith("[") | not)
		| {resident, named: (if $component | test("^(other$|\\[)") then 0 else .resident end)}]
		| 100 * (map(.named) | add) / (map(.resident) | add) | floor' rows.json)" 90 100
	run -0 dmprof policy lint suggested.json run
	assert_lacks "$output" 'takes nothing'
}

# usage: component_of FUNCTION
component_of() {
	jq -r --arg name "$1" '[.rows[] | select(any(.rows[]; .name == $name)) | .name] | join(" ")' rows.json
}

@test "clang, by namespace and class" {
	printf '#include <%s>\n' map string vector >small.cpp
	record clang++ -fintegrated-cc1 -fsyntax-only small.cpp
	suggest
	assert_fits
	assert_between "$(jq '(.total / 100) as $least | [.rows[]
		| select(.resident > $least and (.name | test("^(other$|binaries$|\\[)") | not))]
		| length' rows.json)" 5 25
	assert_equal "$(component_of clang::ParmVarDecl::Create)" clang-decl
}

@test "python3 as native code" {
	DMPROF_NO_SCRIPT_FRAMES=1 PYTHONMALLOC=malloc record /usr/bin/python3 -c \
		'import os; kept = [{"name": str(i) * 9, "tags": [i, i / 2]} for i in range(20000)]; os._exit(0)'
	suggest
	assert_fits
	assert_contains "$(component_of PyList_New)" list
}

@test "python3's arenas are not given to whoever made them grow" {
	DMPROF_NO_SCRIPT_FRAMES=1 record /usr/bin/python3 -c \
		'import os; kept = [{"name": str(i) * 9, "tags": [i, i / 2]} for i in range(60000)]; os._exit(0)'
	suggest
	assert_fits
	assert_equal "$(jq -r '.rows[0].name' rows.json)" python3-arenas
}

teardown() {
	[ ! -S socket ] || redis-cli -s socket shutdown nosave
}

@test "redis-server, by its functions' prefixes" {
	record redis-server --port 0 --unixsocket socket --save '' 3>&- &
	local server=$!
	timeout 30 sh -c 'until redis-cli -s socket ping; do sleep 0.05; done' >/dev/null 2>&1
	redis-benchmark -s socket -q -n 10000 -r 100000 -P 100 -d 100 -t set,lpush,sadd,zadd >/dev/null
	redis-cli -s socket shutdown nosave
	wait "$server"
	suggest
	assert_fits
	assert_equal "$(component_of dictAddRaw)" dict
	assert_equal "$(component_of zslInsert)" zsl
}

# usage: write_source PATH FUNCTION MIB
write_source() {
	mkdir -p "$(dirname "$1")"
	printf '#include <stdlib.h>\n#include <string.h>
		void *%s(void) { return memset(malloc(%d << 20), 1, %d << 20); }\n' "$2" "$3" "$3" >"$1"
}

@test "by source folder, with names that patterns, JSON and terminals would misread" {
	write_source 'src/net/socket.c' one 1
	write_source 'src/net/route.c' two 1
	write_source $'src/c++ (old) "$1"\\\e[2J\n\xff/a.c' three 4
	write_source 'src/größe/b.c' four 4
	write_source 'src/total/c.c' five 4
	echo 'void *one(), *two(), *three(), *four(), *five();
		int main() { one(); two(); three(); four(); five(); }' >main.c
	gcc -g -o 'app(1)+' main.c src/*/*.c
	record './app(1)+'
	suggest
	assert_fits
	assert_equal "$(component_of one) $(component_of two)" 'net net'
	assert_equal "$(component_of three)" c++-old-1-2j
	assert_equal "$(component_of four)" größe
	assert_equal "$(component_of five)" total-code
	assert_lacks "$(cat suggested.json)" $'\e'
}

@test "more parts than fit are merged" {
	for i in {1..40}; do
		echo "namespace app::part$i { void *take() { return new char[$((100 + i)) << 12](); } }"
		calls+="app::part$i::take(); "
	done >parts.cpp
	echo "int main() { $calls }" >>parts.cpp
	g++ -std=c++17 -o parts parts.cpp
	record ./parts
	suggest
	assert_fits
	assert_equal "$(component_of app::part40::take) $(component_of app::part1::take)" 'app-part40 app'
}

@test "a run with no stacks is refused" {
	dmprof snapshot -o run $$ >/dev/null
	run -1 --separate-stderr dmprof policy suggest run
	assert_equal "$output" ''
}

@test "huge names are left to their module's rule" {
	huge=$(head -c 100000 /dev/zero | tr '\0' x)
	cat >huge.cpp <<-END
		#include <cstdlib>
		#include <cstring>
		void *volatile kept;
		#define TAKE { kept = memset(malloc(8000000), 1, 8000000); }
		namespace shop { void f$huge() TAKE }
		namespace n$huge { inline __attribute__((always_inline)) void take() TAKE }
		extern "C" void c$huge() TAKE
		int main() { shop::f$huge(); n$huge::take(); c$huge(); }
	END
	g++ -g huge.cpp -o huge
	dmprof record -q -o huge-run -- ./huge
	dmprof policy suggest huge-run >huge.json
	assert_between "$(wc -c <huge.json)" 100 5000
	dmprof summary --json --by component -p ./huge.json huge-run >summary.json
	assert_between "$(jq '.rows[] | select(.name == "huge").resident' summary.json)" 16000000 16060000
	# One function has a namespace of a usual length, which the DWARF gives.
	assert_between "$(jq '.rows[] | select(.name == "shop").resident' summary.json)" 8000000 8030000
}
