package program

// The listings and reports of tools whose other verbs write. Each phrase is one that the tool's manual describes so.

// named is an optional name of a thing, which is no flag and no address.
const named = `( \w[\w./@-]*)?`

// repository has no third part, which would name a host for gh to send its token to.
const repository = `\w[\w.-]*(/[\w.-]+)?`

// reports is a tool whose operands must match expr.
func reports(names list, safe flags, expr string) row {
	return row{names: names, flags: safe, check: phrases(expr)}
}

// asks is reports for a client of a service, which gets the words.
func asks(names list, safe flags, expr string) row {
	r := reports(names, safe, expr)
	r.sends = true
	return r
}

// leading names the flags that may come before the verb.
func (r row) leading(early list) row {
	r.early = early
	return r
}

// and adds a check.
func (r row) and(check func(*call)) row {
	r.check = all(r.check, check)
	return r
}

var platforms = []row{
	asks("flux", "-A -n= --namespace= --all-namespaces", `check|version|stats|events|logs|get (all|kustomizations?|ks|helmreleases?|hr|(sources|images) \w+)`+named).leading("-n --namespace"),
	asks("velero", "-no= --namespace= --details", `version|(backup|restore|schedule) (get|describe|logs)`+named+`|(backup|snapshot)-location get|get (backups|restores|schedules)`).leading("-n --namespace"),
	asks("argocd", "-o= --output=", `version|(app|proj|cluster|repo) list|app (get|history|resources) \w[\w./-]*`),
	asks("istioctl", "-A -n= --namespace=", `version|proxy-status|analyze`),
	asks("cilium", "--brief --verbose", `status|version`),
	asks("talosctl", "", `version|health|services|dmesg`),
	asks("eksctl", "--cluster= --region=", `version|get (clusters?|nodegroups?|addons?)`).and(regions),
	reports("kind", "", `version|get (clusters|nodes)`),
	reports("minikube", "", `status|version|profile list`),
	asks("doctl", "-o= --format= --no-header", `account get|(compute (droplet|volume|snapshot|image|domain|firewall|load-balancer|ssh-key)|databases|apps|projects|kubernetes cluster) (list|ls|get \w[\w.-]*)`),
	asks("hcloud", "-o= --output=", `(server|volume|image|network|firewall|load-balancer|floating-ip|ssh-key) (list|describe \w[\w.-]*)`),
	asks("openstack", "-cf= --long --all-projects", `(server|volume|image|network|subnet|flavor|project|router|hypervisor|floating ip|security group) (list|show \w[\w.-]*)`),
	asks("linode-cli", "--json --text", `(linodes|volumes|domains) list`),
	asks("fly flyctl", "-a= --app= --json", `status|releases|(apps|machines?|volumes|secrets) list`),
	asks("heroku", "-an= --app= --num= --json", `apps|apps:info|ps|releases|logs|addons|pg:info`),
	asks("gsutil", "-ahlLrs", `(ls|du|stat)( gs://\S+)*`).leading("-a -h -l -L -r -s"),
	asks("s3cmd", "-Hlr --recursive --human-readable-sizes", `(ls|du|info)( s3://\S+)?`).leading("-H -l -r --recursive --human-readable-sizes"),
	asks("gh", "-LRs= --limit= --repo= --state= --status= --branch= --workflow= --json= --log --log-failed",
		`auth status|((run|pr|issue|release|workflow|repo) (list|view)|pr (status|checks|diff))( `+repository+`)?`).
		leading("-R --repo").and(values("-R --repo", repository)),
	asks("pulumi", "--json", `version|whoami|stack (ls|history)`),
	reports("vagrant", "", `global-status|version|box list`),
	reports("multipass", "--all --format=", `list|version|info`+named),
	reports("machinectl", noPager, `list|list-images|(status|show) \w[\w.-]*`).leading("--no-pager"),
	reports("lxc-ls", "-1f --fancy --running", ``),
	reports("pvesh", "--output-format= --type=", `(get|ls) /[\w/.-]*`),
	reports("dokku", "", `version|(apps|plugin):list|(apps|ps|domains|certs|proxy):report`+named),
	reports("sinfo squeue sacct", "-lN -jpu= --long", ``),
	reports("pcs", "--full", `status( (nodes|resources|cluster|corosync))?|(resource|stonith) (status|config)|quorum status`),
	{names: "crm_mon", flags: "-Afnr", needs: "-1 --one-shot", check: none},
	{names: "corosync-quorumtool", flags: "-ls", check: none},
	{names: "ipvsadm", flags: "-cn --stats --rate", needs: "-Ll --list", check: none},
	reports("birdc", "", `show (status|memory|interfaces|protocols( all)?|route( count)?)`),
	{names: "vtysh", needs: "-c=", check: all(none, values("-c", `show [\w ./:-]+`))},
	{names: "asterisk", flags: "-r", needs: "-x=", check: all(none, values("-x", `(core|sip|pjsip|queue|dialplan|module) show [\w -]+`))},
	reports("ovs-vsctl", "", `show|list-br|list-ports \w[\w.-]*`),
	reports("ipsec", "", `status|statusall`),
	reports("zerotier-cli", "-j", `info|status|listnetworks|listpeers|peers`).leading("-j"),
	reports("headscale", "-o=", `version|(nodes|users|routes) list`),
	reports("netplan", "", `get`), // status starts systemd-networkd
	reports("knotc", "", `status|conf-check|zone-status`+named),
	reports("pdnsutil", "", `list-all-zones|(list|show|check)-zone \w[\w.-]*`),
	{names: "opendkim-testkey", flags: "-v -ds=", sends: true, check: none},
	{
		// -y and -W would send a file or stdin as the password, and -t writes files.
		names: "ldapsearch", flags: "-ALQZ -bDHswz=", needs: "-x -Y=", sends: true,
		check: all(values("-Y", "EXTERNAL"), values("-H", `ldap[is]?://(localhost|127\.0\.0\.1)?(:\d+)?/?`)),
	},
	{names: "klist", flags: "-Aekt", check: operands(`[\w./-]+`)}, // DIR:name creates a folder
	reports("realm", "", `list`),
}

var storage = []row{
	reports("rbd", "-l -p= --pool= --long --format=", `(ls|list|du|info|status|showmapped|snap (ls|list))`+named).leading("-p --pool"),
	reports("rados", "-p=", `df|lspools|ls`).leading("-p"),
	reports("drbdadm", "", `(status|role|cstate|dstate)`+named),
	{names: "multipath", needs: "-l", check: none},
	{names: "lsscsi", flags: "-gls", check: none},
	reports("snapper", "-c=", `list|ls|list-configs|get-config|status \d+\.\.\d+`).leading("-c"),
	{names: "qemu-img", verbs: []row{{names: "info check", flags: "-U --force-share --backing-chain --output=", check: operands(`[\w./][\w./ -]*`)}}},
	{names: "hdfs", verbs: []row{
		{names: "dfs", whole: true, flags: "-h -s -R", needs: "-ls -du -df -count", check: operands(`/([\w.=*-][\w./=*-]*)?`)}, // two slashes start a host's name
		{names: "dfsadmin", whole: true, needs: "-report", check: none},
	}},
	reports("kopia", "--all --json", `(snapshot|policy) list|repository status`),
	reports("wal-g", "--detail --pretty --json", `backup-list|wal-show`),
	{names: "tarsnap", flags: "-v", needs: "--list-archives --print-stats", check: none},
	{names: "upsc", flags: "-l", check: operands(`[\w.-]+(@localhost)?`)},
	reports("apcaccess", "", `|status`),
	{names: "lpstat", flags: "-adoprstv", check: none},
}

var services = []row{
	{
		names: "kafka-topics kafka-topics.sh kafka-consumer-groups kafka-consumer-groups.sh", needs: "--list --describe", sends: true, check: none,
		flags: "--bootstrap-server= --topic= --group= --all-groups --members --state --under-replicated-partitions",
	},
	asks("nats", "-j --json", `(stream|consumer|kv) (ls|list|report)`+named+`|stream info \w[\w-]*|account info|server (list|ls|info)`),
	{names: "mongostat mongotop", flags: "-n= --rowcount= --json --port=", check: operands(`\d+`)},
	reports("amtool", "-o=", `alert( query)?|silence query|config show|check-config [\w./-]+`),
	reports("airflow", "-do= --dag-id= --state= --output=", `version|dags (list|list-runs|list-import-errors)|(pools|variables|providers) list|tasks list \w[\w.-]*`),
	reports("ghost", "", `ls|status|version`),
	reports("grafana-cli", "", `plugins ls`),
	reports("gitea forgejo", "", `admin (user|auth) list`),
	reports("gitlab-runner", "", `list|status`),
	reports("gitlab-rake", "", `gitlab:env:info|db:migrate:status`),
	reports("zmcontrol", "", `status`),
	reports("prosodyctl ejabberdctl", "", `status`),
	reports("repmgr", "", `cluster show|node status|service status`),
	reports("icinga2", "", `feature list`),
	{names: "acme.sh", needs: "--list", check: none},
	{names: "step", verbs: []row{{names: "certificate", verbs: []row{{names: "inspect fingerprint", flags: "--short --bundle --format=", sends: true, local: localPaths}}}}},
	{
		// A first call creates an empty keyring, which is housekeeping.
		names: "gpg gpg2", flags: "--with-colons --with-fingerprint --keyid-format=", needs: "-kK --list-keys --list-secret-keys --fingerprint", check: operands(`\w[\w.@-]*`),
	},
}

var development = []row{
	{names: "svn", verbs: []row{{names: "info status st log diff ls list blame", flags: "-qv -clr= --limit= --show-item=", check: operands(`[\w./][\w./-]*`)}}},
	{names: "hg", verbs: []row{{names: "status log diff summary heads branches tags", flags: "-v -l= --limit= --stat", check: operands(`[\w./][\w./-]*`)}}},
	{names: "dotnet", needs: "--info --list-sdks --list-runtimes", check: none},
	reports("poetry", "", `check|env (info|list)`), // show may create an environment
	reports("uv", "", `pip (list|freeze|check|show \w[\w.-]*)`),
	reports("pipx", "--short", `list`),
	reports("conda mamba", "-n= --name=", `list|info|env list`),
	reports("pyenv rbenv nodenv", "", `version|versions`),
	reports("flatpak", "--app", `list|remotes`),
	reports("ansible-galaxy", "", `(collection |role )?list`),
	{names: "xmllint", flags: "--noout --format --nonet --xpath=", sends: true, local: localPaths},
	{
		names: "ffprobe", whole: true, sends: true, check: operands(`[\w./][\w./ -]*`), // a name with a colon is a protocol
		flags: "-hide_banner -show_format -show_streams -v= -loglevel= -show_entries= -select_streams= -of= -print_format=",
	},
	{names: "pdfinfo", whole: true, flags: "-box -meta", sends: true, local: localPaths, check: atMost(1)},
	{names: "objdump", flags: "-dfhptTx", check: operands(`[^@].*`)}, // @FILE holds more flags
	{names: "nm size", flags: "-CDgu", check: operands(`[^@].*`)},
}
