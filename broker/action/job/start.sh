# HOME ID LINE. Starts a job, and prints its ID. Exits 73 if nothing ran.
# A job is a folder with its command, log, pid and, once it has ended, status.
id=$2 jobs=$1/.cofre/jobs mode=077
# Root writes only where the user can put no link.
[ -z "$SUDO_UID" ] || jobs=/var/lib/cofre-jobs/$SUDO_UID mode=022
dir=$jobs/$id

fail() {
	rm -rf "$dir"
	exit 73
}

# "room" holds a block of the disk for the status.
(umask $mode && mkdir -p "$dir" && cd "$dir" && touch pid status && umask 077 && touch log && echo >room && printf %s "$3" >command &&
	{ [ -z "$SUDO_UID" ] || chown "$SUDO_UID" log command; }) || fail

# The runner starts the line only after it has recorded its pid, and then reports on 3.
# The line is not in the runner's arguments, where its own pgrep -f would find it.
runner='trap "" HUP; trap : TERM; echo $$ >"$1/pid" && echo $$ >&3 || exit; exec 3>&-
set -- "$1" "$COFRE_LINE"; unset COFRE_LINE
"${SHELL:-sh}" -c "$2"; set -- "$1" $?; rm -f "$1/room"; echo $2 >"$1/status"'
pid=$(
	exec 3>&1 >"$dir/log" 2>&1 </dev/null
	export COFRE_JOB="$id" COFRE_LINE="$3"
	set -- $(command -v setsid) sh -c "$runner" "cofre-job-$id" "$dir"
	export_env
	exec "$@" &
)
[ -n "$pid" ] || fail
keep_sudo_for "$pid"
echo "$id"
find "$jobs" -name status -size +0 -mtime +30 | while read -r old; do rm -r "${old%/status}"; done
exit 0
