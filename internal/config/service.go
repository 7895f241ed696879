package config

import (
	"context"

	"cofre/internal/paths"
	"cofre/internal/sessionbus"
	"cofre/vault/secretservice"
)

// Resolve is Load, with the vault that applies until one is chosen: KeePassXC's
// Secret Service if that is running, else the default file.
func Resolve(ctx context.Context, p paths.Paths, bus *sessionbus.Bus) (Config, error) {
	settings, err := Load(p)
	if err != nil || settings.Chosen {
		return settings, err
	}
	if holder, _ := secretservice.FindHolder(ctx, bus); holder.IsKeePassXC() {
		settings.Choice = Choice{Vault: SecretService, Provider: KeePassXC}
	}
	return settings, nil
}

// IsService tells the Secret Service from a file.
func (c Choice) IsService() bool { return c.Vault == SecretService }

// Service returns the Secret Service, held to the chosen provider.
func (c Choice) Service(p paths.Paths, bus *sessionbus.Bus, onLock func(error)) *secretservice.Vault {
	return secretservice.New(bus, secretservice.Options{
		AnyProvider: c.Provider == "", HoldFile: p.Hold(), SettingNamesFile: p.SettingNames(), OnLock: onLock,
	})
}
