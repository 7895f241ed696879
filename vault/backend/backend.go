// Package backend picks the vault's back end.
package backend

import (
	"context"

	"cofre/internal/config"
	"cofre/internal/paths"
	"cofre/internal/sessionbus"
	"cofre/vault/secretservice"
)

// Resolve is config.Load, with the vault that applies until one is chosen: KeePassXC's
// Secret Service if that is running, else the default file.
func Resolve(ctx context.Context, p paths.Paths, bus *sessionbus.Bus) (config.Config, error) {
	settings, err := config.Load(p)
	if err != nil || settings.Chosen {
		return settings, err
	}
	if holder, _ := secretservice.FindHolder(ctx, bus); holder.IsKeePassXC() {
		settings.Choice = config.Choice{Vault: config.SecretService, Provider: config.KeePassXC}
	}
	return settings, nil
}

// Service returns the Secret Service, held to the chosen provider.
func Service(c config.Choice, p paths.Paths, bus *sessionbus.Bus, onLock func(error)) *secretservice.Vault {
	return secretservice.New(bus, secretservice.Options{
		AnyProvider: c.Provider == "", HoldFile: p.Hold(), SettingNamesFile: p.SettingNames(), OnLock: onLock,
	})
}
