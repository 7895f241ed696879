package main

// step is one line typed at the shell.
type step struct {
	remark  string // starts a new paragraph
	command string
	status  int
}

func steps() []step {
	return []step{
		{
			remark:  "The agent sees names: no host, no user, no password.",
			command: `cofre-lista`,
		},
		{
			remark:  "The daemon logs in, and hands back only the output.",
			command: `cofre-ssh servidor-x "df -h ."`,
		},
		{
			remark:  "Secrets in the output are masked: the vault's, and the server's own.",
			command: `cofre-ssh servidor-x "cat wp-config.php"`,
		},
		{
			remark:  "Input and exit statuses pass through, as with ssh.",
			command: `echo "hello from here" | cofre-ssh servidor-x "tr a-z A-Z; exit 3"`,
			status:  3,
		},
		{
			remark:  "An API works in the same way: the daemon adds the token, and masks it in the reply.",
			command: `cofre http dns /zones`,
		},
		{
			remark:  "Locking the vault cuts all access.",
			command: `cofre lock`,
		},
		{
			command: `cofre-ssh servidor-x "df -h ."`,
			status:  254,
		},
	}
}
