package proxy

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	"cofre/broker/wire"
	"cofre/httpexec"
)

const established = "HTTP/1.1 200 OK\r\n\r\n"

// connect answers a CONNECT.
func (l *listener) connect(w http.ResponseWriter, r *http.Request) {
	for _, scheme := range []string{"https", "http"} { // Node asks for a tunnel even for plain HTTP
		if names := l.namesAt(&url.URL{Scheme: scheme, Host: r.URL.Host}); names != nil {
			l.handOver(w, wire.Tunnel{Proxy: l.proxyID, Entries: names, TLS: scheme == "https"})
			return
		}
	}
	relay(w, r)
}

// handOver gives the daemon a connection to one of the APIs. On a failure the tool sees its tunnel close.
func (l *listener) handOver(w http.ResponseWriter, tunnel wire.Tunnel) {
	tool, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer tool.Close()
	if _, err := io.WriteString(tool, established); err != nil {
		return
	}
	if buffered.Reader.Buffered() == 0 {
		_ = l.daemon.HandOver(tunnel, tool.(*net.TCPConn))
		return
	}
	// The tool did not wait for the answer, and its socket no longer holds the first bytes.
	if daemon, err := l.daemon.Tunnel(tunnel); err == nil {
		defer daemon.Close()
		join(tool, buffered, daemon)
	}
}

// relay joins the tool to a host that is not one of the APIs.
func relay(w http.ResponseWriter, r *http.Request) {
	far, greeting, err := dial(r.Context(), r.URL.Host)
	if err != nil {
		badGateway(w, err)
		return
	}
	defer far.Close()
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer near.Close()
	_, _ = io.WriteString(near, greeting) // a failure ends the copies too
	join(near, buffered, far)
}

// join copies both ways until far has no more to send. It reads near through buffered.
func join(near io.Writer, buffered io.Reader, far net.Conn) {
	go func() {
		_, _ = io.Copy(far, struct{ io.Reader }{buffered})
		if half, ok := far.(interface{ CloseWrite() error }); !ok || half.CloseWrite() != nil {
			_ = far.Close()
		}
	}()
	_, _ = io.Copy(near, far)
}

// dial connects as the command would without cofre.
// greeting is the answer to the CONNECT. It is empty if the user's own proxy gives one.
func dial(ctx context.Context, hostPort string) (_ net.Conn, greeting string, err error) {
	via, err := http.ProxyFromEnvironment(&http.Request{URL: &url.URL{Scheme: "https", Host: hostPort}})
	if err != nil {
		return nil, "", err
	}
	if via == nil {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", hostPort)
		return conn, established, err
	}
	conn, err := connectVia(ctx, via, hostPort)
	return conn, "", err
}

// connectVia repeats a CONNECT to the user's own proxy.
func connectVia(ctx context.Context, via *url.URL, hostPort string) (net.Conn, error) {
	dial := map[string]func(context.Context, string, string) (net.Conn, error){
		"http": new(net.Dialer).DialContext, "https": new(tls.Dialer).DialContext,
	}[via.Scheme]
	if dial == nil {
		return nil, fmt.Errorf("HTTPS_PROXY names a %s proxy, and cofre run goes through HTTP proxies only", via.Scheme)
	}
	conn, err := dial(ctx, "tcp", httpexec.HostPort(via))
	if err != nil {
		return nil, err
	}
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: hostPort}, Host: hostPort, Header: http.Header{}}
	if via.User != nil {
		password, _ := via.User.Password()
		request.SetBasicAuth(via.User.Username(), password)
		request.Header = http.Header{"Proxy-Authorization": request.Header["Authorization"]}
	}
	_ = request.Write(conn) // the tool sees a failure as a closed tunnel
	return conn, nil
}
