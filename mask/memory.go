package mask

import (
	"slices"
	"sync"

	"cofre/mask/match"
)

// The bounds of a Memory. When it is full, it forgets its older half.
const (
	MaxRemembered = 1024
	// maxRememberedBytes counts every form of the values.
	maxRememberedBytes = 4 << 20
	longestRemembered  = 1 << 10
	// maxLearned is how many values one stream may add, so that a log full of tokens does not push out the rest.
	maxLearned = MaxRemembered / 4
)

// A Memory holds the servers' own secrets that have been recognised, so that they are
// also masked where nothing marks them. The zero value is empty. It is safe for concurrent use.
type Memory struct {
	mu       sync.RWMutex
	speller  *speller
	values   []string // the oldest first
	known    map[string]bool
	forms    []form
	size     int
	patterns match.Growing
}

// learn adds a value, and reports whether it is new.
func (m *Memory) learn(value []byte) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.known[string(value)] {
		return false
	}
	if m.speller == nil {
		m.speller, m.known = newSpeller(), make(map[string]bool)
	}
	for len(m.values) >= MaxRemembered || m.size >= maxRememberedBytes {
		kept := slices.Clone(m.values[(len(m.values)+1)/2:])
		m.speller, m.known, m.values, m.forms, m.size, m.patterns = newSpeller(), make(map[string]bool), nil, nil, 0, match.Growing{}
		for _, text := range kept {
			m.add(text)
		}
	}
	m.add(string(value))
	return true
}

func (m *Memory) add(value string) {
	m.values, m.known[value] = append(m.values, value), true
	s := m.speller
	clear(s.seen)
	s.forms = s.forms[:0]
	s.spell(value)
	for _, f := range s.forms {
		f.of = value
		m.forms, m.size = append(m.forms, f), m.size+len(f.text)
		m.patterns.Add(f.text)
	}
}

// find reports every form of a remembered value. A nil Memory has none.
func (m *Memory) find(text []byte, found func(start int, f *form)) {
	if m == nil {
		return
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	m.patterns.Find(text, func(start, id int) { found(start, &m.forms[id]) })
}
