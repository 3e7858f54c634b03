# What the tests of names share.

FIXTURES=$SOURCE/tests/cli/symbols
NESTED=$FIXTURES/nested.cpp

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
