# bash completion for dmprof. Commands and options come from its own --help.

_dmprof_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2")
}

_dmprof() {
	local program=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} help
	local dimensions='kind component module function source thread context pool mapping'
	COMPREPLY=()
	if [ "$COMP_CWORD" -eq 1 ]; then
		help=$("$program" --help | sed -n 's/^  \([a-z]*\)   *[A-Z].*/\1/p')
		_dmprof_offer "$help --help --version" "$word"
		return
	fi
	# Readline splits --at=peak at the sign.
	[ "$previous" != = ] || previous=${COMP_WORDS[COMP_CWORD - 2]}

	case $command:$previous in
	*:--at) _dmprof_offer 'peak first last' "$word" ;;
	*:-p | *:--policy) _dmprof_offer 'l0 l1 l2' "$word" ;;
	*:--by)
		mapfile -t COMPREPLY < <(compgen -P "${word%"${word##*,}"}" -W "$dimensions" -- "${word##*,}")
		;;
	*:--value) _dmprof_offer 'resident virtual blocks allocated time running waiting' "$word" ;;
	*:--signal) _dmprof_offer 'USR1 USR2 HUP' "$word" ;;
	export:export) _dmprof_offer 'folded svg pprof dhat perfetto' "$word" ;;
	policy:policy) _dmprof_offer 'suggest lint explain' "$word" ;;
	record:--) mapfile -t COMPREPLY < <(compgen -c -- "$word") ;;
	ctl:[0-9]*) _dmprof_offer 'start stop dump purge' "$word" ;;
	ctl:ctl | snapshot:snapshot) _dmprof_offer "$(cd /proc && echo [0-9]*)" "$word" ;;
	esac
	if [[ $word == -* ]]; then
		help=$("$program" "$command" --help 2>/dev/null | sed -n 's/^  \(-., \)\?\(--[a-z-]*\).*/\2/p')
		_dmprof_offer "$help" "$word"
	fi
}

complete -o default -F _dmprof dmprof
