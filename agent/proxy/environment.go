package proxy

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
)

// dummy stands in for a token, for tools that do not start without one.
const dummy = "set-by-cofre"

var (
	// Tools differ in the letter case that they read.
	proxyVariables  = []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "npm_config_proxy", "npm_config_https_proxy"}
	bypassVariables = []string{"NO_PROXY", "no_proxy", "npm_config_noproxy"}
	bundleVariables = []string{
		"SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "npm_config_cafile", "AWS_CA_BUNDLE",
	}
	systemBundles = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}
)

// environment returns the command's variables. Of two with one name, os/exec takes the later.
func (l *listener) environment(bundle string) ([]string, error) {
	variables := append(os.Environ(), "NODE_USE_ENV_PROXY=1")
	set := func(value string, names ...string) {
		for _, name := range names {
			variables = append(variables, name+"="+value)
		}
	}
	set("http://cofre:"+l.token+"@"+l.address, proxyVariables...)
	set("", bypassVariables...) // the listener applies them to the other hosts
	set(bundle, bundleVariables...)

	taken := make(map[string]string)
	for i, api := range l.apis {
		variable := urlVariable(api.Name)
		if other, ok := taken[variable]; ok {
			return nil, fmt.Errorf("%q and %q would both have the variable %s", other, api.Name, variable)
		}
		taken[variable] = api.Name
		set("http://"+l.address+l.prefix(i), variable)
		set(dummy, api.Dummies...)
	}
	return variables, nil
}

func urlVariable(name string) string {
	return "COFRE_URL_" + regexp.MustCompile(`\W`).ReplaceAllString(strings.ToUpper(strings.TrimSpace(name)), "_")
}

// trustedRoots returns the certificates that tools trust without cofre, since most variables replace those.
func trustedRoots() string {
	paths := slices.Clone(systemBundles)
	for _, name := range bundleVariables {
		paths = append(paths, os.Getenv(name))
	}
	var bundles []string
	for _, path := range paths {
		if content, err := os.ReadFile(path); err == nil && !slices.Contains(bundles, string(content)) {
			bundles = append(bundles, string(content))
		}
	}
	return strings.Join(bundles, "\n")
}
