# Gives the password to each sudo that has no ticket. It is installed in a private
# folder under three names. The password is only in the memory of "keep".
set +avx
dir=${0%/*}

# Where printf is a program, its arguments would show in the process list.
say() { printf '%s\n' "$password"; }
[ "$(command -v printf)" = printf ] || say() { print -r -- "$password"; }

# The pipe is made unreadable once it is open.
fetch() {
	mkfifo "$dir/$$" && exec 3<>"$dir/$$" && chmod 200 "$dir/$$" && echo $$ >"$dir/ask" || exit
	IFS= read -r password <&3
	rm "$dir/$$"
	say
}

alive() { read -r owner <"$dir/owner" && kill -0 "$owner"; }

unset password
case $0 in
*/keep)
	IFS= read -r password && mkfifo "$dir/ask" && exec 3<>"$dir/ask" && cd / || exit
	# It lasts a little longer than its owner, which may have left a sudo in the background.
	{
		exec </dev/null >/dev/null 2>&1
		trap '' HUP
		trap 'rm -r "$dir"; exit' TERM
		{
			while alive || { sleep 5; alive; }; do sleep 1; done
			echo >&3
		} &
		while read -r asker <&3 && [ -n "$asker" ]; do
			if [ -p "$dir/$asker" ]; then say >"$dir/$asker" & fi
		done
		rm -r "$dir"
	} &
	;;
*/askpass)
	# Only sudo gets an answer, and its process is root's.
	[ -O /proc/$PPID ] || fetch
	;;
*/sudo)
	# sudo-rs never turns to an askpass by itself. Its ticket goes by its parent, which is this shell.
	PATH=${PATH#*"$dir":}
	fetch | sudo -S -v >/dev/null 2>&1
	sudo -n -v 2>/dev/null || set -- -A "$@"
	sudo "$@"
	exit
	;;
esac
