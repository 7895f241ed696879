package kdbx

import (
	"bytes"
	"crypto/sha256"
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	kp "github.com/tobischo/gokeepasslib/v3"
	"github.com/tobischo/gokeepasslib/v3/wrappers"
)

var errOldFormat = errors.New("it is in the old KDBX 2 format, which cofre can read but not write; " +
	"open it in KeePassXC and save it, which brings it up to date")

// These say what a save would drop or alter.
var (
	errLostElement    = wouldLose("an XML element that cofre does not know, perhaps a plugin's")
	errLostAttribute  = wouldLose("an XML attribute that cofre does not know, perhaps a plugin's")
	errLostValue      = wouldLose("a value in a form that cofre does not know")
	errLostAttachment = wouldLose("an attachment that cofre cannot read")
	errLostDefault    = wouldLose("history or recycle bin settings that are left to their defaults")
)

func wouldLose(what string) error {
	return fmt.Errorf("it holds %s, which a save by cofre would lose; make the change in KeePassXC", what)
}

// checkSavable saves the database in memory, and checks that the result matches what was read.
func (db *database) checkSavable() error {
	if db.Header.Signature.MajorVersion < 3 {
		return errOldFormat
	}
	pool := db.attachments()
	for _, entry := range db.versions() {
		// After renumbering, a dangling reference could point to another entry's key.
		if slices.ContainsFunc(entry.Binaries, func(ref kp.BinaryReference) bool { return pool[ref.Value.ID] == nil }) {
			return errLostAttachment
		}
	}
	before, err := db.outline()
	if err != nil {
		return err
	}
	data, err := db.withoutKDF().encode()
	if err != nil {
		return err
	}
	reopened, err := decode(data, db.key)
	if err != nil {
		return errUnwritable
	}
	after, err := reopened.outline()
	if err != nil {
		return err
	}
	return before.lossIn(after)
}

// An element is generic XML. It keeps what the library's types leave out.
type element struct {
	XMLName  xml.Name
	Attrs    []xml.Attr `xml:",any,attr"`
	Text     string     `xml:",chardata"`
	Children []*element `xml:",any"`
}

// outline returns the document that db was decoded from, in a form that does
// not depend on seeds or on the numbers of attachments.
func (db *database) outline() (*element, error) {
	var root element
	stream, err := db.GetStreamManager()
	if err != nil || xml.Unmarshal(db.document(), &root) != nil {
		return nil, errUnwritable
	}
	root.normalise(stream, db.attachments())
	return &root, nil
}

func (e *element) normalise(stream *kp.StreamManager, pool attachments) {
	for i, attr := range e.Attrs {
		switch attr.Name.Local {
		case "Protected":
			var protected wrappers.BoolWrapper
			if protected.UnmarshalXMLAttr(attr) == nil && protected.Bool {
				e.Text = string(stream.Unpack(e.Text))
			}
			e.Attrs[i].Value = strconv.FormatBool(protected.Bool)
		case "Ref":
			if id, err := strconv.Atoi(attr.Value); err == nil {
				e.Attrs[i].Value = pool.sum(id)
			}
		}
	}
	e.Attrs = slices.DeleteFunc(e.Attrs, func(a xml.Attr) bool { return a.Name.Local == "Protected" && a.Value == "false" })
	for _, child := range e.Children {
		child.normalise(stream, pool) // in document order, as the key stream is used
	}
	if len(e.Children) > 0 {
		e.Text = strings.TrimSpace(e.Text)
	}
	e.Children = slices.DeleteFunc(e.Children, e.disposable)
}

// disposable reports whether a save may drop or change a child.
func (e *element) disposable(child *element) bool {
	switch e.XMLName.Local + "/" + child.XMLName.Local {
	case "Meta/HeaderHash", // changes with the seeds
		"Meta/Binaries", // compared where entries point to them
		"MemoryProtection/AutoEnableVisualHiding": // obsolete, and dropped by KeePass too
		return true
	case "Entry/CustomIconUUID", "Group/CustomIconUUID", "Group/Tags", "Icon/Name":
		return len(child.Attrs)+len(child.Children) == 0 && (child.Text == "" || child.Text == kp.ZeroUUIDText)
	}
	return false
}

// lossIn returns what e has and saved lacks. Order matters only among children with the same
// name. saved may add defaults that e omits.
func (e *element) lossIn(saved *element) error {
	for _, attr := range e.Attrs {
		if !slices.Contains(saved.Attrs, attr) {
			if attr.Name.Local == "Ref" {
				return errLostAttachment
			}
			return errLostAttribute
		}
	}
	if !sameValue(e.Text, saved.Text) {
		return errLostValue
	}
	left := make(map[xml.Name][]*element)
	for _, child := range saved.Children {
		left[child.XMLName] = append(left[child.XMLName], child)
	}
	for _, child := range e.Children {
		namesakes := left[child.XMLName]
		if len(namesakes) == 0 {
			return errLostElement
		}
		if err := child.lossIn(namesakes[0]); err != nil {
			return err
		}
		left[child.XMLName] = namesakes[1:]
	}
	// The library writes zero for these, which is not what their absence means.
	for _, name := range []string{"HistoryMaxItems", "HistoryMaxSize", "RecycleBinEnabled"} {
		if len(left[xml.Name{Local: name}]) > 0 {
			return errLostDefault
		}
	}
	return nil
}

// sameValue compares two values, and ignores how the library formats them.
func sameValue(original, saved string) bool {
	if original == saved {
		return true
	}
	switch strings.TrimSpace(saved) {
	case "", "0":
		return strings.TrimSpace(original) == ""
	case "True", "False", "null":
		return strings.EqualFold(original, saved)
	}
	var a, b wrappers.TimeWrapper
	return a.UnmarshalText([]byte(original)) == nil && b.UnmarshalText([]byte(saved)) == nil &&
		(a.Formatted || b.Formatted) && a.Time.Unix() == b.Time.Unix()
}

// sum returns a hash of an attachment, for comparisons.
func (a attachments) sum(id int) string {
	content, err := a.read(id)
	return fmt.Sprint(sha256.Sum256(content), err)
}

// contentSum hashes the exact bytes of every field and attachment, which XML may be unable to represent.
func (db *database) contentSum() [sha256.Size]byte {
	hash, pool := sha256.New(), db.attachments()
	for _, entry := range db.versions() {
		for _, field := range entry.Values {
			_, _ = fmt.Fprintf(hash, "%q%q", field.Key, field.Value.Content)
		}
		for _, ref := range entry.Binaries {
			_, _ = fmt.Fprintf(hash, "%q%q", ref.Name, pool.sum(ref.Value.ID))
		}
	}
	return [sha256.Size]byte(hash.Sum(nil))
}

// sameModel compares everything else that the library knows of.
func sameModel(a, b *database) bool {
	first, errA := xml.Marshal(a.Content)
	second, errB := xml.Marshal(b.Content)
	return errA == nil && errB == nil && bytes.Equal(first, second)
}
