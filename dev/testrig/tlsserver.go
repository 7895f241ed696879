package testrig

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"
)

// A TLSServer serves HTTPS on loopback, with a self-signed certificate of its own.
type TLSServer struct {
	*httptest.Server
	t       TB
	current atomic.Pointer[tls.Certificate]
}

// StartTLSServer serves handler until cleanup.
func StartTLSServer(t TB, handler http.Handler) *TLSServer {
	s := &TLSServer{Server: httptest.NewUnstartedServer(handler), t: t}
	s.ChangeCertificate()
	s.Config.ErrorLog = log.New(io.Discard, "", 0) // a client that refuses the certificate is no news
	s.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		return &tls.Config{Certificates: []tls.Certificate{*s.current.Load()}}, nil
	}}
	s.StartTLS()
	t.Cleanup(s.Close)
	return s
}

// Certificate returns the one that the server shows now.
func (s *TLSServer) Certificate() *x509.Certificate { return s.current.Load().Leaf }

// ChangeCertificate gives the server a new key, and closes its connections.
func (s *TLSServer) ChangeCertificate() {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(s.t, err)
	template := &x509.Certificate{
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	check(s.t, err)
	leaf, err := x509.ParseCertificate(signed)
	check(s.t, err)
	s.current.Store(&tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key, Leaf: leaf})
	s.CloseClientConnections()
}
