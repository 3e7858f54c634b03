# What the tests of built-in allocators share.

HERE=$SOURCE/tests/allocators/programs

# Makes prefixed.a, a jemalloc whose public names begin with _rjem_, as in Rust.
make_prefixed_jemalloc() {
	local archive
	archive=$(cc -print-file-name=libjemalloc_pic.a)
	nm --defined-only "$archive" 2>/dev/null |
		awk '$2 ~ /^[TWVBD]$/ && $3 !~ /^(je_|DW\.)/ { print $3, "_rjem_" $3 }' | sort -u >names
	objcopy --redefine-syms=names "$archive" prefixed.a
}

# usage: build_user NAME ARGUMENT...
build_user() {
	cc -g -O2 -fno-builtin -o "$1" "$HERE/user.c" "${@:2}" -lm -pthread
}

# Prints the bytes of all the live blocks in the last dump.
heap_bytes() {
	dmprof summary --json --at last --by kind run | jq '.rows[] | select(.name == "heap").virtual'
}

# usage: assert_near FOUND EXPECTED PERCENT
assert_near() {
	assert_between "$1" $(($2 - $2 * $3 / 100)) $(($2 + $2 * $3 / 100))
}
