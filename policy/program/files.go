package program

var files = []row{
	{names: "ls dir stat du df readlink realpath basename dirname namei lsattr getfacl getcap mountpoint findmnt lsblk locate", free: true},
	{names: "find", custom: true, check: findExpression},
	{names: "file", flags: "-bhiLks --brief --mime --mime-type --mime-encoding --dereference"},
	{names: "tree", whole: true, flags: "-a -d -f -F -h -i -p -u -g -s -C -D -L= -I= -P= --du --dirsfirst --noreport"}, // to tree, -Lo is two flags
	{names: "zcat bzcat", free: true},
	{names: "xzcat zstdcat lz4cat", flags: "-q"},
	{names: "zgrep zegrep bzgrep xzgrep", flags: "-EFHachilnovw -ABCem="},
	{names: "unzip", ordered: true, flags: "-q", needs: "-lptv", check: operands(`[^-].*`)},
	{names: "zipinfo", flags: "-1lsv"},
	{names: "mount", flags: "-l -t=", check: none},
	{names: "blkid", flags: "-LUost="},
	{names: "fdisk sfdisk", needs: "-l --list"},
	{names: "swapon", needs: "-s --show --summary", check: none},
	{names: "lvs vgs pvs lvdisplay vgdisplay pvdisplay", flags: "-av -o= --noheadings --units="},
	{names: "smartctl", flags: "-d=", needs: "-aAHix --all --health --info"},
	{names: "mdadm", flags: "--scan", needs: "-D --detail"},
	{names: "tune2fs", needs: "-l"},
	{names: "parted", needs: "-l --list", check: none},
	{names: "losetup", needs: "-al --all --list", check: none},
	{names: "nvme", verbs: []row{{names: "list smart-log"}}},
	{names: "cryptsetup", verbs: []row{{names: "status"}}},
	{names: "dmsetup", verbs: []row{{names: "ls info"}}},
	{names: "btrfs", verbs: []row{
		{names: "filesystem fi", verbs: []row{{names: "df show usage", flags: "-h"}}},
		{names: "subvolume", verbs: []row{{names: "list show"}}},
	}},
	{names: "quota repquota", flags: "-agsuv"},
	{names: "readelf", flags: "-adhlnsSVW"},
	{names: "zpool", verbs: []row{{names: "status list iostat", flags: "-vxHp"}}},
	{names: "zfs", verbs: []row{{names: "list get", flags: "-rHp -otsSd="}}},
}
