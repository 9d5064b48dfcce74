// Package wire has the messages between admins and executors.
package wire

import (
	"encoding/json"
	"regexp"
	"strings"
	"time"
)

// Format is the newest format of a cluster that this SDK knows.
const Format = 1

// A list is closed once it has this many items or bytes.
const (
	ListItems = 1000
	ListBytes = 96 << 10
)

// OutputBytes is the most that a step's output may have, as JSON.
const OutputBytes = 64 << 10

// The outcomes of an attempt.
const (
	Succeeded    = "succeeded"
	Failed       = "failed"
	GaveUp       = "gave_up"
	Later        = "later"
	Cancelled    = "cancelled"
	TimedOut     = "timed_out"
	Interrupted  = "interrupted"
	Disconnected = "disconnected"
	HandedBack   = "handed_back"
)

// The sources of a log line.
const (
	Stdout   = ""
	Stderr   = "stderr"
	Executor = "executor"
)

type Cluster struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
}

type Directive struct {
	Trigger *Trigger `json:"trigger"`
	Cancel  []Cancel `json:"cancel"`
	Drain   *bool    `json:"drain"`
}

type Trigger struct {
	Start    string  `json:"start"`
	Callback string  `json:"callback"`
	Offers   []Offer `json:"offers"`
}

type Offer struct {
	Attempt string `json:"attempt"`
	Handler string `json:"handler"`
	Rank    int64  `json:"rank,omitempty"`
}

type Cancel struct {
	Attempt  string `json:"attempt"`
	TimedOut bool   `json:"timed_out"`
}

type StartRequest struct {
	Executor string   `json:"executor"`
	Name     string   `json:"name"`
	Nonce    uint64   `json:"nonce"`
	Free     int      `json:"free"`
	Start    []string `json:"start"`
	HandBack []string `json:"hand_back,omitempty"`
}

type StartReply struct {
	Granted []Grant  `json:"granted"`
	Refused []string `json:"refused"`
	Inputs  []string `json:"inputs"`
}

type Grant struct {
	Attempt        string    `json:"attempt"`
	Number         int       `json:"number"`
	RunID          string    `json:"run_id"`
	Job            string    `json:"job"`
	Handler        string    `json:"handler"`
	Params         string    `json:"params"`
	ScheduledAt    time.Time `json:"scheduled_at"`
	ScheduledLocal time.Time `json:"scheduled_local"`
	TZ             string    `json:"tz"`
	ShardIndex     int       `json:"shard_index"`
	ShardTotal     int       `json:"shard_total"`
	IdempotencyKey string    `json:"idempotency_key"`
	FencingToken   int64     `json:"fencing_token"`
	TimeoutMS      *int64    `json:"timeout_ms"`
	LeaseMS        *int64    `json:"lease_ms"`
	Script         *Script   `json:"script"`
	Parent         *Parent   `json:"parent"`
	Step           *Step     `json:"step"`
	Task           string    `json:"task"`
	Checkpoint     string    `json:"checkpoint"`
	Traceparent    string    `json:"traceparent"`
}

type Step struct {
	Name string `json:"name"`
	// InputsAt is a position in the reply's Inputs, and Inputs is the text there, once the grant is accepted.
	InputsAt  int    `json:"inputs"`
	Inputs    string `json:"-"`
	Item      string `json:"item"`
	ItemIndex *int   `json:"item_index"`
}

type Script struct {
	Language string `json:"language"`
	Source   string `json:"source"`
}

type Parent struct {
	Job         string    `json:"job"`
	RunID       string    `json:"run_id"`
	ScheduledAt time.Time `json:"scheduled_at"`
	Result      string    `json:"result"`
	Depth       int       `json:"depth"`
}

// Callback holds each [Report] as JSON already, so that a list's size is known as it grows.
type Callback struct {
	Executor string            `json:"executor"`
	Results  []json.RawMessage `json:"results"`
}

type Report struct {
	Attempt      string `json:"attempt"`
	Nonce        uint64 `json:"nonce"`
	Outcome      string `json:"outcome"`
	Message      string `json:"message,omitempty"`
	AfterMS      *int64 `json:"after_ms,omitempty"`
	ShardIgnored bool   `json:"shard_ignored,omitempty"`
	Output       string `json:"output,omitempty"`
	OutputBytes  int    `json:"output_bytes,omitempty"`
}

type Heartbeat struct {
	Format   int      `json:"format"`
	Name     string   `json:"name"`
	State    string   `json:"state"`
	Handlers []string `json:"handlers"`
	Steps    bool     `json:"steps"`
	Slots    int      `json:"slots"`
	Free     int      `json:"free"`
	Nonce    uint64   `json:"nonce"`
	Holding  []string `json:"holding"`
	// Pairs of an attempt's ID and its [Progress].
	Progress []json.RawMessage `json:"progress,omitempty"`
	Replaces []string          `json:"replaces,omitempty"`
	GraceMS  *int64            `json:"grace_ms,omitempty"`
	Labels   map[string]string `json:"labels,omitempty"`
	Reserved bool              `json:"reserved,omitempty"`
	Jobs     json.RawMessage   `json:"jobs,omitempty"`
	SDK      string            `json:"sdk"`
}

type Progress struct {
	Percent int    `json:"percent"`
	Message string `json:"message,omitempty"`
}

// LogChunk holds each [LogLine] as JSON already.
type LogChunk struct {
	RunID   string            `json:"run_id"`
	Step    string            `json:"step,omitempty"`
	Item    *int              `json:"item,omitempty"`
	Shard   int               `json:"shard"`
	Attempt int               `json:"attempt"`
	Offset  int               `json:"offset"`
	Lines   []json.RawMessage `json:"lines"`
}

type LogLine struct {
	At     string `json:"at"`
	Source string `json:"source,omitempty"`
	Text   string `json:"text"`
}

// Encode is for messages of text and whole numbers, which always have a form in JSON.
func Encode(message any) json.RawMessage {
	encoded, err := json.Marshal(message)
	if err != nil {
		panic(err)
	}
	return encoded
}

var name = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// IsName says whether text can be the name of an app, a job or an instance, and so part of a subject.
func IsName(text string) bool {
	return len(text) <= 64 && name.MatchString(text)
}

// IsUnder says whether text is prefix followed by one name.
func IsUnder(text, prefix string) bool {
	rest, found := strings.CutPrefix(text, prefix)
	return found && IsName(rest)
}
