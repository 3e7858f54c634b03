# What the tests of why share. Load it after common.

PLANTED=$SOURCE/tests/why/programs
export PLANTED PYTHONDONTWRITEBYTECODE=1

# usage: descendants PID
descendants() {
	local child
	for child in $(pgrep -P "$1"); do
		echo "$child"
		descendants "$child"
	done
}

# Starts a command in the background, and notes it for stop_all. Sets PID.
# usage: spawn COMMAND...
spawn() {
	"$@" >>log 2>&1 3>&- &
	PID=$!
	echo $PID >>started
	disown
}

# Likewise, and waits until it says that it is ready. Sets COMMAND too.
start() {
	COMMAND=("$@")
	: >log
	spawn "$@"
	eventually grep -q ready log
}

stop_all() {
	local pid
	[ -f started ] || return 0
	while read -r pid; do
		# shellcheck disable=SC2046 # One word for each pid.
		kill -KILL "$pid" $(descendants "$pid") 2>/dev/null || true
	done <started
	rm started
}

# usage: rss_bytes PID
rss_bytes() {
	awk '$1 == "Rss:" { print $2 * 1024 }' "/proc/$1/smaps_rollup"
}

# A purge must return half of what the first finding is about.
follow_purge() {
	local before
	before=$(rss_bytes "$PID")
	dmprof attach -q -o purging "$PID" &
	echo $! >>started
	eventually dmprof ctl "$PID" purge
	kill $!
	wait $!
	assert_between "$(rss_bytes "$PID")" 0 $((before - $(jq '.findings[0].bytes' answer.json) / 2))
}

# Starts the program anew under why, whose findings must then match. usage: follow_restart REGEX
follow_restart() {
	: >again.err
	dmprof why -- "${COMMAND[@]}" >again.out 2>again.err &
	echo $! >>started
	eventually grep -q ready again.err
	sleep 3
	kill $!
	wait $! || true
	cat again.out
	grep -qE "$1" again.out
}

# Runs the program again with a setting, which must save half of what the finding is about.
# usage: follow_setting NAME=VALUE RSS-BEFORE
follow_setting() (
	start env "$1" "${COMMAND[@]}"
	assert_between "$(rss_bytes "$PID")" 0 $(($2 - $(jq '.findings[0].bytes' answer.json) / 2))
)

# Carries out each command and setting that the first finding gives. A command's output must match.
# usage: follow_advice REGEX
follow_advice() {
	local next setting rss
	rss=$(rss_bytes "${PID:-self}")
	jq -r '.findings[0].next[]' answer.json >advice
	test -s advice
	while read -r next; do
		echo "following: $next"
		if [[ $next == 'dmprof '* ]]; then
			eval "$next" </dev/null >printed
			grep -E "$1" printed
			continue
		fi
		[[ $next != *'dmprof ctl PID purge'* ]] || follow_purge </dev/null
		[[ $next != *'dmprof why -- COMMAND'* ]] || follow_restart "$1" </dev/null
		grep -oE '\b(MALLOC|GLIBC|TCMALLOC|MIMALLOC)_[A-Z_]+=[^ ]*[^ .,;]' <<<"$next" | while read -r setting; do
			follow_setting "$setting" "$rss" </dev/null
		done
	done <advice
}

# The first finding has one of these topics, and matches with its advice. Then that advice is
# followed, and what its commands print must match too.
# usage: expect TOPIC-REGEX REGEX [REGEX-FOR-COMMANDS]
expect() {
	jq -e --arg topic "^($1)$" --arg cause "$2" \
		'.findings[0] | (.topic | test($topic)) and ([.text, .next[]] | join(" ") | test($cause))' answer.json
	touch found
	follow_advice "${3:-$2}"
}

expect_no_alarm() {
	jq -e '.findings | length <= 4 and all(.topic | IN("largest", "held", "unseen"))' answer.json
	touch found
}

# usage: ask [ARGUMENT...]   (default: PID)
ask() {
	dmprof why --json "${@:-$PID}" >answer.json || test -s answer.json
	jq -r '.findings[] | "\(.topic): \(.text) \(.next)"' answer.json
}

# Runs a function of each name, all side by side, each in a folder of that name.
# usage: run_cases NAME...
run_cases() {
	local name cases=()
	for name; do
		[[ $name =~ ${CASES:-.} ]] || continue
		mkdir "$BATS_FILE_TMPDIR/$name"
		(
			trap - ERR DEBUG
			trap stop_all EXIT
			cd "$BATS_FILE_TMPDIR/$name" || exit
			"$name"
			touch passed
		) >"$BATS_FILE_TMPDIR/$name/output" 2>&1 3>&- &
		cases+=($!)
	done
	wait "${cases[@]}" || true
}

# usage: assert_passed NAME
assert_passed() {
	[[ $1 =~ ${CASES:-.} ]] || skip "CASES leaves it out"
	cat "$BATS_FILE_TMPDIR/$1/output"
	test -f "$BATS_FILE_TMPDIR/$1/passed"
}
