package kdbx

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	kp "github.com/tobischo/gokeepasslib/v3"

	"cofre/internal/secret"
	"cofre/vault"
)

var errSharedID = errors.New("another entry has the same UUID")

// A view is all that is kept of a database: its exposed group.
type view struct {
	catalog *vault.Catalog
	secrets atomic.Pointer[vault.Secrets]
	// Records reach their secrets through here, so that a catalog which
	// outlives a lock does not keep them in memory.
	credentials atomic.Pointer[[]vault.Credential]
}

// view reads the entries in group and its subgroups. Their secrets are available until access ends.
func (db *database) view(access context.Context, group *kp.Group, revisionKey secret.Value) *view {
	var (
		v           view
		records     []vault.Record
		credentials []vault.Credential
		secrets     vault.Secrets
	)
	refs, pool := newResolver(db), db.attachments()
	for group, path := range db.liveGroups(group) {
		for i := range group.Entries {
			record, credential := readEntry(&group.Entries[i], refs, pool)
			addSecrets(&secrets, &group.Entries[i], record, credential.Password, pool)
			record.Group = path
			record.Revision = revision(revisionKey, record, credential)
			record.Credential = v.fetch(access, len(records), record.Err)
			record.Code = currentCode(record.Credential)
			records, credentials = append(records, record), append(credentials, credential)
		}
	}
	v.credentials.Store(&credentials)
	v.secrets.Store(&secrets)
	v.catalog = vault.NewCatalog(vault.Database{Access: access, Records: records})
	return &v
}

func (v *view) fetch(access context.Context, i int, broken error) func(context.Context) (vault.Credential, error) {
	return func(context.Context) (vault.Credential, error) {
		// Keep this order: a lock ends access before it drops the secrets.
		credentials := v.credentials.Load()
		if err := cmp.Or(context.Cause(access), broken); err != nil {
			return vault.Credential{}, err
		}
		return (*credentials)[i], nil
	}
}

func currentCode(fetch func(context.Context) (vault.Credential, error)) func(context.Context) (vault.Code, error) {
	return func(ctx context.Context) (vault.Code, error) {
		credential, err := fetch(ctx)
		if err != nil {
			return vault.Code{}, err
		}
		return credential.TOTP.Code(time.Now())
	}
}

func readEntry(entry *kp.Entry, refs *resolver, pool attachments) (vault.Record, vault.Credential) {
	record := vault.Record{ID: hexID(entry.UUID), Expires: expiry(entry.Times)}
	fail := func(name string, err error) {
		if err != nil && record.Err == nil {
			record.Err = fmt.Errorf("its %s %w", name, err)
		}
	}
	public := func(name string, field *kp.ValueData) string {
		text, err := refs.public(entry, field)
		fail(name, err)
		return text
	}
	record.Title = public("title", entry.Get(keyTitle))
	record.UserName = public("user name", entry.Get(keyUserName))
	record.URL = public("URL", entry.Get(keyURL))
	for i, field := range entry.Values {
		if vault.IsSetting(field.Key) {
			value := public(fmt.Sprintf("attribute %q", field.Key), &entry.Values[i])
			record.Attributes = append(record.Attributes, vault.Attribute{Name: field.Key, Value: value})
		}
	}
	password := refs.expand(entry, entry.Get(keyPassword))
	fail("password", password.err)

	credential, err := pool.sshKey(entry)
	credential.Password, credential.Rotation = secret.New(password.text), rotationOf(entry)
	credential.TOTP, credential.Certificate = vault.ReadTOTP(entry.GetContent), pool.certificate(entry)
	record.Err = cmp.Or(record.Err, err)
	if len(refs.index.search(fieldID, record.ID)) > 1 {
		record.Err = errSharedID
	}
	return record, credential
}

func expiry(times kp.TimeData) time.Time {
	switch {
	case !times.Expires.Bool:
		return time.Time{} // ExpiryTime is set all the same
	case times.ExpiryTime == nil || times.ExpiryTime.Time.IsZero():
		return time.Unix(0, 0) // already expired; the zero time would mean never
	}
	return times.ExpiryTime.Time
}

func revision(key secret.Value, r vault.Record, c vault.Credential) string {
	mac := hmac.New(sha256.New, []byte(key.Reveal()))
	_, _ = fmt.Fprintf(mac, "%q %q %q %d %d %v",
		[]string{r.ID, r.Title, r.UserName, r.URL, c.Password.Reveal(), c.Key.Reveal(), c.Rotation.NewPassword.Reveal(), c.Certificate, c.TOTP.URL().Reveal()},
		r.Group, r.Attributes, r.Expires.Unix(), c.KeyPlace, r.Err)
	return hex.EncodeToString(mac.Sum(nil)[:16])
}
