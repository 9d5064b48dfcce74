package jetjob

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/jetjob/jetjob/shared/sdk/go/internal/handling"
	"github.com/jetjob/jetjob/shared/sdk/go/internal/wire"
)

// Logger writes to the log of the attempt that ctx belongs to, at every level. A line is the message and then
// its attributes; warnings and errors count as stderr. Outside a handler, it is [slog.Default].
//
// A call waits while NATS is taking lines more slowly than they come, but not while NATS is away, and not
// once the handler has been asked to stop.
func Logger(ctx context.Context) *slog.Logger {
	if handling.HostOf(ctx) == nil {
		return slog.Default()
	}
	return slog.New(logHandler{attempt: ctx})
}

// LogHandler passes records on to next, and copies those that come with a handler's context, as from
// [slog.InfoContext], to that attempt's log. The levels that count are next's.
func LogHandler(next slog.Handler) slog.Handler {
	return logHandler{next: next}
}

// logHandler has either attempt or next.
type logHandler struct {
	attempt context.Context
	next    slog.Handler
	// steps repeat the calls of WithAttrs and WithGroup.
	steps []func(slog.Handler) slog.Handler
}

func (h logHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return h.next == nil || h.next.Enabled(ctx, level)
}

func (h logHandler) Handle(ctx context.Context, record slog.Record) error {
	if h.next == nil {
		ctx = h.attempt
	}
	if host := handling.HostOf(ctx); host != nil {
		source := wire.Stdout
		if record.Level >= slog.LevelWarn {
			source = wire.Stderr
		}
		host.Log(ctx, source, record.Message+h.attributes(ctx, record))
	}
	if h.next == nil {
		return nil
	}
	return h.next.Handle(ctx, record)
}

// attributes are as [slog.TextHandler] writes them, each after a space.
func (h logHandler) attributes(ctx context.Context, record slog.Record) string {
	if len(h.steps)+record.NumAttrs() == 0 {
		return ""
	}
	var line strings.Builder
	var handler slog.Handler = slog.NewTextHandler(&line, nil)
	for _, step := range h.steps {
		handler = step(handler)
	}
	record.Time, record.Level, record.Message = time.Time{}, slog.LevelInfo, ""
	// Writing to a strings.Builder cannot fail.
	_ = handler.Handle(ctx, record)
	return strings.TrimPrefix(line.String(), `level=INFO msg=""`)
}

func (h logHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return h.with(func(handler slog.Handler) slog.Handler { return handler.WithAttrs(slices.Clone(attrs)) })
}

func (h logHandler) WithGroup(name string) slog.Handler {
	return h.with(func(handler slog.Handler) slog.Handler { return handler.WithGroup(name) })
}

func (h logHandler) with(step func(slog.Handler) slog.Handler) slog.Handler {
	h.steps = append(slices.Clip(h.steps), step)
	if h.next != nil {
		h.next = step(h.next)
	}
	return h
}
