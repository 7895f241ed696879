package importer

import (
	"cmp"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"fmt"
	"strings"

	"cofre/internal/fault"
	"cofre/internal/secret"
	"cofre/vault"
)

// FileZilla's numbers for a protocol and for the ways to log on.
const (
	protocolSFTP     = "1"
	logonAsk         = "2"
	logonInteractive = "3"
	logonKeyFile     = "5"
)

type folder struct {
	Name    string   `xml:",chardata"`
	Sites   []site   `xml:"Server"`
	Folders []folder `xml:"Folder"`
}

type site struct {
	Name, Host, Port, Protocol, User, Logontype, Keyfile string
	Pass                                                 struct {
		Encoding string `xml:"encoding,attr"`
		Text     string `xml:",chardata"`
	}
}

func parseFileZilla(text string) (List, error) {
	var file struct {
		XMLName xml.Name `xml:"FileZilla3"`
		Servers folder
	}
	err := xml.Unmarshal([]byte(text), &file)
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		return List{}, fault.WithHint(fmt.Errorf("line %d is not well-formed XML", syntax.Line), "export the sites again from FileZilla's File menu")
	} else if err != nil {
		return List{}, errors.New("it is not FileZilla's list of sites, which its File menu exports")
	}

	var list List
	var folders []string
	uses := make(map[string]int)
	file.Servers.walk("", func(path string, s site) {
		server := s.server()
		list.Servers, folders = append(list.Servers, server), append(folders, path)
		uses[vault.Fold(server.Title)]++
	})
	for i, server := range list.Servers {
		if uses[vault.Fold(server.Title)] > 1 { // names are unique only within a folder
			list.Servers[i].Title = folders[i] + server.Title
		}
	}
	return list, nil
}

func (f folder) walk(path string, visit func(path string, s site)) {
	for _, s := range f.Sites {
		visit(path, s)
	}
	for _, inner := range f.Folders {
		inner.walk(path+strings.TrimSpace(inner.Name)+"-", visit)
	}
}

func (s site) server() Server {
	server := Server{Title: strings.TrimSpace(cmp.Or(s.Name, s.Host))}
	switch {
	case s.Protocol != protocolSFTP:
		server.Problem = errors.New("it is not an SFTP site")
	case s.Logontype == logonKeyFile:
		server.KeyFiles = []string{s.Keyfile}
	case s.Logontype == logonAsk, s.Logontype == logonInteractive:
		server.Problem = fault.WithHint(errors.New("FileZilla asks for its password each time"), "add it with `cofre add`")
	default:
		server.Password, server.Problem = s.password()
	}
	if server.Problem == nil {
		server.Address, server.Problem = address(s.Host, s.Port, s.User)
	}
	return server
}

func (s site) password() (secret.Value, error) {
	switch s.Pass.Encoding {
	case "":
		return secret.New(s.Pass.Text), nil
	case "crypt":
		return secret.Value{}, fault.WithHint(errors.New("its password is under FileZilla's master password"),
			"turn that off in FileZilla's settings, or use `cofre add`")
	case "base64":
		if password, err := base64.StdEncoding.DecodeString(strings.TrimSpace(s.Pass.Text)); err == nil {
			return secret.New(string(password)), nil
		}
	}
	return secret.Value{}, fault.WithHint(errors.New("its password is stored in a form that cofre cannot read"), "add it with `cofre add`")
}
