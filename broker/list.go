package broker

import (
	"cmp"
	"context"
	"slices"

	"cofre/broker/wire"
	"cofre/mask"
	"cofre/policy"
	"cofre/vault"
)

func (b *Broker) list(ctx context.Context, client *clientConn, pattern string) error {
	catalog, err := b.Catalog(ctx)
	if err != nil {
		return err
	}
	entries := catalog.Servers()
	if pattern != "" {
		if entries, err = catalog.Matching(pattern); err != nil {
			return err
		}
	}
	// An owner may have put a password in a description.
	var masker mask.Masker
	if slices.ContainsFunc(entries, func(e *vault.Entry) bool { return e.Settings.Description != "" }) {
		if masker, err = b.gate.Masker(ctx, nil); err != nil {
			return err
		}
	}
	items := make([]wire.Frame, len(entries))
	for i, entry := range entries {
		item := wire.Entry{Name: entry.Name}
		if description := entry.Settings.Description; description != "" {
			item.Description = masker.String(description)
		}
		if err := entry.Problem(); err != nil {
			item.Problem = err.Error()
		} else {
			item.Policy = string(entry.Settings.Rules.Profile)
			item.Sudo = string(cmp.Or(entry.Settings.Rules.Sudo, policy.SudoAsk))
		}
		items[i] = wire.Encode(wire.Item, item)
	}
	client.send(items...)
	return nil
}
