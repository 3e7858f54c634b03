#!/usr/bin/env bats
# Runs the commands that the docs show, and compares what they print.
#
# In a ```console block, a command follows "$ " and may go on after a backslash; the lines up to the
# next are its output. A file's commands run in order, in one shell, in a copy of the source folder.
# Each must succeed and print every line that is shown, except "...", in any order. Numbers, units,
# bars and the folders of absolute paths may differ.

load ../common
export LC_ALL=C.UTF-8

# Writes command N to FOLDER/N.command, and its output to FOLDER/N.shown.
# usage: split_blocks MARKDOWN FOLDER
split_blocks() {
	awk -v folder="$2" '
		/^```/ { inside = $0 == "```console"; next }
		!inside { next }
		continues || /^\$ / {
			if (!continues) {
				name = sprintf("%s/%03d", folder, ++count)
				printf "" >(name ".shown")
				$0 = substr($0, 3)
			}
			print >(name ".command")
			continues = /\\$/
			next
		}
		{ print >(name ".shown") }' "$1"
}

# What stays the same from run to run, as sorted lines.
# usage: steady_lines FILE
steady_lines() {
	sed -E 's/[▁▂▃▄▅▆▇█▏▎▍▌▋▊▉]//g
		s|(^\| )/[^ ]*/|\1|g
		s/[0-9][0-9,.]*( ([KMG]i)?B\b| [num]?s\b)?/N/g
		s/[[:space:]]+/ /g; s/^ //; s/ $//; /^(\.\.\.)?$/d' "$1" | sort -u
}

copy_source() {
	local entry
	mkdir source
	for entry in "$SOURCE"/*; do
		[[ -e $entry/config.status || $BUILD == "$entry"/* ]] || cp -R "$entry" source
	done
	chmod -R u+w source
}

# usage: assert_commands_work MARKDOWN
assert_commands_work() {
	local steps command missing
	steps=$(mktemp -d "$PWD/steps.XXXXXX")
	split_blocks "$1" "$steps"
	[ -d source ] || copy_source
	# shellcheck disable=SC2016 # The inner shell expands these.
	bash -c 'cd source && for step; do
		. "$step" >"${step%.*}.printed" 2>&1 || { cat "$step" "${step%.*}.printed"; exit 1; }
	done' bash "$steps"/*.command 3>&- || return
	for command in "$steps"/*.command; do
		missing=$(comm -23 <(steady_lines "${command%.*}.shown") <(steady_lines "${command%.*}.printed"))
		[ -z "$missing" ] && continue
		printf '%s\ndid not print:\n%s\nbut:\n%s\n' "$(<"$command")" "$missing" "$(<"${command%.*}.printed")"
		return 1
	done
}

@test "README.md" {
	assert_commands_work "$SOURCE/README.md"
}

@test "docs/guide.md" {
	assert_commands_work "$SOURCE/docs/guide.md"
}

@test "a page fails for a command that fails, for other words, and for having no command" {
	page() { printf '%s\n' '```console' "$@" '```' >page.md; }
	page '$ cd docs' "\$ echo 3.5 MiB in \\" '  /a/b.c; ls guide.md' '12 B in /c/b.c' ... guide.md
	assert_commands_work page.md
	page '$ false' '$ true'
	run ! assert_commands_work page.md
	page '$ echo flat' growing
	run ! assert_commands_work page.md
	page
	run ! assert_commands_work page.md
}
