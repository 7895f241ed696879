package program

import "regexp"

const (
	wipesTree  = "wipes a system, home or data tree"
	wipesDisk  = "wipes a disk"
	dropsData  = "drops stored data"
	stopsHost  = "stops or restarts the server"
	locksOut   = "may lock the owner out"
	breaksHost = "may leave the system unusable"

	access = "ssh|sshd|ssh.s*|sshd.s*|dropbear|networking|network|networking.service|NetworkManager*|systemd-networkd*"
)

var harms = []harm{
	{names: "rm", when: onVitalTree, does: wipesTree},
	{names: "rm", words: "--no-preserve-root", does: wipesTree},
	{names: "rm", when: anyPath(emptiesSystemTree), does: wipesTree},
	{names: "find", words: "-delete|rm|*/rm|shred", when: findWipes, does: wipesTree},
	{names: "rsync", words: "--delete*", except: "-n", when: lastPath(systemTree), does: wipesTree},
	{names: "mv", when: movesVital, does: breaksHost},
	{names: "chmod chown chgrp", when: onSystemTree, does: breaksHost},
	{names: "rm unlink shred truncate", when: anyPath(vitalFile), does: locksOut},
	{names: "tee", except: "-a --append", when: anyPath(func(p string) bool { return Overwriting(p, false) != "" }), does: "overwrites a vital file"},
	{names: "cp mv install ln", when: lastPath(vitalFile), does: locksOut},
	{names: "sed", words: "-i*|--in-place*", when: anyPath(vitalFile), does: locksOut},
	{names: "crontab", words: "-r", does: "deletes every scheduled job"},

	{names: "mkfs mke2fs mkswap mkdosfs", words: "/dev/*|*$*", does: wipesDisk},
	{names: "mkfs mke2fs mkswap mkdosfs shred tee", when: anyPath(disk), does: wipesDisk},
	{names: "cp", when: lastPath(disk), does: wipesDisk},
	{names: "dd", when: ddOverwrites, does: "overwrites a disk or a vital file"},
	{names: "wipefs", words: "-a*|-fa|--all|-o|--offset*", does: wipesDisk},
	{names: "blkdiscard lvremove vgremove pvremove pvcreate lvreduce", does: wipesDisk},
	{names: "fdisk sfdisk cfdisk gdisk sgdisk", except: "-l --list -p --print -d --dump", does: "changes a disk's partitions"},
	{names: "parted", words: "mklabel|mktable|mkpart|rm|resizepart", does: "changes a disk's partitions"},
	{names: "cryptsetup", words: "luksFormat|luksErase|erase|luksKillSlot|luksRemoveKey", does: wipesDisk},
	{names: "mdadm", words: "--create|-C|--zero-superblock", does: wipesDisk},
	{names: "zfs zpool", words: "destroy|rollback", does: dropsData},

	{
		names: "mysql mariadb psql sqlite3 clickhouse-client wp", does: dropsData,
		says: regexp.MustCompile(`(?i)\b(drop\s+(database|schema|table)|truncate\s+\w|delete\s+from\s+[^\s;]+\s*(;|$))`),
	},
	{names: "mongo mongosh", says: regexp.MustCompile(`\.drop(Database)?\(`), does: dropsData},
	{names: "redis-cli valkey-cli", says: regexp.MustCompile(`(?im)^flush(all|db)\b`), does: dropsData},
	{names: "dropdb pg_dropcluster", does: dropsData},
	{names: "mysqladmin mariadb-admin", words: "drop", does: dropsData},
	{names: "wp", words: "db|site drop|reset|clean|empty", does: dropsData},
	{names: "php artisan", words: "migrate:fresh|migrate:reset|migrate:refresh|db:wipe|doctrine:database:drop", does: dropsData},
	{names: "rails rake bundle", words: "db:drop|db:reset|db:purge", does: dropsData},
	{names: "docker podman", words: "volume rm|remove|prune", does: dropsData},
	{names: "docker podman docker-compose", words: "down|prune -v|--volumes", does: dropsData},
	{names: "kubectl", words: "delete namespace*|ns|ns/*|pv|pv/*|pvc|pvc/*|persistentvolume*|node|nodes|crd|--all", does: dropsData},
	{names: "kubeadm", words: "reset", does: dropsData},
	{names: "terraform tofu", words: "destroy|-destroy", except: "plan", does: dropsData},

	{names: "reboot poweroff halt kexec", does: stopsHost},
	{names: "shutdown", except: "-c -k --show", does: stopsHost},
	{names: "init telinit", words: "0|1|6|s|S", does: stopsHost},
	{names: "systemctl", words: "reboot|soft-reboot|poweroff|halt|kexec|suspend|hibernate|rescue|emergency|isolate|reboot.target|poweroff.target", does: stopsHost},
	{names: "kill", when: lastPath(func(pid string) bool { return pid == "1" || pid == "-1" }), does: stopsHost},
	{names: "killall5", does: stopsHost},
	{names: "apt apt-get dnf yum apk dpkg rpm", words: "remove|purge|erase|del|-r|-P|-e|--purge openssh*|ssh|sudo|systemd|libc6|glibc", does: breaksHost},

	{names: "systemctl service rc-service", words: "stop|disable|mask|kill " + access, does: locksOut},
	{names: "ssh sshd networking", words: "stop", does: locksOut}, // in /etc/init.d
	{names: "pkill killall", words: "sshd|ssh|dropbear", except: "-HUP -1", does: locksOut},
	{names: "iptables ip6tables", words: "-F|--flush", does: locksOut},
	{names: "iptables ip6tables", words: "-P|--policy INPUT|OUTPUT DROP|REJECT", does: locksOut},
	{names: "iptables ip6tables", words: "-A|-I 22|ssh DROP|REJECT", except: "-s --source", does: locksOut},
	{names: "iptables ip6tables", words: "-A|-I INPUT DROP|REJECT", except: "-s --source -p -m -i", does: locksOut},
	{names: "nft", words: "flush*ruleset|*policy?drop*", does: locksOut},
	{names: "nft", words: "flush|delete ruleset|table", does: locksOut},
	{names: "ufw", words: "enable|reset", does: locksOut},
	{names: "ufw", words: "default deny|reject", does: locksOut},
	{names: "ufw", words: "deny|reject|delete 22|22/tcp|ssh|OpenSSH", does: locksOut},
	{names: "firewall-cmd", words: "--panic-on|--remove-service=ssh|--remove-port=22/tcp|--set-default-zone=drop", does: locksOut},
	{names: "ip", words: "link|l down|del|delete", does: locksOut},
	{names: "ip", words: "address|addr|a|route|r flush", except: "cache", does: locksOut},
	{names: "ip", words: "address|addr|a del|delete", does: locksOut},
	{names: "ip route", words: "del|delete default", does: locksOut},
	{names: "ifconfig nmcli", words: "down|off|disconnect", does: locksOut},
	{names: "ifdown passwd chpasswd userdel deluser", does: locksOut},
	{names: "usermod", words: "-L|--lock|-p|--password|-e|--expiredate|*/nologin|*/false", does: locksOut},
	{names: "usermod", words: "-G|--groups", except: "-a --append", does: locksOut},
	{names: "chsh", words: "*/nologin|*/false", does: locksOut},
	{names: "gpasswd", words: "-d sudo|wheel", does: locksOut},
}
