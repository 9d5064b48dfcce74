package jetjob

import (
	"context"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func setVariables(t *testing.T, settings string) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "JETJOB_") {
			t.Setenv(name, "")
			os.Unsetenv(name)
		}
	}
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	for setting := range strings.SplitSeq("APP=billing;NATS=nats://127.0.0.1:1;"+settings, ";") {
		if name, value, ok := strings.Cut(setting, "="); ok {
			t.Setenv("JETJOB_"+name, value)
		}
	}
}

// A context that is done already lets Run check everything, and return before it dials.
func refusal(executor *Executor) string {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	if err := executor.Run(ctx); err != nil {
		return err.Error()
	}
	return ""
}

func TestCodeComesBeforeVariablesAndThoseBeforeDefaults(t *testing.T) {
	setVariables(t, "NAME=unused;CONCURRENCY=4;GRACE=0s")
	got, err := Config{Name: "worker-1"}.complete()
	want := Config{
		App: "billing", Name: "worker-1", Concurrency: 4, LogLimit: 16 << 20, Logger: slog.Default(),
		DataDir: os.Getenv("XDG_STATE_HOME") + "/jetjob/executors/billing/worker-1", NATS: NATS{URL: "nats://127.0.0.1:1"},
	}
	if err != nil || got != want {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestLabelsInCodeReplaceThoseOfTheVariable(t *testing.T) {
	setVariables(t, "LABELS= zone = 华东 ,a=b,a=b,;RESERVED=On")
	for given, want := range map[string]map[string]string{"": {"zone": "华东", "a": "b"}, "gpu=a100": {"gpu": "a100"}} {
		config, _ := Config{Labels: given}.complete()
		if got, err := config.labels(); err != nil || !maps.Equal(got, want) || !config.Reserved {
			t.Errorf("%q: %v, %v, %v", given, got, config.Reserved, err)
		}
	}
}

func TestPathsDoNotFollowTheWorkingDirectory(t *testing.T) {
	setVariables(t, "DATA_DIR=data;NATS_TLS_CA=ca.pem")
	here := t.TempDir()
	t.Chdir(here)
	got, err := Config{}.complete()
	if err != nil || got.DataDir != here+"/data" || got.NATS.TLSCA != here+"/ca.pem" || got.NATS.Creds != "" {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestDurationsAndSizesAreSpeltAsOnTheCommandLine(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "500ms": 500 * time.Millisecond, "1h 30m": 90 * time.Minute, " 1.5 Seconds\r": 1500 * time.Millisecond, "2d": 48 * time.Hour,
	} {
		setVariables(t, "GRACE="+text)
		if got, err := (Config{}).complete(); err != nil || got.Grace != want {
			t.Errorf("%q: %v, %v", text, got.Grace, err)
		}
	}
	for text, want := range map[string]int{"1000": 1000, "64 kib": 64 << 10, "1GiB": 1 << 30} {
		setVariables(t, "LOG_LIMIT="+text)
		if got, err := (Config{}).complete(); err != nil || got.LogLimit != want {
			t.Errorf("%q: %v, %v", text, got.LogLimit, err)
		}
	}
}

func TestAWrongSettingIsNamedAndNoSecretIs(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, []byte("\uFEFFhunter2"), 0o600); err != nil {
		t.Fatal(err)
	}
	for settings, want := range map[string]string{
		"APP=a.b":                         `cannot be "a.b"`,
		"NAME= ":                          "must not be empty",
		"NAME=x\n":                        "control characters",
		"CONCURRENCY=0":                   "from 1 to 10000",
		"CONCURRENCY=many":                "JETJOB_CONCURRENCY",
		"GRACE=30":                        "such as 30s",
		"GRACE=10M":                       "such as 30s",
		"GRACE=99999999999d":              "100 years",
		"LOG_LIMIT=16M":                   "such as 16MiB",
		"LOG_LIMIT=1.5MiB":                "such as 16MiB",
		"LOG_LIMIT=99999999999999GiB":     "such as 16MiB",
		"LABELS=a=b,gpu":                  `NAME=VALUE, unlike "gpu"`,
		"LABELS=gpu=":                     `unlike "gpu="`,
		"LABELS=gpu=a,gpu=b":              "gpu has two values",
		"RESERVED=maybe":                  "JETJOB_RESERVED",
		"RESERVED=1":                      "needs at least one label",
		"DATA_DIR=" + file:                "cannot use the data directory",
		"NATS_TLS_CA=":                    "JETJOB_NATS_TLS_CA is empty",
		"NATS=http://127.0.0.1":           "not a NATS URL",
		"NATS=nats://a:hunter2/@host":     "not a NATS URL",
		"NATS=a:1,hunter2@host":           "different credentials",
		"NATS_PASSWORD=hunter2":           "both or neither",
		"NATS=hunter2@host;NATS_TOKEN=hi": "give only one",
		"NATS_CREDS=" + file:              "JETJOB_NATS_CREDS",
		"NATS_NKEY=" + file:               "JETJOB_NATS_NKEY",
		"NATS_DOMAIN=a.b":                 "JETJOB_NATS_DOMAIN",
		"NATS_TLS_CA=" + file:             "byte order mark",
		"NATS_TLS_KEY=" + file:            "both or neither",
	} {
		setVariables(t, settings)
		if got := refusal(New(Config{})); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%q: %q", settings, got)
		}
	}
}

func TestAWrongHandlerIsNamed(t *testing.T) {
	setVariables(t, "")
	for want, names := range map[string][]string{
		`"h" is registered twice`: {"h", "h"},
		"at most 255 bytes":       {strings.Repeat("x", 256)},
		"names together":          strings.Fields(strings.Repeat("handler ", 10_000)),
	} {
		executor := New(Config{})
		for _, name := range names {
			executor.Handle(name, func(context.Context, Attempt) (string, error) { return "", nil })
		}
		if got := refusal(executor); !strings.Contains(got, want) {
			t.Errorf("%s: %q", want, got)
		}
	}
}

func TestAnyNameGivesOneFolderOfItsOwn(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", "/state")
	seen := map[string]bool{}
	for _, name := range []string{"东区", "西区", "..", "/etc", "a/../b", strings.Repeat("账", 85)} {
		path, err := defaultDataDir("billing", name)
		if err != nil || filepath.Dir(path) != "/state/jetjob/executors/billing" || len(filepath.Base(path)) > 64 || seen[path] {
			t.Errorf("%q: %s, %v", name, path, err)
		}
		seen[path] = true
	}
}
