# What the tests of names share.
# shellcheck disable=SC2154 # run sets $output and $stderr.

FIXTURES=$SOURCE/tests/cli/symbols
NESTED=$FIXTURES/nested.cpp
SYMBOLIZE=$BUILD/tests/cli/symbols/symbolize

# usage: line_in FUNCTION
line_in() {
	grep -n "// in $1\$" "$NESTED" | cut -d: -f1
}

# usage: debug_path BINARY
debug_path() {
	readelf -n "$1" | sed -nE 's|.*Build ID: (..)(.*)|.build-id/\1/\2.debug|p'
}

# usage: split_off_debug BINARY DEBUG-FILE
split_off_debug() {
	mkdir -p "$(dirname "$2")"
	objcopy --only-keep-debug "$1" "$2"
	strip "$1"
}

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

# usage: assert_agrees BINARY
assert_agrees() {
	python3 "$FIXTURES/compare.py" "$SYMBOLIZE" "$1" 10000 99
}

# Strips a binary as Fedora does, which leaves the functions that it does not export in .gnu_debugdata.
# usage: strip_to_mini_debug BINARY
strip_to_mini_debug() {
	comm -13 <(nm -D --format=just-symbols --defined-only "$1" | sort) \
		<(nm --format=posix --defined-only "$1" | awk '$2 ~ /^[Tt]$/ { print $1 }' | sort) >functions
	objcopy --only-keep-debug "$1" mini
	objcopy -S --keep-symbols=functions mini
	xz -f mini
	objcopy --strip-all --add-section .gnu_debugdata=mini.xz "$1"
}
