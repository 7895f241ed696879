package mcp

import (
	"context"

	"cofre/broker/wire"
)

type listing struct {
	Servers []wire.Entry `json:"servers"`
}

func (listing) failed() bool { return false }

func (t tools) list(ctx context.Context, _ struct{}) (listing, error) {
	entries, err := t.daemon.List(ctx)
	return listing{entries}, err
}
