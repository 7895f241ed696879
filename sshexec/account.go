package sshexec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"golang.org/x/crypto/ssh"

	"cofre/internal/secret"
)

// An account logs in to a Target, and remembers which credential worked.
type account struct {
	dialer *Dialer
	target Target

	mu         sync.Mutex
	credential *Credential  // nil until fetched
	badSudo    secret.Value // a password that sudo rejected
	signer     ssh.Signer   // parsed from credential.Key, and cached because decrypting is slow

	// passwordMu is held from sending the password until the server answers, so that concurrent
	// logins send a wrong password only once.
	passwordMu sync.Mutex
	// failures counts consecutive failed logins that sent the password.
	failures atomic.Int32
}

func newAccount(dialer *Dialer, target Target) *account {
	return &account{dialer: dialer, target: target}
}

func (a *account) login(ctx context.Context) (*conn, Login, error) {
	c, login, err := a.attempt(ctx)
	if errors.Is(err, ErrPasswordRejected) && !AtJump(err) && a.switchToPending() {
		return a.attempt(ctx)
	}
	return c, login, err
}

func (a *account) switchToPending() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.credential.Pending.Empty() {
		return false
	}
	a.credential.Password, a.credential.Pending = a.credential.Pending, secret.Value{}
	a.failures.Store(0)
	return true
}

func (a *account) attempt(ctx context.Context) (*conn, Login, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel() // closes the connection to ssh-agent
	auth, err := a.prepare(ctx)
	if err != nil {
		return nil, Login{}, err
	}
	host, err := newHostCheck(&a.dialer.KnownHosts, a.target)
	if err != nil {
		return nil, Login{}, err
	}

	unlockPassword := func() {}
	defer func() { unlockPassword() }()
	auth.beforePassword = func() error {
		a.passwordMu.Lock()
		unlockPassword = a.passwordMu.Unlock
		return a.rejection()
	}
	for {
		c, err := a.dialer.connect(ctx, a.target, &ssh.ClientConfig{
			HostKeyAlgorithms: host.algorithms,
			HostKeyCallback:   host.verify,
			AuthCallback:      auth.next,
		})
		switch {
		case err == nil:
			login := a.rememberMethod(host, auth)
			if err := a.report(login); err != nil {
				c.close()
				return nil, Login{}, err
			}
			if login.NewHost {
				c.link.newHosts = append(c.link.newHosts, newHost{a.target.Name, login.HostKey})
			}
			return c, login, nil
		case ctx.Err() != nil:
			return nil, Login{}, context.Cause(ctx)
		case AtJump(err):
			return nil, Login{}, err
		case host.tryOtherKeyType(err), !errors.Is(err, errConnectTimeout) && auth.reconnect():
			continue
		}
		return nil, Login{}, a.failure(err, host, auth)
	}
}

// prepare collects the keys and the password to offer.
func (a *account) prepare(ctx context.Context) (*auth, error) {
	credential, signer, err := a.fetch(ctx)
	if err != nil {
		return nil, err
	}
	auth := &auth{password: credential.Password}
	if signer != nil {
		auth.keys = append(auth.keys, signer)
	}
	if credential.Agent {
		var keys []ssh.Signer
		keys, auth.noKeys = agentKeys(ctx, a.dialer.AgentSockets(ctx), credential)
		auth.keys = append(auth.keys, keys...)
	}
	if !a.target.Legacy {
		for i, key := range auth.keys {
			auth.keys[i] = withoutSHA1(key)
		}
	}
	switch {
	case len(auth.keys) > 0:
		return auth, nil
	case auth.password.Empty():
		return nil, cmp.Or(auth.noKeys, errors.New("there is no password and no key to log in with"))
	}
	return auth, a.rejection()
}

func (a *account) fetch(ctx context.Context) (Credential, ssh.Signer, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	// A password that is a reference can change while its entry does not.
	if a.rejection() != nil {
		if now, err := a.target.Credential(ctx); err == nil && !now.holds(a.credential.Password) {
			a.credential = &now
			a.failures.Store(0)
		}
	}
	if a.credential == nil {
		credential, err := a.target.Credential(ctx)
		if err == nil && !credential.Key.Empty() {
			a.signer, err = parseKey(credential.Key, credential.Passphrase)
		}
		if err != nil {
			return Credential{}, nil, err
		}
		a.credential = &credential
	}
	return *a.credential, a.signer, nil
}

func (a *account) rejection() error {
	if a.failures.Load() >= maxPasswordFailures {
		return fmt.Errorf("%w earlier, so it was not sent again", ErrPasswordRejected)
	}
	return nil
}

// rememberMethod narrows the credential to the method that worked. If a key worked, the
// password is its passphrase, and must never be sent.
func (a *account) rememberMethod(host *hostCheck, auth *auth) Login {
	a.mu.Lock()
	defer a.mu.Unlock()
	login := Login{HostKey: fingerprint(host.key), NewHost: host.isNew, NoAuth: auth.lastKey == nil && !auth.passwordSent}
	if auth.lastKey != nil {
		login.Key = fingerprint(auth.lastKey.PublicKey())
		a.credential.FirstKey, a.credential.Password = login.Key, secret.Value{}
	} else if auth.passwordSent {
		a.credential.Agent = false
		a.failures.Store(0)
	}
	return login
}

func (a *account) report(login Login) error {
	if a.target.OnLogin == nil {
		return nil
	}
	return a.target.OnLogin(login)
}

func (a *account) failure(err error, host *hostCheck, auth *auth) error {
	if auth.passwordSent {
		a.failures.Add(1)
	}
	switch {
	case errors.Is(auth.failure, ErrPasswordRejected), auth.passwordSent && auth.failure == nil && isDisconnect(err):
		a.failures.Store(maxPasswordFailures)
		if auth.noKeys != nil { // the password may be a key's passphrase
			return fmt.Errorf("%w, and %w", ErrPasswordRejected, auth.noKeys)
		}
		return cmp.Or(auth.failure, ErrPasswordRejected)
	case auth.failure != nil:
		return auth.failure
	case auth.offered > 0 && isDisconnect(err):
		return auth.keysRefused()
	case host.mismatch != nil && host.verify(a.target.HostPort, nil, host.key) != nil:
		return connectError(host.mismatch)
	}
	return connectError(err)
}
