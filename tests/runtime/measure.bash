# What the tests of the runtime's numbers share. Load it after common.

# usage: record [RECORD-OPTION...] -- COMMAND...
record() {
	rm -rf run
	in_time dmprof record -q -o run "$@" >recorded.out 3>&- && check_dumps run
}

# Prints a field of a row of summary --json. NAMES has a name for each dimension, joined by |. If
# there is no such row or field, it prints a sentence, which fails any comparison with a number.
# usage: figure FIELD DIM[,DIM] NAMES [SUMMARY-ARGUMENT...]   (default: the last dump in "run")
figure() {
	local field=$1 by=$2 names=$3
	shift 3
	[ $# -gt 0 ] || set -- --at last run
	dmprof summary --json --by "$by" "$@" | jq -r --arg names "$names" --arg field "$field" '
		reduce ($names | split("|"))[] as $name (.; [.rows[]? | select(.name == $name)][0])
		| if . == null then "no row \($names)" else .[$field] // "no field \($field)" end'
}

# The same for a row that need not exist, and then counts as 0.
figure_if_any() {
	figure "$@" | sed 's/^no row .*/0/'
}

# At every level of every grouping, the rows add up to the one above. Unless the run is sampled, they
# do so without having been scaled to fit.
# usage: assert_rows_add_up [SUMMARY-ARGUMENT...]
assert_rows_add_up() {
	local by
	for by in kind,component,module,function,source thread,context,pool,mapping,kind; do
		assert_equal "$(dmprof summary --json --by "$by" "$@" | jq '
			(.coverage == "sampled" or (has("scale") | not)) and
			([.resident = .total | recurse(.rows[]?) | select(.rows)
			  | .resident == ([.rows[].resident] | add)] | length > 1 and all)')" true || return
	done
}

# Starts a command that prints its pid when it is ready and ends with its input; sets PID.
# usage: start_resting COMMAND...
start_resting() {
	mkfifo input
	in_time "$@" <input >ready 3>&- &
	RESTING=$!
	exec 9>input
	wait_until test -s ready
	PID=$(head -n 1 ready)
}

stop_resting() {
	exec 9>&-
	rm input ready
	wait "$RESTING"
}

# The total of a dump is within 1% of what the kernel says of PID now.
# usage: assert_kernel_total DUMP
assert_kernel_total() {
	local kernel
	kernel=$(awk '/^(Rss|Swap):/ { sum += $2 } END { print sum }' "/proc/$PID/smaps_rollup")
	assert_between $(($(dmprof summary --json "$1" | jq .total) / 1024)) \
		$((kernel * 99 / 100)) $((kernel * 101 / 100))
}

# usage: library NAME
library() {
	"${CC:-cc}" -print-file-name="$1"
}

# Starts redis-server on redis.sock; sets PID.
# usage: start_redis [RECORD-OPTION...]
start_redis() {
	in_time dmprof record -q -o run "$@" -- redis-server --port 0 --unixsocket redis.sock \
		--save '' --enable-debug-command yes --pidfile redis.pid >redis.log 3>&- &
	RESTING=$!
	wait_until redis ping
	PID=$(<redis.pid)
}

redis() {
	redis-cli -e -s redis.sock "$@"
}

stop_redis() {
	redis shutdown nosave
	wait "$RESTING"
	RESTING=
}

teardown() {
	if [ -z "${BATS_TEST_COMPLETED:-}" ] && [ -n "${PID:-}" ]; then kill -KILL "$PID" || true; fi
}
