# Starts and stops a program that prints its pid when it is ready, and then waits for its input to end.

# Sets PID. usage: start COMMAND...
start() {
	rm -f input ready
	mkfifo input
	"$@" <input >ready 3>&- &
	STARTED=$!
	exec 9>input
	eventually test -s ready
	# shellcheck disable=SC2034 # The tests read it.
	PID=$(head -n 1 ready)
}

finish() {
	exec 9>&-
	wait "$STARTED"
}

# usage: assert_json FILE FILTER
assert_json() {
	jq -e "$2" "$1" >/dev/null && return
	printf 'expected: %s\nof: %s\n' "$2" "$(<"$1")" >&2
	return 1
}

# Rust and Redis give jemalloc's public names a prefix, here _rjem_.
# usage: copy_jemalloc_with_prefix ARCHIVE
copy_jemalloc_with_prefix() {
	local archive
	archive=$(cc -print-file-name=libjemalloc_pic.a)
	nm --defined-only "$archive" 2>/dev/null |
		awk '$2 ~ /^[TWVBD]$/ && $3 !~ /^(je_|DW\.)/ { print $3, "_rjem_" $3 }' | sort -u >"$1.names"
	objcopy --redefine-syms="$1.names" "$archive" "$1"
}
