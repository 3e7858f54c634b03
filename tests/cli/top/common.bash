# Drives dmprof top in a tmux of its own, beside a service that dumps when it is told to.

export LC_ALL=C.UTF-8
unset NO_COLOR TMUX

build_service() {
	cd "$BATS_FILE_TMPDIR" || return
	cc -g -I"$SOURCE/src" -o service "$SOURCE/tests/cli/top/service.c"
	cc -g -shared -fPIC -o library.so "$SOURCE/tests/cli/top/library.c"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	dmprof top --help >/dev/null 2>&1 || skip "this dmprof was built without ncurses"
}

teardown() {
	[ ! -S tmux.socket ] || in_tmux kill-server || true
	stop_service
}

# The socket's path is relative, because a whole one may be too long.
in_tmux() {
	tmux -u -S tmux.socket -f /dev/null "$@" 3>&- 7>&- 8<&-
}

# Opens a terminal with a shell in it. At this width, top has no columns for shares and sparklines.
# usage: open_terminal [COLUMNS LINES]
# shellcheck disable=SC2120 # The tests pass the arguments.
open_terminal() {
	in_tmux new-session -d -x "${1:-99}" -y "${2:-60}" env PATH="$PATH" PS1='ready> ' HISTFILE= bash --norc --noediting
	sees 'ready>'
}

# usage: type_line TEXT
type_line() {
	in_tmux send-keys -l "$1"
	press Enter
}

# usage: start_top ARGUMENT...
start_top() {
	open_terminal
	type_line "dmprof top $*; echo \"status \$?\""
}

# usage: press KEY...
press() {
	in_tmux send-keys "$@"
}

# shellcheck disable=SC2120 # The tests pass the arguments.
screen() {
	in_tmux capture-pane -p "$@"
}

# Repeats a command until it succeeds, and shows the screen if it never does.
# usage: eventually COMMAND...
eventually() {
	local deadline=$((SECONDS + 60))
	until "$@" >attempt 2>&1; do
		if [ $SECONDS -gt $deadline ]; then
			printf 'never true: %s\n%s\n%s\n' "$*" "$(<attempt)" "$(screen)" >&2
			return 1
		fi
		sleep 0.05
	done
}

# usage: shows EXTENDED-REGEX
shows() {
	screen | grep -Eq -e "$1"
}

lacks() {
	! shows "$1"
}

sees() {
	eventually shows "$1"
}

# Prints the table as lines of SIZE|VERDICT|NAME, for names without spaces.
table() {
	screen | awk '/^─|^q quit/ { inside = 0 }
		inside && NF { split(substr($0, 40), name, " "); split(substr($0, 28, 10), verdict, " ")
			print $1 ($2 ~ /B$/ ? " " $2 : "") "|" verdict[1] "|" name[1] }
		/ VERDICT / { inside = 1 }'
}

# Prints the rows of a summary as lines of SIZE|NAME, without the profiler's memory.
# usage: summary_rows VALUE ARGUMENT...
summary_rows() {
	local words=$*
	[[ $words == *'--by kind'* ]] || words=${words/--by /--by kind,}
	# shellcheck disable=SC2086 # They are several words.
	dmprof summary --json --at last --value $words 2>/dev/null |
		jq -r --arg value "$1" '[.rows[] | select(.name != "profiler") | (.rows // [.])[]] | group_by(.name)
			| map([(map(.[$value]), map(.resident), map(.virtual) | -add), .[0].name]) | sort[]
			| select(.[0] < 0) | "\(-.[0]) \(.[3])"' |
		awk -v value="$1" 'BEGIN { split("B KiB MiB GiB", units) }
			value ~ /^(blocks|allocations|temporary)$/ { print $1 "|" $2; next }
			{ for (unit = 1; $1 >= 1023.95; unit++) $1 /= 1024
			  printf (unit > 1 ? "%.1f %s|%s\n" : "%d %s|%s\n"), $1, units[unit], $2 }' CONVFMT=%.17g
}

has_rows() {
	diff <(table | cut -d'|' -f1,3) "$1"
}

# The table comes to have exactly the rows of a summary, in its order.
# usage: assert_matches_summary VALUE ARGUMENT...
assert_matches_summary() {
	summary_rows "$@" >expected
	[ -s expected ]
	eventually has_rows expected
}

# Starts the service, which SERVICE then names, under a command such as dmprof record.
# usage: start_service COMMAND...
start_service() {
	mkfifo orders answers
	"$@" <orders >answers 3>&- &
	SERVICE=$!
	exec 7>orders 8<answers
}

record_service() {
	start_service dmprof record -q --interval 0 -o run -- "$BATS_FILE_TMPDIR/service" "$@"
}

# Gives the service each order in turn. ANSWER is then its last answer.
# usage: order WORD...
order() {
	local word
	for word; do
		echo "$word" >&7
		# shellcheck disable=SC2034 # The tests read it.
		read -r -t 60 ANSWER <&8
	done
}

# Its worker holds the answers open too, so their end shows that both have gone.
stop_service() {
	[ -n "${SERVICE-}" ] || return 0
	exec 7>&-
	timeout 60 cat <&8 >/dev/null
	exec 8<&-
	wait "$SERVICE" || true
	rm orders answers
	SERVICE=
}

# Records some orders into a folder, and dates their dumps a second apart.
# usage: record_orders FOLDER WORD...
record_orders() {
	local dump number=0
	printf '%s\n' "${@:2}" | dmprof record -q --interval 0 -o "$1" -- "$BATS_FILE_TMPDIR/service" >/dev/null
	for dump in "$1"/*.heap; do
		grep -q '^Reason: step' "$dump" && number=$((number + 1))
		sed -i "s/^Seconds: .*/Seconds: $number.000/" "$dump"
	done
}

record_steady() {
	record_orders steady step step step step step step step "load $PWD/library.so" step step step step
}
