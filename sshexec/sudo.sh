# Has sudo check the password before the command starts. "mark NAME" tells cofre
# how far this has come. $1 is askpass.sh. If $2 is true, the command's only sudo
# will be a child of this process, so a ticket is enough for it.
cofre_helper=$1 cofre_direct=$2 cofre_dir=
shift 2
command -v sudo >/dev/null || mark missing
if ! LC_ALL=C command sudo -S -p "$cofre_prompt" -v; then
	mark refused
	read -r cofre_reply || exit 1
elif ! $cofre_direct || ! command sudo -n -v 2>/dev/null; then
	mark keep
	read -r cofre_reply || exit 1
	if [ -n "$cofre_reply" ]; then
		# The first folder that has room, and allows programs.
		for cofre_dir in "$HOME/.cofre" /tmp /dev/shm ""; do
			[ -n "$cofre_dir" ] || { mark nowhere; exit 1; }
			cofre_dir=$(umask 077; mkdir -p "$cofre_dir" && mktemp -d "$cofre_dir/sudo.XXXXXXXX") || continue
			(cd "$cofre_dir" && echo $$ >owner && printf '#!/bin/sh\n%s' "$cofre_helper" >askpass &&
				chmod 700 askpass && ln askpass keep && [ -x keep ]) && break
			rm -r "$cofre_dir"
		done
		SSH_CONNECTION= "$cofre_dir/keep" || exit
		# With no terminal, sudo turns to the askpass if DISPLAY is set, even to nothing.
		export SUDO_ASKPASS="$cofre_dir/askpass" DISPLAY="$DISPLAY"
		case $(command sudo -V 2>&1) in sudo-rs*) ln "$SUDO_ASKPASS" "$cofre_dir/sudo" && PATH=$cofre_dir:$PATH ;; esac
	fi
fi
