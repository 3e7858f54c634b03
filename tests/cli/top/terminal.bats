#!/usr/bin/env bats
# How dmprof top treats its terminal.

load ../../common
load common

setup_file() {
	build_service
	record_steady
}

# Starts top with its pid in the file "pid", and the terminal's modes from before in "modes".
# usage: start_known_top [VARIABLE=VALUE...]
start_known_top() {
	type_line "clear; ulimit -c 0; $* sh -c 'echo \$\$ >pid; exec dmprof top $BATS_FILE_TMPDIR/steady'"
	sees '^Rising most'
}

modes() {
	in_tmux display-message -p '#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}'
	stty -g -F "$(in_tmux display-message -p '#{pane_tty}')"
}

is_restored() {
	diff <(modes) normal
}

# An interactive bash mends the modes after a command that a signal ended, and dash does not.
open_plain_terminal() {
	open_terminal
	type_line "exec env PS1='plain> ' dash -i"
	sees '^plain>'
	modes >normal
}

@test "the terminal is restored after q and after each signal, of which top then dies" {
	open_plain_terminal
	start_known_top
	run ! is_restored
	press q
	eventually is_restored
	local name
	for name in INT TERM HUP QUIT ABRT USR1; do
		start_known_top
		kill -s "$name" "$(<pid)"
		eventually is_restored
		sees 'plain>'
		# shellcheck disable=SC2016 # The terminal's shell expands it.
		type_line 'echo "status $?"'
		sees "status $((128 + $(kill -l "$name")))$"
	done
}

@test "suspending restores the terminal, and resuming draws again" {
	open_plain_terminal
	start_known_top
	press C-z
	eventually is_restored
	sees 'Stopped'
	type_line fg
	sees '^Rising most'
	press '?'
	sees '^Keys'
	press q
	eventually is_restored
}

is_gone() {
	! kill -0 "$1" 2>/dev/null || grep -q '^State:.*zombie' "/proc/$1/status"
}

@test "it ends when its terminal does, even with SIGHUP ignored" {
	open_terminal
	start_known_top "trap '' HUP;"
	in_tmux kill-server
	eventually is_gone "$(<pid)"
}

fills() {
	[ "$(screen | grep -n '^q quit' | cut -d: -f1)" = "$2" ] && [ "$(screen | head -n 1 | wc -L)" = "$1" ]
}

@test "it follows the terminal's size, down to nothing" {
	open_terminal 80 24
	start_known_top LINES=10 COLUMNS=40
	eventually fills 80 24
	lacks 'OVER TIME'
	in_tmux resize-window -x 150 -y 45
	eventually fills 150 45
	shows 'SHARE .* OVER TIME'
	local size
	for size in '1 1' '3 2' '12 5' '30 14' '200 3'; do
		in_tmux resize-window -x "${size% *}" -y "${size#* }"
		press Enter d End Left Enter '?' End w Left Left Left
	done
	in_tmux resize-window -x 70 -y 20
	eventually fills 70 20
}

has_colour() {
	screen -e | grep -Eq $'\e''\[([0-9]+;)*[34][0-8][m;]'
}

@test "NO_COLOR takes the colours away, and leaves the cursor's line marked" {
	open_terminal
	start_known_top
	eventually has_colour
	press q
	sees '^ready>'
	start_known_top NO_COLOR=1
	run ! has_colour
	screen -e | grep -Eq $'\e''\[([0-9]+;)*7m.*load_table'
}
