#!/usr/bin/env bats
# Packed rows and stacks, and children that build on their parent's files, lose nothing.

load ../common
load common
load measure

# Prints the path of its last dump. usage: dump_of GENERATION
dump_of() {
	last_dumps "many_rows.$(sed -n "s/^$1 //p" recorded.out)"
}

# Prints "DIGITS BYTES" for each of the program's numbered stacks. usage: sizes_in GENERATION VALUE
sizes_in() {
	dmprof export folded --value "$2" --where kind=heap "$(dump_of "$1")" |
		sed -nE '/digit_/ { s/.*change_stacks//; s/[^0-9 ]//g; p }' |
		awk '{ sum[$1] += $2 } END { for (stack in sum) print stack, sum[stack] }' | sort
}

# usage: assert_sizes GENERATION...
assert_sizes() {
	local generation
	for generation; do
		sizes_in "$generation" virtual | diff "$generation.live" - &&
			sizes_in "$generation" allocated | diff "$generation.allocated" - || return
	done
}

# Counts the stacks that it wrote with its first dump. usage: first_stacks GENERATION
first_stacks() {
	local dump
	dump=$(dump_of "$1")
	cat "${dump%.*.heap}".0001.{names,stacks} | grep -c '^[kt] '
}

@test "every small row has its own stack and sizes, in a parent, its child and its grandchild" {
	record --interval 0 -- "$PROGRAMS/many_rows" family 6
	assert_sizes parent child grandchild
	grep -qx SMALL_ROWS: "$(dump_of parent)"
	assert_between "$(first_stacks child)" 1 $(($(first_stacks parent) / 5))
	gzip run/*.{names,stacks,0001.heap}
	assert_sizes grandchild
}

@test "the rows in Chromium's form add up to the heap, and each has its bucket in the process's own files" {
	record --interval 0 -- "$PROGRAMS/many_rows" family 6
	local dump
	for dump in run/*.heap; do
		assert_equal "$(awk 'FILENAME ~ /buckets$/ { type[$1] = $2; next }
			$1 == "profiled-malloc" { virtual = $2; resident = $3 }
			$5 == "@" && type[$6] != "mmap" { virtual -= $1; resident -= $2; missing += !type[$6] }
			END { print virtual, resident, missing }' "${dump%.*.heap}".*.buckets "$dump")" "0 0 0"
	done
}

@test "small rows keep their shares of the pages that they have with a parent" {
	record --interval 0 -- "$PROGRAMS/many_rows" family 6
	local dump value
	dump=$(dump_of grandchild)
	for value in private proportional; do
		# No bytes are left for other kinds if the rows take too many, and they fall short if too few.
		assert_equal "$(dmprof summary --json --value $value --by kind "$dump" | jq "[.rows[].$value] | add")" \
			"$(meta "${value^}" "$dump")"
	done
	# The grandchild's last round touched few pages, so most are still shared among two or three.
	local resident
	resident=$(figure resident kind,function 'heap|descend' "$dump")
	assert_between "$(figure proportional kind,function 'heap|descend' --value proportional "$dump")" \
		$((resident / 3)) $((resident * 9 / 10))
}

@test "a child's stacks outlast the thinning of the dumps that it builds on" {
	record --interval 0 -- "$PROGRAMS/many_rows" family 60
	local parent
	parent=$(dump_of parent)
	rm "${parent%.*.heap}".000[34].heap
	dmprof record -q -o run --max-disk 1M -- true
	[ ! -e "${parent%.*.heap}.0003.names" ]
	assert_sizes parent child grandchild
}

@test "a child's files without its parent's give the large rows, and say what is missing" {
	record --interval 0 -- "$PROGRAMS/many_rows" family 6
	local parent
	parent=$(dump_of parent)
	rm "${parent%.*.heap}".*
	run -0 dmprof summary --by component "$(dump_of child)"
	assert_contains "$output" "was forked from $(basename "${parent%.*.heap}"), whose files are missing"
	sizes_in child virtual | grep ' 5000$' | diff <(grep ' 5000$' child.live) -
	run -0 dmprof churn "$(dump_of child)"
	assert_contains "$output" "what was ever allocated comes out too low"
}

@test "another run with the parent's name is not taken for it" {
	record --interval 0 -- "$PROGRAMS/many_rows" family 6
	local parent
	parent=$(dump_of parent)
	sed -i 's/^RunID: .*/RunID: 1234/' "${parent%.*.heap}".*.heap
	run -0 dmprof summary "$(dump_of child)"
	assert_contains "$output" "whose files are missing"
}

@test "a child that has moved to a user's subfolder still finds its parent" {
	record --interval 0 -- "$PROGRAMS/many_rows" family 6
	local child expected
	child=$(dump_of child)
	expected=$(dmprof stacktrace "$child")
	mkdir run/uid-7
	mv "${child%.*.heap}".* run/uid-7
	assert_equal "$(dmprof stacktrace "run/uid-7/${child#run/}" 2>&1)" "$expected"
	assert_sizes grandchild
}

@test "a child spells out only the largest of the stacks that it inherited" {
	record --interval 0 -- /usr/bin/python3 -c 'import os, asyncio, unittest
dump = lambda: os.system(f"dmprof ctl {os.getpid()} dump >&2")
dump()
if os.fork() == 0:
    dump()
    print(os.getpid(), os.getppid(), flush=True)
    os._exit(0)
os.wait()'
	local child parent
	read -r child parent <recorded.out
	assert_between "$(cat run/*."$parent".*.buckets | wc -l)" 500 100000
	assert_between "$(cat run/*."$child".*.buckets | wc -l)" 1 300
	assert_rows_add_up --process "$child" run
}
