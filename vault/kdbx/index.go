package kdbx

import (
	"cmp"
	"strings"

	kp "github.com/tobischo/gokeepasslib/v3"
)

// A fieldCode is the letter that a reference has for a field.
type fieldCode byte

const (
	fieldTitle    fieldCode = 'T'
	fieldUserName fieldCode = 'U'
	fieldPassword fieldCode = 'P'
	fieldURL      fieldCode = 'A'
	fieldNotes    fieldCode = 'N'
	fieldID       fieldCode = 'I'
	fieldOther    fieldCode = 'O'
)

var fieldCodes = map[string]fieldCode{
	keyTitle: fieldTitle, keyUserName: fieldUserName, keyPassword: fieldPassword, keyURL: fieldURL, keyNotes: fieldNotes,
}

func codeOf(key string) fieldCode { return cmp.Or(fieldCodes[key], fieldOther) }

// An index finds live entries by a field's whole text, as it is stored. Each
// of its tables is built when it is first needed.
type index struct {
	db     *database
	tables map[tableKind]map[string][]*kp.Entry
}

type tableKind struct {
	code    fieldCode
	anyCase bool
}

func newIndex(db *database) *index {
	return &index{db, make(map[tableKind]map[string][]*kp.Entry)}
}

// search returns the exact matches, as KeePassXC does. If there are none, it ignores case, as KeePass does.
func (x *index) search(code fieldCode, text string) []*kp.Entry {
	if code == fieldID {
		return x.table(tableKind{code: fieldID})[normalID(text)]
	}
	if exact := x.table(tableKind{code: code})[text]; len(exact) > 0 {
		return exact
	}
	return x.table(tableKind{code, true})[strings.ToLower(text)]
}

func (x *index) table(kind tableKind) map[string][]*kp.Entry {
	if table, built := x.tables[kind]; built {
		return table
	}
	table := make(map[string][]*kp.Entry)
	add := func(text string, entry *kp.Entry) {
		if kind.anyCase {
			text = strings.ToLower(text)
		}
		// Two attributes of one entry may hold the same text.
		if found := table[text]; len(found) == 0 || found[len(found)-1] != entry {
			table[text] = append(found, entry)
		}
	}
	for group := range x.db.liveGroups(x.db.root()) {
		for i := range group.Entries {
			entry := &group.Entries[i]
			if kind.code == fieldID {
				add(hexID(entry.UUID), entry)
			}
			for _, field := range entry.Values {
				if codeOf(field.Key) == kind.code {
					add(field.Value.Content, entry)
				}
			}
		}
	}
	x.tables[kind] = table
	return table
}
