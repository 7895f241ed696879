package broker

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"sync"

	"cofre/internal/config"
	"cofre/internal/paths"
	"cofre/internal/sessionbus"
	"cofre/vault/backend"
	"cofre/vault/secretservice"
)

// A chooser settles which vault the daemon serves, as early as it can and for
// good, so that nobody brings one of their own by editing the config.
type chooser struct {
	paths  paths.Paths
	bus    *sessionbus.Bus
	onLock func(cause error)

	mu      sync.Mutex
	settled *selection
}

type selection struct {
	config.Choice
	service *secretservice.Vault // nil for a file
}

var errNoVault = secretservice.Unavailable("there is no vault yet", "the owner must start KeePassXC "+
	"with its Secret Service integration on, or run `cofre add` in another terminal")

func (c *chooser) choose(ctx context.Context) (selection, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.settled != nil {
		return *c.settled, nil
	}
	settings, err := backend.Resolve(ctx, c.paths, c.bus)
	if err != nil {
		return selection{}, secretservice.Unavailable(err.Error(), "the owner must mend that")
	}
	s := selection{Choice: settings.Choice}
	if s.IsService() {
		s.service = backend.Service(s.Choice, c.paths, c.bus, c.onLock)
	}
	if settings.Chosen || s.service != nil {
		c.settled = &s
	} else if _, err := os.Stat(s.Vault); errors.Is(err, fs.ErrNotExist) {
		if holder, err := secretservice.FindHolder(ctx, c.bus); err == nil {
			return s, secretservice.WrongProvider(holder)
		}
		return s, errNoVault
	}
	return s, nil
}

// settle keeps to a file that has been unlocked.
func (c *chooser) settle(s selection) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.settled = cmp.Or(c.settled, &s)
}

func (c *chooser) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.settled != nil && c.settled.service != nil {
		c.settled.service.Close()
	}
}
