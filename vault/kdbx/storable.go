package kdbx

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"cofre/internal/secret"
	"cofre/vault"
)

func checkAttribute(a vault.Attribute) error {
	if !vault.IsSetting(a.Name) {
		return fmt.Errorf("%q is not a cofre.* attribute", a.Name)
	}
	return cmp.Or(checkText("attribute's name", a.Name), checkText("attribute's value", a.Value))
}

// checkPassword refuses a password that the vault would not return unchanged.
func checkPassword(password secret.Value) error {
	if !utf8.ValidString(password.Reveal()) {
		return errors.New("the password is not UTF-8 text, and KeePassXC would alter it")
	}
	if placeholder().MatchString(password.Reveal()) {
		return errors.New("the password holds text in braces that KeePass takes for a field reference; " +
			"use another password, or enter the reference in KeePassXC")
	}
	return nil
}

// checkText refuses what the XML encoder would silently replace.
func checkText(name, text string) error {
	notXML := func(r rune) bool { return r < ' ' && !strings.ContainsRune("\t\n\r", r) || r == 0xFFFE || r == 0xFFFF }
	if !utf8.ValidString(text) || strings.ContainsFunc(text, notXML) {
		return fmt.Errorf("the %s holds a character that a vault cannot store", name)
	}
	return nil
}
