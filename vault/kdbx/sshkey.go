package kdbx

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"

	kp "github.com/tobischo/gokeepasslib/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"cofre/internal/lazyregexp"
	"cofre/internal/secret"
	"cofre/vault"
)

const (
	// agentSettingsName is the attachment in which KeePassXC and KeeAgent note an entry's key.
	agentSettingsName = "KeeAgent.settings"
	// keyHeadSize is how far into an attachment the mark of a key is looked for.
	keyHeadSize = 64 << 10
)

var (
	// keyMark is not anchored. Even a damaged key means that the password is a passphrase.
	keyMark = lazyregexp.New(`BEGIN (?:[A-Z0-9]+ )*PRIVATE KEY ?----|PuTTY-User-Key-File-\d`)

	errAgentSettings = errors.New("its SSH agent settings (the attachment " + agentSettingsName + ") cannot be read")
	errKeyMissing    = errors.New("its SSH agent settings name a key attachment that is missing or empty")
	errSeveralKeys   = errors.New("it has several private keys attached, and none is chosen on its SSH Agent page in KeePassXC")
)

type agentSettings struct {
	XMLName               xml.Name `xml:"EntrySettings"`
	AllowUseOfSSHKey      bool     `xml:"AllowUseOfSshKey"`
	AddAtDatabaseOpen     bool
	RemoveAtDatabaseClose bool
	Location              keyLocation
}

type keyLocation struct{ SelectedType, AttachmentName, FileName string }

const inAttachment = "attachment"

// sshKey returns an entry's credential, without its password.
func (a attachments) sshKey(entry *kp.Entry) (vault.Credential, error) {
	location, err := a.keyLocation(entry)
	switch {
	case err != nil:
		return vault.Credential{}, err
	case location.SelectedType == inAttachment && location.AttachmentName != "":
		key, err := a.named(entry, location.AttachmentName)
		if err == nil && len(key) == 0 {
			err = errKeyMissing
		}
		return attachedKey(key), err
	case location.SelectedType != inAttachment && location.FileName != "":
		return vault.Credential{KeyPlace: vault.KeyElsewhere}, nil
	}
	return a.onlyKey(entry)
}

func isKey(content []byte) bool {
	return keyMark().Match(toUTF8(content[:min(len(content), keyHeadSize)]))
}

func attachedKey(key []byte) vault.Credential {
	return vault.Credential{Key: secret.New(string(key)), KeyPlace: vault.KeyAttached}
}

func (a attachments) onlyKey(entry *kp.Entry) (vault.Credential, error) {
	var found vault.Credential
	for _, ref := range entry.Binaries {
		content, err := a.read(ref.Value.ID)
		if err != nil {
			return vault.Credential{}, err
		}
		if !isKey(content) {
			continue
		}
		if found.KeyPlace == vault.KeyAttached {
			return vault.Credential{}, errSeveralKeys
		}
		found = attachedKey(content)
	}
	return found, nil
}

// certificate returns the attachment that is named as the certificate of an attached key, or else any certificate.
func (a attachments) certificate(entry *kp.Entry) string {
	location, _ := a.keyLocation(entry)
	var found []byte
	for _, ref := range entry.Binaries {
		if key, ok := strings.CutSuffix(ref.Name, vault.CertificateSuffix); ok && (found == nil || key == location.AttachmentName) {
			found, _ = a.read(ref.Value.ID) // without it, the key itself is still offered
		}
	}
	return string(found)
}

// named returns nothing for an attachment that the entry does not have.
func (a attachments) named(entry *kp.Entry, name string) ([]byte, error) {
	i := slices.IndexFunc(entry.Binaries, func(ref kp.BinaryReference) bool { return ref.Name == name })
	if i < 0 {
		return nil, nil
	}
	return a.read(entry.Binaries[i].Value.ID)
}

func (a attachments) keyLocation(entry *kp.Entry) (keyLocation, error) {
	content, err := a.named(entry, agentSettingsName)
	if err != nil || len(content) == 0 {
		return keyLocation{}, err
	}
	decoder := xml.NewDecoder(bytes.NewReader(toUTF8(content)))
	// The text is UTF-8 by now, whatever it declares.
	decoder.CharsetReader = func(_ string, text io.Reader) (io.Reader, error) { return text, nil }
	var settings agentSettings
	if decoder.Decode(&settings) != nil {
		return keyLocation{}, errAgentSettings
	}
	return settings.Location, nil
}

// toUTF8 converts UTF-16, which it detects by a byte order mark or an ASCII first character.
// KeeAgent writes no mark, and an unrecognized key's passphrase would be sent as a password.
func toUTF8(text []byte) []byte {
	encoding := unicode.UTF8
	switch bytes.IndexByte(text, 0) {
	case 0:
		encoding = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case 1:
		encoding = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	}
	// These decoders replace what they cannot read, and do not fail.
	text, _, _ = transform.Bytes(unicode.BOMOverride(encoding.NewDecoder()), text)
	return text
}

// attachKey stores a key where KeePassXC's SSH Agent page finds it. It does not enable loading
// into ssh-agent, because `cofre lock` cannot remove the key from there.
func (db *database) attachKey(entry *kp.Entry, name string, key secret.Value) error {
	settings, err := xml.MarshalIndent(agentSettings{
		AllowUseOfSSHKey:      true,
		RemoveAtDatabaseClose: true,
		Location:              keyLocation{SelectedType: inAttachment, AttachmentName: name},
	}, "", "  ")
	if err != nil {
		return err
	}
	settings = append([]byte(`<?xml version="1.0" encoding="UTF-16"?>`+"\n"), settings...)
	if settings, err = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(settings); err != nil {
		return err
	}
	entry.Binaries = append(entry.Binaries, db.attachment(name, []byte(key.Reveal())), db.attachment(agentSettingsName, settings))
	return nil
}
