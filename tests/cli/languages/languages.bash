# shellcheck shell=bash
# What the tests of language runtimes share.

# shellcheck disable=SC2034 # The tests use it.
PROGRAMS=$SOURCE/tests/cli/languages

# Prints the KiB of the row with this name, in the value that is given or else resident.
# usage: kib_of RUN DIMENSION NAME [VALUE [OPTION...]]
kib_of() {
	dmprof summary --json --top 1000 --by "$2" --value "${4:-resident}" "${@:5}" "$1" |
		jq --arg name "$3" "[.rows[] | select(.name == \$name) | .${4:-resident}] | add // 0 | . / 1024 | floor"
}

# Prints each finding of why on a line, with its advice. usage: said RUN
said() {
	dmprof why --json "$1" | jq -r '.findings[] | [.text, .next[]] | join(" ")'
}
