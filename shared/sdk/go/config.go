package jetjob

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/jetjob/jetjob/shared/sdk/go/internal/units"
	"github.com/jetjob/jetjob/shared/sdk/go/internal/wire"
)

const (
	labelBytes = 255
	mostSlots  = 10_000
	mostLabels = 20
	wordChars  = 64
)

// Config has an executor's settings. A field that is left zero comes from its environment variable, or else
// has its default.
type Config struct {
	// App is the app whose jobs it runs (JETJOB_APP). It has no default.
	App string
	// Name is a label for people (JETJOB_NAME). The default is the host's name.
	Name string
	// DataDir holds results while NATS is away (JETJOB_DATA_DIR). One executor uses it at a time. The default
	// is jetjob/executors/APP/NAME in the user's state directory.
	DataDir string
	// Concurrency is how many handlers run at once, up to 10,000 (JETJOB_CONCURRENCY). The default is 64.
	Concurrency int
	// Grace is how long handlers may go on at shutdown before they are interrupted (JETJOB_GRACE). The default
	// is 30 s, and a negative value gives them no time.
	Grace time.Duration
	// LogLimit is the size in bytes at which an attempt's log is cut (JETJOB_LOG_LIMIT). The default is 16 MiB.
	LogLimit int
	// Labels are up to 20 labels that work can ask for, as in "region=east,gpu=a100" (JETJOB_LABELS).
	Labels string
	// Reserved says that it takes only work that names all of its labels (JETJOB_RESERVED).
	Reserved bool
	// NATS says where NATS is and how to log in.
	NATS NATS
	// Logger gets what the executor itself has to say. The default is [slog.Default].
	Logger *slog.Logger
}

// NATS has the settings of the connection. Give at most one way to log in.
type NATS struct {
	// URL is nats://HOST:PORT, or several with commas between (JETJOB_NATS). tls:// insists on TLS. It has no default.
	URL string
	// User is the user to log in as (JETJOB_NATS_USER).
	User string
	// Password is that user's password (JETJOB_NATS_PASSWORD).
	Password string
	// Token is a token to log in with (JETJOB_NATS_TOKEN).
	Token string
	// Creds is a file with a user JWT and an NKey seed to log in with (JETJOB_NATS_CREDS).
	Creds string
	// NKey is a file with a user's NKey seed to log in with (JETJOB_NATS_NKEY).
	NKey string
	// TLSCA is a PEM file of certificates to trust in place of the system's (JETJOB_NATS_TLS_CA). It insists on TLS.
	TLSCA string
	// TLSCert is a PEM file with a client certificate (JETJOB_NATS_TLS_CERT). It insists on TLS.
	TLSCert string
	// TLSKey is a PEM file with that certificate's private key (JETJOB_NATS_TLS_KEY).
	TLSKey string
	// TLSFirst begins with the TLS handshake, for a server that has handshake_first (JETJOB_NATS_TLS_FIRST).
	TLSFirst bool
	// Domain is the JetStream domain of jetjob's streams, when URL is a leaf node outside it (JETJOB_NATS_DOMAIN).
	Domain string
}

// completeConnection fills in what a client needs too. The link checks the settings of NATS.
func (c Config) completeConnection() (Config, error) {
	err := cmp.Or(
		fill(&c.App, "JETJOB_APP", asIs, ""),
		fill(&c.NATS.URL, "JETJOB_NATS", asIs, ""),
		fill(&c.NATS.User, "JETJOB_NATS_USER", asIs, ""),
		fill(&c.NATS.Password, "JETJOB_NATS_PASSWORD", asIs, ""),
		fill(&c.NATS.Token, "JETJOB_NATS_TOKEN", asIs, ""),
		fill(&c.NATS.Creds, "JETJOB_NATS_CREDS", asIs, ""),
		fill(&c.NATS.NKey, "JETJOB_NATS_NKEY", asIs, ""),
		fill(&c.NATS.TLSCA, "JETJOB_NATS_TLS_CA", asIs, ""),
		fill(&c.NATS.TLSCert, "JETJOB_NATS_TLS_CERT", asIs, ""),
		fill(&c.NATS.TLSKey, "JETJOB_NATS_TLS_KEY", asIs, ""),
		fill(&c.NATS.TLSFirst, "JETJOB_NATS_TLS_FIRST", units.Switch, false),
		fill(&c.NATS.Domain, "JETJOB_NATS_DOMAIN", asIs, ""),
	)
	switch {
	case err != nil:
	case c.App == "":
		err = errors.New("no app is named: set App (JETJOB_APP)")
	case !wire.IsName(c.App):
		err = fmt.Errorf("the app (JETJOB_APP) has up to 64 ASCII letters, digits, - and _, and cannot be %q", c.App)
	case c.NATS.Domain != "" && !wire.IsName(c.NATS.Domain):
		err = fmt.Errorf("NATS.Domain (JETJOB_NATS_DOMAIN) has ASCII letters, digits, - and _, and cannot be %q", c.NATS.Domain)
	}
	anchor(&c.NATS.Creds, &c.NATS.NKey, &c.NATS.TLSCA, &c.NATS.TLSCert, &c.NATS.TLSKey)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	return c, err
}

// complete also fills in and checks an executor's own settings.
func (c Config) complete() (Config, error) {
	c, err := c.completeConnection()
	host, _ := os.Hostname()
	c.Labels = cmp.Or(c.Labels, os.Getenv("JETJOB_LABELS"))
	err = cmp.Or(
		err,
		fill(&c.Name, "JETJOB_NAME", asIs, host),
		fill(&c.DataDir, "JETJOB_DATA_DIR", asIs, ""),
		fill(&c.Concurrency, "JETJOB_CONCURRENCY", units.Count, 64),
		fill(&c.Grace, "JETJOB_GRACE", units.Duration, 30*time.Second),
		fill(&c.LogLimit, "JETJOB_LOG_LIMIT", units.Size, 16<<20),
		fill(&c.Reserved, "JETJOB_RESERVED", units.Switch, false),
	)
	switch err = cmp.Or(err, checkLabel("the name (JETJOB_NAME)", c.Name)); {
	case err != nil:
	case c.Concurrency < 1 || c.Concurrency > mostSlots:
		err = fmt.Errorf("the concurrency (JETJOB_CONCURRENCY) must be from 1 to %d, and is %d", mostSlots, c.Concurrency)
	case c.LogLimit < 0:
		err = fmt.Errorf("the log limit must not be negative, and is %d", c.LogLimit)
	case c.DataDir == "":
		c.DataDir, err = defaultDataDir(c.App, c.Name)
	}
	anchor(&c.DataDir)
	return c, err
}

func asIs(text string) (string, error) { return text, nil }

// anchor is for paths that are opened again later, when the program may have changed its working directory.
func anchor(paths ...*string) {
	for _, path := range paths {
		if absolute, err := filepath.Abs(*path); *path != "" && err == nil {
			*path = absolute
		}
	}
}

func (c Config) labels() (map[string]string, error) {
	const where = "in the labels (JETJOB_LABELS)"
	labels := map[string]string{}
	for label := range strings.SplitSeq(c.Labels, ",") {
		name, value, hasSign := strings.Cut(label, "=")
		switch name, value = strings.TrimSpace(name), strings.TrimSpace(value); {
		case !hasSign && name == "":
		case !hasSign:
			return nil, fmt.Errorf("%s, a label is written as NAME=VALUE, unlike %q", where, label)
		case !isWord(name) || !isWord(value):
			return nil, fmt.Errorf("%s, a name and a value each have 1 to %d letters, digits or - _ . : /, unlike %q", where, wordChars, label)
		case cmp.Or(labels[name], value) != value:
			return nil, fmt.Errorf("%s, the label %s has two values", where, name)
		default:
			labels[name] = value
		}
	}
	if len(labels) > mostLabels {
		return nil, fmt.Errorf("%s, there can be at most %d labels", where, mostLabels)
	} else if c.Reserved && len(labels) == 0 {
		return nil, errors.New("a reserved executor (JETJOB_RESERVED) needs at least one label (JETJOB_LABELS)")
	}
	return labels, nil
}

func isWord(text string) bool {
	isOdd := func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Other_Alphabetic) && !strings.ContainsRune("-_.:/", r)
	}
	return text != "" && utf8.RuneCountInString(text) <= wordChars && !strings.ContainsFunc(text, isOdd)
}

func fill[T comparable](field *T, variable string, parse func(string) (T, error), otherwise T) (err error) {
	var zero T
	switch text, isSet := os.LookupEnv(variable); {
	case *field != zero:
	case !isSet:
		*field = otherwise
	case text == "":
		// An unset shell variable must not turn off TLS or a login unnoticed.
		return fmt.Errorf("%s is empty: give it a value or leave it out", variable)
	default:
		if *field, err = parse(text); err != nil {
			return fmt.Errorf("%s cannot be %q: %w", variable, text, err)
		}
	}
	return nil
}

func checkLabel(what, label string) error {
	switch {
	case strings.TrimSpace(label) == "":
		return fmt.Errorf("%s must not be empty", what)
	case len(label) > labelBytes:
		return fmt.Errorf("%s has at most %d bytes, and this one has %d", what, labelBytes, len(label))
	case !utf8.ValidString(label) || strings.ContainsFunc(label, unicode.IsControl):
		return fmt.Errorf("%s is UTF-8 with no control characters, and cannot be %q", what, label)
	}
	return nil
}

func defaultDataDir(app, name string) (string, error) {
	state := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(state) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", errors.New("this user has no home directory: set DataDir (JETJOB_DATA_DIR)")
		}
		state = filepath.Join(home, ".local", "state")
	}
	// A name is any text, and must give one folder of its own.
	if !wire.IsName(name) {
		name = fmt.Sprintf("%.16x", sha256.Sum256([]byte(name)))
	}
	return filepath.Join(state, "jetjob", "executors", app, name), nil
}
