package link

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// dialer makes connections, to each server in turn.
type dialer struct {
	named []server
	// discovered are the other servers of the NATS cluster.
	discovered []server
	turn       int
	options    []nats.Option
	login      string
	domain     string
	isTLSFirst bool
}

type connection struct {
	*nats.Conn
	server server
	domain string
	closed chan struct{}
	// inbox is this connection's alone, so no reply to a request on another reaches it.
	inbox string
}

func newDialer(settings Settings, options ...nats.Option) (*dialer, error) {
	servers, inURL, err := parseURLs(settings.URL)
	if err != nil {
		return nil, err
	}
	loginOptions, login, err := settings.login(inURL)
	if err != nil {
		return nil, err
	}
	tlsOptions, err := settings.tls()
	if err != nil {
		return nil, err
	}
	if strings.Contains(addresses(servers), "tls://") {
		options = append(options, nats.Secure())
	}
	options = append(options,
		// The client's own reconnecting would send to a server before its cluster is known.
		nats.NoReconnect(),
		nats.Timeout(3*time.Second),
		nats.PingInterval(2*time.Second),
		nats.FlusherTimeout(5*time.Second),
		nats.ReconnectOnFlusherError(),
	)
	options = slices.Concat(options, loginOptions, tlsOptions)
	return &dialer{
		named: servers, turn: rand.IntN(len(servers)), options: options, login: login,
		domain: settings.Domain, isTLSFirst: settings.TLSFirst,
	}, nil
}

func addresses(servers []server) string {
	var list []string
	for _, server := range servers {
		list = append(list, server.address)
	}
	return strings.Join(list, ",")
}

// dial tries each server once. If one of them says no, as opposed to nothing, the error is a refusal.
func (d *dialer) dial(ctx context.Context) (conn *connection, err error) {
	servers := slices.Concat(d.named, d.discovered)
	var refused error
	for range servers {
		d.turn++
		server := servers[d.turn%len(servers)]
		if conn, err = d.connect(ctx, server); err == nil || ctx.Err() != nil {
			return conn, err
		}
		if reason := d.explain(err); reason != "" {
			refused = refusal("NATS at " + server.address + " " + reason)
		}
	}
	if refused != nil {
		return nil, refused
	}
	// Such a server waits in silence, and then hangs up.
	if !d.isTLSFirst && (errors.Is(err, io.EOF) || errors.Is(err, os.ErrDeadlineExceeded)) {
		err = fmt.Errorf("%w; if it has handshake_first, set %s", err, firstSetting)
	}
	return nil, err
}

func (d *dialer) connect(ctx context.Context, server server) (*connection, error) {
	conn := &connection{server: server, domain: d.domain, closed: make(chan struct{})}
	options := append(slices.Clone(d.options),
		nats.ClosedHandler(func(*nats.Conn) { close(conn.closed) }),
		func(options *nats.Options) error {
			if parsed, _ := url.Parse(server.address); parsed.Hostname() != server.tlsName {
				options.TLSConfig = &tls.Config{ServerName: server.tlsName}
			}
			return nil
		},
	)
	// The client takes no context.
	done := make(chan error)
	go func() {
		var err error
		conn.Conn, err = nats.Connect(server.address, options...)
		select {
		case done <- err:
		case <-ctx.Done():
			conn.Close()
		}
	}()
	select {
	case err := <-done:
		if err != nil {
			return nil, err
		}
		return conn, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// learn notes the servers that conn has heard of. Under TLS, one that is known only by its IP address
// is held to the name of conn's, as the client itself would do.
func (d *dialer) learn(conn *connection, overTLS bool) {
	d.discovered = nil
	for _, address := range conn.Servers() {
		found, _, err := parseURLs(address)
		if err != nil || slices.ContainsFunc(d.named, func(s server) bool { return s.address == found[0].address }) {
			continue
		}
		if overTLS && net.ParseIP(found[0].tlsName) != nil && net.ParseIP(conn.server.tlsName) == nil {
			found[0].tlsName = conn.server.tlsName
		}
		d.discovered = append(d.discovered, found[0])
	}
}

// refusal is an error that trying again would not mend.
type refusal string

func (r refusal) Error() string { return string(r) }

// explain is empty for a server that merely could not be reached.
func (d *dialer) explain(err error) string {
	is := func(targets ...error) bool {
		return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, isPlain := errors.AsType[tls.RecordHeaderError](err)
	alert, _ := errors.AsType[*net.OpError](err)
	switch {
	case is(nats.ErrAuthorization) && d.login == "":
		return fmt.Sprintf("asks for credentials: set %s, %s, %s or %s", userSetting, tokenSetting, credsSetting, nkeySetting)
	case is(nats.ErrAuthorization, nats.ErrAuthExpired, nats.ErrAuthRevoked, nats.ErrAccountAuthExpired):
		return "refused the credentials: check " + d.login
	case is(nats.ErrSecureConnWanted):
		return "has no TLS, which the settings insist on"
	case isPlain:
		return "does not begin with TLS: set " + firstSetting + " only for a server with handshake_first"
	case untrusted:
		return fmt.Sprintf("failed the TLS check (%v): set %s to the authority that signed its certificate", err, caSetting)
	case alert != nil && alert.Op == "remote error":
		return fmt.Sprintf("refused the TLS handshake (%v): set %s to a certificate that it trusts", err, certSetting)
	}
	return ""
}

// route says where to send for subject. A leaf node passes on JetStream's own subjects only under their domain's name.
func (c *connection) route(subject string) string {
	if rest, ok := strings.CutPrefix(subject, "$JS.API."); ok && c.domain != "" {
		return "$JS." + c.domain + ".API." + rest
	}
	return subject
}

// check refuses a server that no admin could work with.
func (c *connection) check() error {
	version := c.ConnectedServerVersion()
	hasJetStream, _ := c.ConnectedServerJetStream()
	var major, minor, patch int
	_, err := fmt.Sscanf(version, "%d.%d.%d", &major, &minor, &patch)
	switch {
	case !c.IsConnected():
		return nil
	case err != nil || slices.Compare([]int{major, minor, patch}, []int{2, 10, 23}) < 0:
		return fmt.Errorf("NATS at %s is version %q, which can lose or double writes: upgrade to 2.10.23 or later", c.server.address, version)
	case !hasJetStream && c.domain == "":
		return fmt.Errorf("NATS at %s has no JetStream: start nats-server with -js, or if it is a leaf node, set NATS.Domain (JETJOB_NATS_DOMAIN) to the hub's JetStream domain", c.server.address)
	}
	return nil
}
