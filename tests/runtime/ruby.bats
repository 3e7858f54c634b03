#!/usr/bin/env bats
# Ruby's frames and its heap, on Debian's Ruby and on every other that is on PATH as rubyX.Y.
# shellcheck disable=SC2030,SC2031 # start_resting sets $PID.

load ../common
load common
load measure
load ../attach/attach

SCRIPTS=$BATS_TEST_DIRNAME/ruby
export RUBYOPT=--disable-gems LC_ALL=C.UTF-8

setup_file() {
	for name in /usr/bin/ruby ruby3.{1..4} ruby4.0; do
		command -v "$name" || true
	done | xargs realpath | sort -u >"$BATS_FILE_TMPDIR/rubies"
	cc -shared -fPIC -O1 -o "$BATS_FILE_TMPDIR/native.so" "$SCRIPTS/native.c" -pthread
}

# Calls a function with each interpreter.
# usage: on_every_ruby FUNCTION [ARGUMENT...]
on_every_ruby() {
	local ruby
	ln -sf "$BATS_FILE_TMPDIR/native.so" .
	for ruby in $(<"$BATS_FILE_TMPDIR/rubies"); do
		echo "with $ruby"
		"$1" "$ruby" "${@:2}"
	done
}

# usage: is_at_least RUBY VERSION
is_at_least() {
	"$1" -e "exit RUBY_VERSION >= '$2'"
}

# usage: has_yjit RUBY
has_yjit() {
	[[ $("$1" --yjit -v 2>&1) == *+YJIT* ]]
}

# usage: agrees_with_objspace RUBY [RUBY-OPTION...]
agrees_with_objspace() {
	local line bytes
	"$1" "$SCRIPTS/holds.rb" traced >lines
	assert_equal "$(wc -l <lines)" 7
	record -- "$@" "$SCRIPTS/holds.rb"
	dmprof summary --json --where kind=heap --by caller-source,caller --at last run >rows
	while read -r line bytes; do
		assert_between "$(jq --arg place "holds.rb:$line" '.rows[] | select(.name | endswith($place)).virtual' rows)" \
			$((bytes * 98 / 100)) $((bytes * 103 / 100))
	done <lines
}

names_frames() {
	agrees_with_objspace "$1"
	local methods='add restock price'
	if is_at_least "$1" 3.3; then methods='Shop::Cart#add Shop::Cart.restock Shop::Priced#price'; fi
	assert_equal "$(jq -r '[(9, 10, 14, 20) as $line | .rows[] | select(.name | endswith(".rb:\($line)")).rows[0].name]
		| join(" ")' rows)" "$methods größe"
	dmprof export folded --value virtual --where kind=heap "$(last_dumps)" >stacks
	grep -E '^<main>;evaluate;evaluate(;[^;]*)? 20001$' stacks
	grep -qE '^\[cut\](;descend){400,}(;[^;]*)? 900001$' stacks
	# The line that evaluated code has is not one of the file's.
	assert_equal "$(figure virtual kind,source 'heap|(eval):1')" 20001
}

@test "lines of methods, blocks, threads and fibers agree with ObjectSpace" {
	on_every_ruby names_frames
}

agrees_under_yjit() {
	if is_at_least "$1" 3.3 && has_yjit "$1"; then
		agrees_with_objspace "$1" --yjit --yjit-call-threshold=1
		touch tried
	fi
}

@test "so they do under YJIT" {
	on_every_ruby agrees_under_yjit
	[ -e tried ] || skip "no Ruby from 3.3 on has YJIT here"
}

reads_only_with_gvl() {
	DMPROF_CHECK_STACKS=1 record -- "$1" -e 'require "./native"
		def run = keep_locked && call_without_gvl && call_in_own_thread
		run'
	assert_stacks_agree
	dmprof export folded --value virtual --where kind=heap "$(last_dumps)" >stacks
	grep -x '<main>;run;keep_locked 20000' stacks
	assert_equal "$(grep -c 'keep_unlocked 30000$' stacks)" 2
	assert_lacks "$(grep keep_unlocked stacks)" '<main>'
}

@test "an extension's blocks have Ruby's frames only while it holds the GVL" {
	on_every_ruby reads_only_with_gvl
}

# Leaves the output, and any status but 0, in the file "out".
# usage: run_turmoil [VARIABLE=VALUE...] COMMAND...
run_turmoil() {
	in_time env MALLOC_PERTURB_=165 GLIBC_TUNABLES=glibc.malloc.tcache_count=0 "$@" "$SCRIPTS/turmoil.rb" \
		>out 2>&1 3>&- || echo "status $?" >>out
}

# Runs take these settings in turn, each without YJIT and with it. `make stress` asks for more runs.
survives_turmoil() {
	local settings=(PLAIN=1 DMPROF_SAMPLE=4096) options=() run expected setting command
	local runs=${RUBY_RUNS:-2} crashes=0 crashes_alone=0
	# Earlier versions abort in these by themselves, as they shut down. 4.0 can hang with both at once.
	if is_at_least "$1" 4.0; then settings+=(RUBY_MN_THREADS=1 WITH_RACTORS=1); fi
	if has_yjit "$1"; then options=(--yjit --yjit-call-threshold=1); fi
	expected=$("$1" "$SCRIPTS/turmoil.rb")
	for ((run = 0; run < runs; run++)); do
		echo "run $run"
		rm -rf run
		setting=${settings[run / 2 % ${#settings[@]}]}
		command=("$1" "${options[@]:0:run % 2 * 2}")
		run_turmoil "$setting" LINGER=$((run % 25 == 24)) dmprof record -q -o run -- "${command[@]}"
		((run != 0)) || grep -q '^line .* work$' run/*.names
		if [[ $setting != RUBY_MN_THREADS=1 && $setting != WITH_RACTORS=1 ]]; then
			assert_equal "$(<out)" "$expected"
			continue
		fi
		# With these, Ruby itself crashes in a few of a hundred shutdowns, after all of its output.
		assert_equal "$(head -c ${#expected} out)" "$expected"
		assert_lacks "$(<out)" "status 137"
		[ "$(<out)" = "$expected" ] || crashes=$((crashes + 1))
		run_turmoil "$setting" "${command[@]}"
		[ "$(<out)" = "$expected" ] || crashes_alone=$((crashes_alone + 1))
	done
	assert_between "$crashes" 0 $((2 * crashes_alone + 3 + runs / 40))
}

@test "threads, fibers, compaction and shutdown survive with freed memory poisoned" {
	on_every_ruby survives_turmoil
}

@test "threads are stopped for the dump at exit, and go on if the rest of the exit waits for them" {
	cc -shared -fPIC -o straggler.so "$SCRIPTS/straggler.c" -pthread
	# shellcheck disable=SC2016 # The inner shell expands it.
	record -- sh -c 'LD_PRELOAD=$LD_PRELOAD:./straggler.so exec /usr/bin/ruby -e 1'
	assert_equal "$(<recorded.out)" joined
	grep -qx 'Reason: exit' run/ruby.*.heap

	rm -rf run
	start_resting env LD_PRELOAD=./straggler.so /usr/bin/ruby "$SCRIPTS/service.rb"
	start_attach
	ln ready printed
	stop_resting
	wait "$ATTACH"
	assert_equal "$(tail -n 1 printed)" joined
	grep -qx 'Reason: exit' run/ruby.*.heap
}

names_lines_after_attach() {
	start_resting "$1" "$SCRIPTS/service.rb"
	for _ in 1 2; do
		rm -rf run
		start_attach
		ask text
		stop_attach
		assert_between "$(figure virtual kind,caller 'heap|handle')" $((27 * MIB)) $((32 * MIB))
	done
	ask text
	stop_resting
}

@test "attach names the method that keeps what a library parsed" {
	on_every_ruby names_lines_after_attach
}

# usage: assert_ruby_heap BYTES
assert_ruby_heap() {
	assert_between "$(figure resident kind,function 'mmap|[Ruby heap]')" $(($1 * 97 / 100)) $(($1 * 103 / 100 + transient_bytes))
	assert_between "$(figure_if_any resident kind unknown)" 0 "$MIB"
}

names_heap() {
	# Ruby's count leaves out 3.1's transient heap, of which each block has one page in use.
	local transient_bytes=0
	is_at_least "$1" 3.2 || transient_bytes=$((1024 * $(getconf PAGESIZE) + MIB))
	rm -rf run
	start_resting dmprof record -q -o run -- "$1" "$SCRIPTS/service.rb" 100000
	ask objects
	local bytes
	bytes=$(tail -n 1 ready)
	dmprof ctl "$PID" dump
	assert_ruby_heap "$bytes"
	stop_resting

	start_resting "$1" "$SCRIPTS/service.rb" 100000
	ask objects
	bytes=$(tail -n 1 ready)
	rm -rf run
	start_attach
	stop_attach
	assert_ruby_heap "$bytes"
	rm -rf run
	dmprof snapshot --heap -o run "$PID"
	assert_ruby_heap "$bytes"
	assert_between "$(figure virtual holder '[Ruby heap]')" 800000 $((16 * MIB))
	# No variable of the interpreter's is named as a holder.
	assert_never_prints ruby_current_vm_ptr dmprof summary --json --by holder run
	stop_resting
}

@test "the heap of objects has the size that Ruby gives it, in a recording, an attach and a snapshot" {
	on_every_ruby names_heap
}

follows_advice() {
	local code
	rm -rf run heap.*.json
	start_resting "$1" "$SCRIPTS/service.rb" 100000
	ask objects
	dmprof snapshot -o run "$PID"
	stop_resting
	code=$(dmprof summary --json run | jq -r '[.findings[] | select(.text | contains("[Ruby heap]")).next[]
		| capture("begin the program with: (?<code>.*)").code][0]')
	{ echo "$code" && cat "$SCRIPTS/service.rb"; } >traced.rb
	echo objects | "$1" traced.rb 3000
	# The line that made the most objects, and that of the array with the most references.
	assert_equal "$(jq -rs 'map(select(.file == "traced.rb")) | group_by(.line) | max_by(length)[0].line' heap.*.json)" \
		"$(grep -n 'POINTS <<' traced.rb | cut -d: -f1)"
	assert_equal "$(jq -rs 'map(select(.file == "traced.rb")) | max_by(.references | length).line' heap.*.json)" \
		"$(grep -n 'POINTS = ' traced.rb | cut -d: -f1)"
}

@test "the next step for that heap names the line that fills it, and the array that holds its objects" {
	on_every_ruby follows_advice
}

names_fiber_stacks() {
	record -- "$1" -e 'KEPT = Array.new(1000) { Fiber.new { Fiber.yield }.tap(&:resume) }; exit!(0)'
	dmprof export folded --where kind=mmap "$(last_dumps)" >stacks
	# A stripped Ruby has no name for the function that maps them.
	grep -q fiber_pool_expand stacks || return 0
	assert_between "$(figure resident kind,function 'mmap|[fiber stacks]')" \
		$((2000 * $(getconf PAGESIZE))) $((6000 * $(getconf PAGESIZE)))
	assert_never_prints "belongs to an allocator" dmprof summary --json --at last run
	touch tried
}

@test "the stacks of fibers are an area, and are not taken for an allocator's" {
	on_every_ruby names_fiber_stacks
	[ -e tried ] || skip "every Ruby here is stripped"
}

@test "pages that Ruby has freed are malloc's, and are not said to be in Python's arenas" {
	record -- /usr/bin/ruby -e 'rows = Array.new(10_000) { "r" * 4000 }
		KEPT = "k" * 4000
		rows.each(&:clear)
		exit!(0)'
	dmprof summary --json --at last run | jq -r '.findings[] | select(.topic == "free") | .text, .next[]' >advice
	assert_contains "$(<advice)" malloc_trim
	assert_lacks "$(<advice)" Python
}

loses_only_native_blocks() {
	record --leaks -- "$1" -e 'require "./native"
		KEPT = Array.new(1000) { "k" * 5000 }
		50.times { keep_locked }'
	dmprof summary --json --where 'holder=[lost]' --where kind=heap --by caller --at last run >rows
	assert_between "$(jq '.rows[] | select(.name == "keep_locked").blocks' rows)" 45 50
	assert_between "$(jq '[.rows[].virtual] | add' rows)" 900000 1100000
	assert_never_prints Python dmprof summary run
}

@test "the scan at exit finds what an extension lost, and not the strings that Ruby leaves behind" {
	on_every_ruby loses_only_native_blocks
}

@test "an unknown version has native frames and a note" {
	cat >future.c <<-'END'
		#include <stdlib.h>
		const int ruby_api_version[] = { 9, 9, 0 };
		void ruby_init(void) { abort(); }
		int main(void) { return !malloc(5000); }
	END
	cc -rdynamic -o future future.c
	dmprof record -q -o run -- ./future
	assert_contains "$(dmprof summary run 2>&1)" "Ruby is not supported"
	assert_equal "$(figure virtual kind,function 'heap|main')" 5000
}

@test "--no-script-frames leaves Ruby alone" {
	record --no-script-frames -- /usr/bin/ruby "$SCRIPTS/holds.rb"
	assert_never_prints holds.rb: dmprof summary --by source,caller-source run
}
