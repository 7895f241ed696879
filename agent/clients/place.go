package clients

import "path/filepath"

// A Root is the folder that Variable names, or else Usual, which starts at the home.
type Root struct{ Variable, Usual string }

// Moved returns the variable's value, which counts only if it is a full path.
func (r Root) Moved(getenv func(string) string) (folder string, moved bool) {
	folder = getenv(r.Variable)
	return folder, filepath.IsAbs(folder)
}

// Places puts each path below the root.
func (r Root) Places(paths ...string) (places []Place) {
	for _, path := range paths {
		places = append(places, Place{r, path})
	}
	return places
}

// A Place is a path that moves with its root. An empty Path is the root itself.
type Place struct {
	Root Root
	Path string
}

// Locate returns where a program that has this environment looks.
func (p Place) Locate(home string, getenv func(string) string) string {
	if folder, moved := p.Root.Moved(getenv); moved {
		return filepath.Join(folder, p.Path)
	}
	return filepath.Join(home, p.Root.Usual, p.Path)
}
