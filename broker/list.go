package broker

import (
	"cmp"
	"context"
	"slices"

	"cofre/broker/wire"
	"cofre/mask"
	"cofre/vault"
)

func (b *Broker) list(ctx context.Context, x *exchange, pattern string) wire.Result {
	catalog, err := b.catalog(ctx)
	if err != nil {
		b.nudge(err)
		return refusal(err)
	}
	entries := catalog.Servers()
	if pattern != "" {
		if entries, err = catalog.Matching(pattern); err != nil {
			return refusal(err)
		}
	}
	// An owner may have put a password in a description.
	var masker mask.Masker
	if slices.ContainsFunc(entries, func(e *vault.Entry) bool { return e.Settings.Description != "" }) {
		if masker, err = b.maskerFor(ctx, nil); err != nil {
			return refusal(err)
		}
	}
	for _, entry := range entries {
		item := wire.Entry{Name: entry.Name}
		if description := entry.Settings.Description; description != "" {
			item.Description = masker.String(description)
		}
		rules, err := Rules(entry.Settings)
		if err = cmp.Or(entry.Problem(), err); err != nil {
			item.Problem = err.Error()
		} else {
			item.Policy = rules.Profile()
		}
		x.streams.rest = append(x.streams.rest, wire.Encode(wire.Item, item))
	}
	return wire.Result{}
}
