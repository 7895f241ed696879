package httpexec

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
)

// A CertificateError means that the server could not show itself to be the API's. No token was sent.
type CertificateError struct {
	// Fingerprint is that of the public key that the server showed.
	Fingerprint string
	// Changed is set if the entry pins another key. Else Err tells why the system's roots do not vouch for the certificate.
	Changed bool
	Err     error
}

func (e *CertificateError) Error() string {
	if e.Changed {
		return fmt.Sprintf("the server's certificate has changed: its key is now %s, which is not pinned", e.Fingerprint)
	}
	return fmt.Sprintf("the server's certificate is not trusted (%v)", e.Err)
}

// Fingerprint returns that of a certificate's public key, in the form of cofre.hostkey.
func Fingerprint(certificate *x509.Certificate) string {
	sum := sha256.Sum256(certificate.RawSubjectPublicKeyInfo)
	return "SHA256:" + base64.RawStdEncoding.EncodeToString(sum[:])
}

func (t Target) tlsConfig() *tls.Config {
	// The standard check is off because verify makes it, unless a pin takes its place.
	return &tls.Config{ServerName: t.Base.Hostname(), InsecureSkipVerify: true, VerifyConnection: t.verify}
}

func (t Target) verify(state tls.ConnectionState) error {
	leaf := state.PeerCertificates[0]
	if len(t.Pins) > 0 {
		if !slices.Contains(t.Pins, Fingerprint(leaf)) {
			return &CertificateError{Fingerprint: Fingerprint(leaf), Changed: true}
		}
		return nil
	}
	options := x509.VerifyOptions{DNSName: t.Base.Hostname(), Intermediates: x509.NewCertPool()}
	for _, certificate := range state.PeerCertificates[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := leaf.Verify(options); err != nil {
		// Not the error itself, whose text may name the host.
		reason := errors.New("no trusted authority signed it")
		if _, wrongName := errors.AsType[x509.HostnameError](err); wrongName {
			reason = errors.New("it is for another name")
		} else if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
			reason = errors.New("it has expired, or is not valid yet")
		}
		return &CertificateError{Fingerprint: Fingerprint(leaf), Err: reason}
	}
	return nil
}

// HostPort returns the address of a URL's server.
func HostPort(u *url.URL) string {
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme]))
}

// Probe connects and checks the certificate, and sends no request. It returns the
// fingerprint of the server's key, which is empty for plain HTTP. Its error may be a *CertificateError.
func (t Target) Probe(ctx context.Context) (fingerprint string, err error) {
	conn, err := t.dial(ctx, HostPort(t.Base))
	if err != nil {
		return "", explain(ctx, err)
	}
	defer conn.Close()
	if t.Base.Scheme == "http" {
		return "", nil
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	secured := tls.Client(conn, t.tlsConfig())
	if err := secured.HandshakeContext(ctx); err != nil {
		return "", explain(ctx, err)
	}
	return Fingerprint(secured.ConnectionState().PeerCertificates[0]), nil
}
