# Types each line of standard input into an interactive zsh, presses Tab, and prints a line of all
# that zsh offers for the last word, sorted.
# usage: zsh -f offers.zsh FOLDER-OF-FUNCTIONS <LINES
zmodload zsh/zpty

export FUNCTIONS=$1 TERM=dumb ZDOTDIR=$PWD
>.zshrc <<'END'
fpath=($FUNCTIONS $fpath)
autoload -U compinit && compinit -u -D
insert_all() { compstate[insert]=all compstate[list]= match_count=$compstate[nmatches] }
print_offers() {
	local before=${(M)BUFFER##* } match_count=0
	comppostfuncs=(insert_all)
	zle complete-word
	(( match_count )) || BUFFER=
	print -r -- ${(ou)=${${BUFFER#$before}%,}} >>offered
	BUFFER=
	print FINISHED
}
zle -N print_offers
bindkey -e '^I' print_offers
PS1=READY
END

: >offered
zpty shell zsh -d -i
zpty -r shell screen '*READY*'
while IFS= read -r line; do
	zpty -w -n shell "$line"$'\t'
	zpty -r shell screen '*FINISHED*'
	# An error in a completion function is printed with the function's name and a line number.
	[[ $screen != *_[a-z_]*:[0-9]*:* ]] || print -r -- $screen >&2
done
zpty -d shell
cat offered
