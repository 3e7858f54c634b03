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
