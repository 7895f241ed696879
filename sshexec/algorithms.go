package sshexec

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// transportConfig differs from the library's defaults, which have SHA-1 and
// lack group16 and group exchange. Its first cipher, AES-GCM, is the fastest.
func transportConfig(legacy bool) ssh.Config {
	supported := ssh.SupportedAlgorithms()
	config := ssh.Config{
		// The NIST curves come later: P-384 and P-521 cost a small server much more.
		KeyExchanges: preferring(supported.KeyExchanges, ssh.KeyExchangeMLKEM768X25519, ssh.KeyExchangeCurve25519),
		Ciphers:      supported.Ciphers,
		MACs:         without(supported.MACs, ssh.HMACSHA1),
	}
	if legacy {
		insecure := ssh.InsecureAlgorithms()
		config.KeyExchanges = append(config.KeyExchanges, insecure.KeyExchanges...)
		config.Ciphers = append(config.Ciphers, ssh.InsecureCipherAES128CBC, ssh.InsecureCipherTripleDESCBC)
		config.MACs = slices.Concat(supported.MACs, insecure.MACs)
	}
	return config
}

// algorithmError tells a server that needs Target.Legacy from one that cofre cannot talk to.
func algorithmError(mismatch *ssh.AlgorithmNegotiationError) error {
	legacy := transportConfig(true)
	known := slices.Concat(legacy.KeyExchanges, legacy.Ciphers, legacy.MACs, hostKeyAlgorithms(nil, true))
	offered := without(mismatch.RequestedAlgorithms, "ext-info-s", "kex-strict-s-v00@openssh.com")
	if len(without(offered, known...)) < len(offered) {
		return fmt.Errorf("%w (%s)", ErrNoAlgorithm, mismatch.What)
	}
	return fmt.Errorf("cofre implements no algorithm that the server offers for %s (%.200q); the server must allow another one",
		mismatch.What, strings.Join(offered, ", "))
}

// hostKeyAlgorithms puts the types of the host's known keys first. It includes certificates only if known does.
func hostKeyAlgorithms(known []string, legacy bool) []string {
	algorithms := preferring([]string{
		ssh.KeyAlgoED25519,
		ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
		ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA,
	}, known...)
	if legacy {
		return algorithms
	}
	return without(algorithms, ssh.InsecureAlgorithms().HostKeys...)
}

// algorithmsOf returns the signature algorithms that go with a kind of key.
func algorithmsOf(key ssh.PublicKey) []string { return algorithmsOfType(key.Type()) }

func algorithmsOfType(keyType string) []string {
	switch keyType {
	case ssh.KeyAlgoRSA, ssh.CertAlgoRSAv01:
		return []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA}
	}
	return []string{keyType}
}

// withoutSHA1 keeps an RSA key from signing with SHA-1.
func withoutSHA1(signer ssh.Signer) ssh.Signer {
	algorithms := algorithmsOf(signer.PublicKey())
	if rsa, ok := signer.(ssh.AlgorithmSigner); ok && slices.Contains(algorithms, ssh.KeyAlgoRSA) {
		if restricted, err := ssh.NewSignerWithAlgorithms(rsa, without(algorithms, ssh.KeyAlgoRSA)); err == nil {
			return restricted
		}
	}
	return signer
}

func without(list []string, drop ...string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(item string) bool { return slices.Contains(drop, item) })
}

func preferring(list []string, first ...string) []string {
	return slices.Concat(first, without(list, first...))
}
