package link

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
)

// Settings say where NATS is and how to log in. No error quotes them, but for the names of files.
type Settings struct {
	URL      string
	User     string
	Password string
	Token    string
	Creds    string
	NKey     string
	TLSCA    string
	TLSCert  string
	TLSKey   string
	TLSFirst bool
	Domain   string
}

const (
	urlSetting   = "NATS.URL (JETJOB_NATS)"
	userSetting  = "NATS.User and NATS.Password (JETJOB_NATS_USER and JETJOB_NATS_PASSWORD)"
	tokenSetting = "NATS.Token (JETJOB_NATS_TOKEN)"
	credsSetting = "NATS.Creds (JETJOB_NATS_CREDS)"
	nkeySetting  = "NATS.NKey (JETJOB_NATS_NKEY)"
	firstSetting = "NATS.TLSFirst (JETJOB_NATS_TLS_FIRST)"
	caSetting    = "NATS.TLSCA (JETJOB_NATS_TLS_CA)"
	certSetting  = "NATS.TLSCert and NATS.TLSKey (JETJOB_NATS_TLS_CERT and JETJOB_NATS_TLS_KEY)"
)

type server struct {
	// address has no credentials, so that it can be shown.
	address string
	// tlsName is the name that the server's certificate must have.
	tlsName string
}

// parseURLs parts the servers from the login that their URLs may hold.
func parseURLs(list string) (servers []server, login *url.Userinfo, err error) {
	if strings.TrimSpace(list) == "" {
		return nil, nil, errors.New("no NATS server is named: set " + urlSetting + " to a URL such as nats://127.0.0.1:4222")
	}
	for index, text := range strings.Split(list, ",") {
		if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
			text = "nats://" + text
		}
		parsed, err := url.Parse(text)
		if err != nil || !isServerURL(parsed) {
			return nil, nil, fmt.Errorf("value %d of %s is not a NATS URL: write nats://HOST:PORT or tls://HOST:PORT", index+1, urlSetting)
		}
		if index > 0 && parsed.User.String() != login.String() {
			return nil, nil, errors.New("the URLs of " + urlSetting + " hold different credentials: give them all the same, with any comma written as %2C")
		}
		login = parsed.User
		address := parsed.Scheme + "://" + net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), "4222"))
		servers = append(servers, server{address, parsed.Hostname()})
	}
	return servers, login, nil
}

func isServerURL(u *url.URL) bool {
	port, err := strconv.ParseUint(cmp.Or(u.Port(), "4222"), 10, 16)
	endsAtPort := (u.Path == "" || u.Path == "/") && u.RawQuery == "" && u.Fragment == ""
	return (u.Scheme == "nats" || u.Scheme == "tls") && u.Hostname() != "" && err == nil && port > 0 && endsAtPort
}

// login also tells which setting the login comes from, if any.
func (s Settings) login(inURL *url.Userinfo) (options []nats.Option, setting string, err error) {
	var given []string
	add := func(setting string, option nats.Option) {
		given, options = append(given, setting), append(options, option)
	}
	if password, ok := inURL.Password(); ok {
		add("the credentials in "+urlSetting, nats.UserInfo(inURL.Username(), password))
	} else if token := inURL.Username(); token != "" {
		add("the token in "+urlSetting, nats.Token(token))
	}
	if (s.User == "") != (s.Password == "") {
		return nil, "", errors.New(userSetting + " need each other: give both or neither")
	}
	if s.User != "" {
		add(userSetting, nats.UserInfo(s.User, s.Password))
	}
	if s.Token != "" {
		add(tokenSetting, nats.Token(s.Token))
	}
	if s.Creds != "" {
		if err := s.readCreds(&nats.Options{}); err != nil {
			return nil, "", err
		}
		add(credsSetting, s.readCreds)
	}
	if s.NKey != "" {
		if err := s.readNKey(&nats.Options{}); err != nil {
			return nil, "", err
		}
		add(nkeySetting, s.readNKey)
	}
	if len(given) > 1 {
		return nil, "", fmt.Errorf("%s and %s are different ways to log in to NATS: give only one", given[0], given[1])
	}
	return options, cmp.Or(given...), nil
}

// readCreds is an option, and so is applied for each connection: renewed credentials need no restart.
func (s Settings) readCreds(options *nats.Options) error {
	contents, err := os.ReadFile(s.Creds)
	if err == nil {
		// The client would send any other file to the server, whole, as a JWT.
		_, err = nkeys.ParseDecoratedUserNKey(contents)
	}
	if err != nil {
		return fmt.Errorf("cannot use %q as %s: %w", s.Creds, credsSetting, err)
	}
	return nats.UserCredentialBytes(contents)(options)
}

// readNKey is an option like readCreds.
func (s Settings) readNKey(options *nats.Options) error {
	contents, err := os.ReadFile(s.NKey)
	var key nkeys.KeyPair
	if err == nil {
		key, err = nkeys.ParseDecoratedUserNKey(bytes.TrimSpace(contents))
	}
	if err != nil {
		return fmt.Errorf("cannot use %q as %s: %w", s.NKey, nkeySetting, err)
	}
	public, err := key.PublicKey()
	return cmp.Or(err, nats.Nkey(public, key.Sign)(options))
}

// tls gives options that read their files for each connection, so renewed certificates need no restart.
func (s Settings) tls() (options []nats.Option, err error) {
	add := func(setting string, option nats.Option, paths ...string) {
		options = append(options, option)
		if cause := option(&nats.Options{}); cause != nil {
			for _, path := range paths {
				if contents, _ := os.ReadFile(path); bytes.HasPrefix(contents, []byte("\uFEFF")) {
					cause = fmt.Errorf("%s starts with a byte order mark; save it without one", path)
				}
			}
			err = fmt.Errorf("cannot use %q as %s: %w", strings.Join(paths, ", "), setting, cause)
		}
	}
	if (s.TLSCert == "") != (s.TLSKey == "") {
		return nil, errors.New(certSetting + " need each other: give both or neither")
	}
	if s.TLSFirst {
		options = append(options, nats.TLSHandshakeFirst())
	}
	if s.TLSCA != "" {
		add(caSetting, nats.RootCAs(s.TLSCA), s.TLSCA)
	}
	if s.TLSCert != "" {
		add(certSetting, nats.ClientCert(s.TLSCert, s.TLSKey), s.TLSCert, s.TLSKey)
	}
	return options, err
}
