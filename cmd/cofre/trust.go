package main

import "github.com/spf13/cobra"

func (a *app) trustCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "trust NAME",
		Short: "Pin the host key or the certificate that a server shows now",
		Long: `Pin the host key that a server shows now, in place of any earlier one.

A key changes when a server is reinstalled, and also when someone stands between
you and it. Compare the fingerprint with the one on the server's own console:
  ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub

For an API, it pins the public key of a certificate that has changed, or that is
not trusted. On the server, this prints that fingerprint, with = at its end:
  openssl x509 -in CERTIFICATE -pubkey -noout | openssl pkey -pubin -outform der |
    openssl dgst -sha256 -binary | base64`,
		Example: "  cofre trust servidor-x",
		Args:    operands(1, 1),
	}
	o := a.newOwner(command)
	o.registerYes(command, "pin the key without asking, even if it has changed")
	command.RunE = func(command *cobra.Command, args []string) error {
		return o.editing().Trust(command.Context(), args[0])
	}
	return command
}
