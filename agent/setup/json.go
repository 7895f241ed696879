package setup

import (
	"fmt"
	"strings"

	"github.com/tailscale/hujson"
)

// jsonFormat keeps a piece as an element or a member, and makes the containers on the way to it.
type jsonFormat struct{}

func (jsonFormat) find(text string, p piece) (presence, error) {
	d, err := parseJSON(text)
	if err != nil {
		return absent, err
	}
	parent, index, err := d.slot(p)
	if index < 0 {
		return absent, err
	}
	value := itemsOf(parent)[index].value
	return presenceOf(p.Kind == jsonElement || means(value, p.Value) && !commented(value)), nil
}

func (jsonFormat) put(text string, p piece) (string, error) {
	d, err := parseJSON(text)
	if err != nil {
		return "", err
	}
	parent := &d.root
	for depth, key := range p.container() {
		empty, filled := "{}", hujson.ValueTrimmed(&hujson.Object{})
		if p.Kind == jsonElement && depth == len(p.Keys)-1 {
			empty, filled = "[]", &hujson.Array{}
		}
		if memberIndex(parent, key) < 0 {
			if err := d.add(parent, depth, key, empty); err != nil {
				return "", err
			}
		}
		if parent = itemsOf(parent)[memberIndex(parent, key)].value; isNull(parent) {
			parent.Value = filled
		}
	}
	if _, index, _ := d.slot(p); index >= 0 {
		drop(parent, index)
	}
	err = d.add(parent, len(p.container()), p.Keys[len(p.Keys)-1], p.Value)
	return d.String(), err
}

func (jsonFormat) take(text string, p piece) (string, error) {
	d, err := parseJSON(text)
	if err != nil {
		return "", err
	}
	parent, index, err := d.slot(p)
	if index < 0 {
		return text, err
	}
	if !p.isHook() {
		drop(parent, index)
		return d.String(), nil
	}
	for ; index >= 0; parent, index, _ = d.slot(p) {
		// The group may have gained hooks of the user's.
		if hooks, at := hookIn(itemsOf(parent)[index].value); len(itemsOf(hooks)) > 1 {
			drop(hooks, at)
		} else {
			drop(parent, index)
		}
	}
	return d.String(), nil
}

// container returns the keys of the array or object that holds a piece.
func (p piece) container() []string {
	if p.Kind == jsonMember {
		return p.Keys[:len(p.Keys)-1]
	}
	return p.Keys
}

// missingContainers lists the arrays and objects that put would have to make, outermost first.
func missingContainers(text string, p piece) (missing []piece) {
	if p.Kind != jsonElement && p.Kind != jsonMember {
		return nil
	}
	for depth := range p.container() {
		container := piece{File: p.File, Kind: jsonMember, Keys: p.Keys[:depth+1], Value: "{}"}
		if p.Kind == jsonElement && depth == len(p.Keys)-1 {
			container.Value = "[]"
		}
		if found, _ := (jsonFormat{}).find(text, container); found == absent {
			missing = append(missing, container)
		}
	}
	return missing
}

// slot finds a piece's container, and its index there or -1.
func (d *jsonDocument) slot(p piece) (parent *hujson.Value, index int, err error) {
	parent = &d.root
	for depth, key := range p.container() {
		if index = memberIndex(parent, key); index < 0 {
			return nil, -1, nil
		}
		if parent = itemsOf(parent)[index].value; isNull(parent) {
			return nil, -1, nil
		}
		want, name := hujson.Kind('{'), "an object"
		if p.Kind == jsonElement && depth == len(p.Keys)-1 {
			want, name = '[', "a list"
		}
		if parent.Value.Kind() != want {
			return nil, -1, fmt.Errorf("its %s is not %s", strings.Join(p.Keys[:depth+1], "."), name)
		}
	}
	if p.Kind == jsonMember {
		return parent, memberIndex(parent, p.Keys[len(p.Keys)-1]), nil
	}
	return parent, lastIndex(parent, func(i item) bool {
		if p.isHook() {
			_, at := hookIn(i.value)
			return at >= 0
		}
		return means(i.value, p.Value)
	}), nil
}

func (p piece) isHook() bool { return p.sameSlot(promptHook(p.File)) }

// hookIn finds cofre's hook in a group by its command, since the user may tune the rest. The index is -1 if it has none.
func hookIn(group *hujson.Value) (hooks *hujson.Value, index int) {
	if index = memberIndex(group, "hooks"); index < 0 {
		return nil, -1
	}
	hooks = itemsOf(group)[index].value
	return hooks, lastIndex(hooks, func(hook item) bool {
		command := memberIndex(hook.value, "command")
		return command >= 0 && means(itemsOf(hook.value)[command].value, hookCommand)
	})
}
