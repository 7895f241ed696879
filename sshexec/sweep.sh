# Ends one command: TERM, then KILL. Exits 40 if none of its processes is left,
# and 41 if some may be. $marker is the command's LC_COFRE. $alone is true if no
# other command runs on the SSH connection that this shell came in on. Needs
# Linux's /proc and no more tools than BusyBox has.

for tool in awk grep; do command -v $tool >/dev/null || exit 1; done

# Find the connection's server process, and its child that this shell descends from.
me=$$ name=
while read -r stat </proc/$me/stat && set -- ${stat##*) } && server=$2 && read -r name </proc/$server/comm; do
	case $name in sshd* | dropbear*) break ;; esac
	me=$server
done
case $name in sshd* | dropbear*) ;; *) me=$$ alone=false ;; esac

# This shell has a marker of its own if the server and sudo pass markers on. With
# neither that nor SSH_CONNECTION, a process that left the command cannot be seen.
best=40
[ -n "$LC_COFRE" ] || { $alone && [ -n "$SSH_CONNECTION" ]; } || best=41

# Prints the processes to end: those with the marker, the shell of a command that
# is alone, and their sessions and descendants. Without markers, any other process
# from this connection may be an earlier job, so it is spared and prints as
# "unsure". "seen" shows that the tools did their work.
victims() {
	{
		grep -lsF "LC_COFRE=$marker" /proc/[0-9]*/environ
		echo unmarked
		[ -n "$LC_COFRE" ] || grep -lsF "SSH_CONNECTION=$SSH_CONNECTION" /proc/[0-9]*/environ
		grep -s '' /proc/[0-9]*/stat /dev/null
	} | awk -v me=$me -v server=$server -v known="$1" -v alone=$alone '
		$0 == "unmarked" { unmarked = 1; next }
		{ split($0, path, "/"); pid = path[3] }
		!/:/ { if (unmarked) suspect[pid] = 1; else doomed[pid] = 1; next }
		sub(/^.*\) /, "") && NF >= 20 && $1 != "Z" { parent[pid] = $2; session[pid] = $4 }
		function mine(p) { for (; p in parent; p = parent[p]) if (p == me) return 1 }
		END {
			for (n = split(known, list, " "); n > 0; n--) doomed[list[n]] = 1
			if (alone == "true") for (p in parent) if (parent[p] == server && p != me) doomed[p] = 1
			do {
				more = 0
				for (p in parent) if (!(p in doomed) && (parent[p] in doomed || session[p] in doomed)) doomed[p] = more = 1
			} while (more)
			for (p in doomed) if (p in parent) print p
			for (p in suspect) if (p in parent && !(p in doomed) && !mine(p)) print "unsure"
			if (me in parent) print "seen"
		}'
}

left=
for signal in TERM 0 0 0 0 0 KILL KILL KILL; do
	found=$(victims "$left")
	case $found in *seen*) ;; *) exit 1 ;; esac
	left= status=$best
	for pid in $found; do
		case $pid in
		unsure) status=41 ;;
		[0-9]*) left="$left $pid" ;;
		esac
	done
	[ -n "$left" ] || exit $status
	# Stopped first, so that no process sees another's end and goes on to its next step.
	[ $signal = 0 ] || for step in STOP $signal CONT; do kill -s $step $left 2>/dev/null; done
	[ $signal = TERM ] || sleep 0.1
done
exit 41
