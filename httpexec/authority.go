package httpexec

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"time"
)

// Impersonate returns a certificate for hosts, and in PEM the new authority that signed it.
// The authority is limited to those hosts, and its key is not kept.
func Impersonate(hosts []string) (_ tls.Certificate, authorityPEM []byte, _ error) {
	from, until := time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	// GnuTLS would hold a common name against the authority's constraints.
	leaf := &x509.Certificate{
		Subject: pkix.Name{Organization: []string{"cofre run"}}, NotBefore: from, NotAfter: until,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	// A kind of name with no constraint would be unlimited, so each starts with one that no server has.
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "cofre run authority " + rand.Text()}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
		PermittedDNSDomains: []string{"invalid"}, PermittedIPRanges: []*net.IPNet{only(net.IPv6unspecified)}, PermittedDNSDomainsCritical: true,
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			leaf.IPAddresses, authority.PermittedIPRanges = append(leaf.IPAddresses, ip), append(authority.PermittedIPRanges, only(ip))
		} else {
			leaf.DNSNames, authority.PermittedDNSDomains = append(leaf.DNSNames, host), append(authority.PermittedDNSDomains, host)
		}
	}

	authorityKey, authorityErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	leafKey, leafErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := errors.Join(authorityErr, leafErr); err != nil {
		return tls.Certificate{}, nil, err
	}
	authorityDER, err := x509.CreateCertificate(rand.Reader, authority, authority, authorityKey.Public(), authorityKey)
	if err == nil {
		authority, err = x509.ParseCertificate(authorityDER) // which has the key's ID, for the leaf to name
	}
	if err != nil {
		return tls.Certificate{}, nil, err
	}
	leafDER, err := x509.CreateCertificate(rand.Reader, leaf, authority, leafKey.Public(), authorityKey)
	return tls.Certificate{Certificate: [][]byte{leafDER}, PrivateKey: leafKey}, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authorityDER}), err
}

// only returns the range of one address.
func only(ip net.IP) *net.IPNet {
	if v4 := ip.To4(); v4 != nil {
		ip = v4
	}
	return &net.IPNet{IP: ip, Mask: net.CIDRMask(8*len(ip), 8*len(ip))}
}
