package secretservice

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"cofre/vault"
)

// A history holds the names of the settings that one entry has shown, and none of their values.
//
// KeePassXC 2.8 leaves protected attributes out of an item, with no sign that
// there were any. Removing an attribute changes the entry's Modified time, so
// one that is gone while that time is the same has been hidden.
type history struct {
	// Shown is by Modified time. Earlier times stay, since an older copy of the database may be opened.
	Shown map[uint64][]string `json:"shown"`
	// Hidden outlasts later edits, which may have been to any other field.
	Hidden []string `json:"hidden,omitempty"`
}

// update takes in what the entry shows now.
func (h history) update(i *item) history {
	var names []string
	for _, attribute := range i.Attributes {
		names = append(names, vault.Fold(attribute.Name))
	}
	before := h.Shown[i.modified]
	h.Hidden = slices.DeleteFunc(union(h.Hidden, before), func(name string) bool { return slices.Contains(names, name) })
	if len(names) > 0 {
		if h.Shown == nil {
			h.Shown = make(map[uint64][]string)
		}
		h.Shown[i.modified] = union(before, names)
	}
	return h
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// markHidden makes each item unusable that has a hidden setting, or every item if that cannot be told.
func markHidden(file string, items []*item) {
	histories, err := updateHistories(file, items)
	for _, i := range items {
		if err != nil {
			i.Err = cmp.Or(i.Err, fmt.Errorf("cofre cannot check it for hidden settings (%w); repair or delete %s, then lock and unlock KeePassXC", err, file))
		} else if hidden := histories[i.ID].Hidden; len(hidden) > 0 {
			i.Err = cmp.Or(i.Err, fmt.Errorf("KeePassXC no longer shows its attributes %q, since from 2.8 on it hides protected ones; "+
				"under Advanced, turn Protect off for each, or give it an empty value with Protect off if it is not wanted", hidden))
		}
	}
}

// updateHistories returns them by the entries' IDs. It reads the file each
// time, because the owner's commands write it too.
func updateHistories(file string, items []*item) (map[string]history, error) {
	var histories map[string]history
	before, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		before, err = []byte("{}"), nil
	}
	if err == nil {
		err = json.Unmarshal(before, &histories)
	}
	if err != nil {
		return nil, err
	}
	if histories == nil {
		return nil, errors.New("the file holds no JSON object")
	}
	for _, i := range items {
		if h := histories[i.ID].update(i); h.Shown != nil {
			histories[i.ID] = h
		}
	}
	after, err := json.Marshal(histories)
	if err != nil || bytes.Equal(after, before) {
		return histories, err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return nil, err
	}
	return histories, renameio.WriteFile(file, after, 0o600)
}
