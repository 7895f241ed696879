package vault

import (
	"errors"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"cofre/internal/lazyregexp"

	"golang.org/x/net/idna"
)

const defaultPort = 22

// ErrNotServer marks a URL that is empty or is for something other than SSH.
var ErrNotServer = errors.New("it is not a server: its URL is empty or is not for SSH")

// ErrNoUser marks an address that lacks only the user.
var ErrNoUser = errors.New("there is no user name: write the URL as user@host")

var (
	// Compiled late, since a long count slows the start of every command.
	hostName = lazyregexp.New(`^[a-z0-9_][a-z0-9_.-]{0,253}$`)
	// Schemes that are written without slashes, and would pass for user:password@host.
	opaqueURL = lazyregexp.New(`(?i)^(mailto|xmpp|sips?|tel|urn|about|jdbc):`)
)

// An Address is an account on an SSH server.
type Address struct {
	User string
	Host string
	Port uint16
}

// HostPort returns the address to dial.
func (a Address) HostPort() string { return net.JoinHostPort(a.Host, strconv.Itoa(int(a.Port))) }

func (a Address) String() string { return a.User + "@" + a.HostPort() }

// ParseAddress reads an entry's URL and user name. Its errors quote neither,
// since people put passwords in URLs.
func ParseAddress(rawURL, userName string) (Address, error) {
	authority, err := sshAuthority(strings.TrimSpace(rawURL))
	if err != nil {
		return Address{}, err
	}
	var address Address
	at := strings.LastIndexByte(authority, '@')
	if address.Host, address.Port, err = parseHostPort(authority[at+1:]); err != nil {
		return Address{}, err
	}
	if address.User, err = chooseUser(authority[:max(at, 0)], strings.TrimSpace(userName)); err != nil {
		return Address{}, err
	}
	return address, nil
}

// sshAuthority strips the scheme and the path.
func sshAuthority(rawURL string) (string, error) {
	scheme, rest, hasScheme := strings.Cut(rawURL, "://")
	if hasScheme {
		if !slices.Contains([]string{"ssh", "sftp", "scp"}, strings.ToLower(scheme)) {
			return "", ErrNotServer
		}
		authority, _, _ := strings.Cut(rest, "/")
		return authority, nil
	}
	// With no scheme, a path marks a web address, unless it follows user@host or scp's host:.
	authority, path, _ := strings.Cut(rawURL, "/")
	web := path != "" && !strings.HasSuffix(authority, ":") && !strings.Contains(authority, "@")
	if authority == "" || web || opaqueURL().MatchString(authority) {
		return "", ErrNotServer
	}
	return authority, nil
}

func parseHostPort(text string) (string, uint16, error) {
	host, portText, err := net.SplitHostPort(text)
	if err != nil {
		host, portText = strings.TrimSuffix(strings.TrimPrefix(text, "["), "]"), ""
	}
	port := uint64(defaultPort)
	if portText != "" {
		if port, err = strconv.ParseUint(portText, 10, 16); err != nil || port == 0 {
			return "", 0, errors.New("the port in the URL is not a number from 1 to 65535")
		}
	}
	if ip, err := netip.ParseAddr(host); err == nil && (ip.Zone() == "" || hostName().MatchString(ip.Zone())) {
		return ip.String(), uint16(port), nil
	}
	host, err = idna.ToASCII(strings.ToLower(host))
	if err != nil || !hostName().MatchString(host) {
		return "", 0, errors.New("the URL is not of the form host, host:port, user@host or ssh://user@host:port")
	}
	return host, uint16(port), nil
}

func chooseUser(inURL, inField string) (string, error) {
	if strings.Contains(inURL, ":") {
		return "", errors.New("the URL holds a password, which belongs in the password field")
	}
	if unescaped, err := url.PathUnescape(inURL); err == nil {
		inURL = unescaped
	}
	switch {
	case inURL == "" && inField == "":
		return "", ErrNoUser
	case strings.ContainsFunc(inURL+inField, unicode.IsControl):
		return "", errors.New("the user name holds a control character")
	case strings.HasPrefix(inURL, "ssh "):
		return "", errors.New("the URL is an ssh command line: write it as user@host:port")
	case inURL == "":
		return inField, nil
	case inField != "" && inField != inURL:
		return "", errors.New("the URL and the user name field name different users")
	}
	return inURL, nil
}
