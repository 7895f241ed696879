package files

import (
	"io/fs"
	"path"
)

// maxLinks is Linux's own limit.
const maxLinks = 40

// A place is where a copy reads or writes something.
type place struct {
	named string // as the user would write it
	real  string // absolute, with no link to follow
	old   *entry // what was there before the copy; nil if nothing
}

// resolve finds the place of a file. With follow, a link leads on to its
// target, even one that does not exist yet.
func resolve(d disk, named, file string, follow bool) (place, error) {
	for range maxLinks {
		dir, name := split(file)
		dir, old, err := d.locate(dir, name)
		switch {
		case err != nil:
			return place{}, about(named, err)
		case !follow || old == nil || old.mode.Type() != fs.ModeSymlink:
			return place{named: named, real: join(dir, name), old: old}, nil
		case old.target == "":
			return place{}, &PathError{named, errLink}
		case path.IsAbs(old.target):
			file = old.target
		default:
			file = join(dir, old.target)
		}
	}
	return place{}, &PathError{named, errLoop}
}

// admit asks judge, which may be nil, about the place by both of its paths.
func (p place) admit(judge func(path string) error) error {
	if judge == nil {
		return nil
	}
	if err := judge(p.named); err != nil || p.real == p.named {
		return err
	}
	return judge(p.real)
}

// child finds a place inside a directory.
func (p place) child(d disk, name string, follow bool) (place, error) {
	child := place{named: join(p.named, name), real: join(p.real, name)}
	if p.old == nil { // the upload made it, so there is nothing to find
		return child, nil
	}
	return resolve(d, child.named, child.real, follow)
}
