#!/usr/bin/env bats
# Each finding of waste is followed: the program makes the change, and its heap falls as predicted.

load types
load ../python/python

teardown() {
	exec 9>&-
}

@test "a C++ program saves what was predicted, by malloc's own count" {
	build_cxx g++ libstdc++ chat.cpp -O1
	read_resting ./program
	local before=$PRINTED spare copies lost
	spare=$(finding waste 'std::vector<Message> at room.members[*].unread is capacity' bytes)
	copies=$(finding waste 'std::string at room.members[*].client is copies' bytes)
	lost=$(finding lost 'A cycle' bytes)
	assert_contains "$(finding waste capacity 'next[0]')" 'shrink_to_fit()'
	read_resting ./program shrink
	assert_saved $((before - PRINTED)) "$spare"
	read_resting ./program intern
	assert_saved $((before - PRINTED)) "$copies"
	read_resting ./program weak
	assert_saved $((before - PRINTED)) "$lost"
	read_resting ./program shrink intern weak
	assert_equal "$(finding waste '' text)$(finding lost '' text)" ""
}

@test "an empty hash table is waste, blank buffers are not, and a callback can close a cycle" {
	build_cxx g++ libstdc++ chat.cpp -O1
	read_resting ./program other
	local before=$PRINTED spare
	spare=$(finding waste '' bytes)
	assert_contains "$(finding waste 'at emptied' 'next[0]')" 'rehash(0)'
	assert_contains "$(finding lost 'A cycle' text)" "Watcher::on_change -> Watcher."
	read_resting ./program other rehash
	assert_saved $((before - PRINTED)) "$spare"
}

heap_bytes() {
	figure resident kind heap run
}

@test "so does a Rust program" {
	/usr/bin/rustc --edition 2021 -g -O -o program "$HERE/collections.rs"
	read_resting ./program
	local before spare copies
	before=$(heap_bytes)
	spare=$(($(finding waste 'Vec<u64>' bytes) + $(finding waste HashMap bytes)))
	copies=$(finding waste 'String at' bytes)
	assert_contains "$(finding waste 'String at' 'next[0]')" 'Arc<str>'
	read_resting ./program shrink
	assert_saved $((before - $(heap_bytes))) "$spare"
	read_resting ./program intern
	assert_saved $((before - $(heap_bytes))) "$copies"
}

# usage: python_saves WAY WORDS-OF-ADVICE resident|traced
python_saves() {
	read_resting "$PYTHON" "$HERE/wasteful.py" "$1"
	local before predicted
	before=$(heap_bytes)
	predicted=$(finding waste '__main__.KEPT' bytes)
	assert_contains "$(finding waste '__main__.KEPT' 'next[0]')" "$2"
	read_resting "$PYTHON" "$HERE/wasteful.py" "$1" cured
	assert_saved $((before - $(heap_bytes))) "$predicted"
	assert_equal "$(finding waste '' text)" ""
	assert_saved $(($("$PYTHON" "$HERE/wasteful.py" "$1" "$3" </dev/null | tail -n 1) - \
		$("$PYTHON" "$HERE/wasteful.py" "$1" cured "$3" </dev/null | tail -n 1))) "$predicted"
}

# tracemalloc leaves out rounding, and RSS keeps the pages of the keys that were removed.
saves_every_way() {
	python_saves slots __slots__ resident
	python_saves strings 'sys.intern()' resident
	python_saves blobs setdefault resident
	python_saves emptied_dict 'dict(it)' traced
	python_saves emptied_set 'set(it)' traced
}

@test "so does Python, by the kernel's count or tracemalloc's too" {
	for_each_python saves_every_way
}

@test "a run has samples of strings only with --contents" {
	read_resting /usr/bin/python3 "$HERE/wasteful.py" strings
	assert_lacks "$(cat run/*)" 7777777777
	# shellcheck disable=SC2034 # read_resting passes them on.
	SNAPSHOT_OPTIONS=(--contents)
	read_resting /usr/bin/python3 "$HERE/wasteful.py" strings
	[[ $(finding waste copies text) =~ \"[0-9]{40}\.\.\.\"\ \(9,999\) ]]
}
