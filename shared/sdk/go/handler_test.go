package jetjob_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	jetjob "github.com/jetjob/jetjob/shared/sdk/go"
	"github.com/jetjob/jetjob/shared/sdk/go/jetjobtest"
)

func run(ctx context.Context, do func(context.Context) error) jetjobtest.Result {
	handler := func(ctx context.Context, _ jetjob.Attempt) (string, error) { return "done", do(ctx) }
	return jetjobtest.Run(ctx, handler, jetjob.Attempt{})
}

func TestWhatAHandlerReturnsDecidesTheOutcome(t *testing.T) {
	busy := errors.New("busy")
	for _, c := range []struct {
		err              error
		outcome, message string
		after            time.Duration
	}{
		{nil, "succeeded", "done", 0},
		{busy, "failed", "busy", 0},
		{errors.New(""), "failed", "", 0},
		{fmt.Errorf("east: %w", jetjob.GiveUp(busy)), "gave_up", "east: busy", 0},
		{jetjob.Later(time.Minute, busy), "later", "busy", time.Minute},
		{jetjob.Later(-time.Minute, nil), "later", "no cause was given", 0},
	} {
		got := run(t.Context(), func(context.Context) error { return c.err })
		if got.Outcome != c.outcome || got.Message != c.message || got.After != c.after {
			t.Errorf("%v: %+v", c.err, got)
		}
	}
}

func TestABugFailsTheAttemptWithItsStackInTheLog(t *testing.T) {
	for message, bug := range map[string]func(context.Context) error{
		"panicked: 账单":            func(context.Context) error { panic("账单") },
		"runtime.Goexit":          func(context.Context) error { runtime.Goexit(); return nil },
		"nil pointer dereference": func(context.Context) error { return (*fs.PathError)(nil) },
	} {
		got := run(t.Context(), bug)
		if got.Outcome != "failed" || !strings.Contains(got.Message, message) || !strings.Contains(strings.Join(got.Log, "\n"), ".go:") {
			t.Errorf("%s: %+v", message, got)
		}
	}
}

func TestAfterAStopAFailureIsRecordedUnderTheCauseAndASuccessStands(t *testing.T) {
	for cause, outcome := range map[error]string{
		jetjob.ErrKilled: "cancelled", jetjob.ErrTimedOut: "timed_out",
		jetjob.ErrInterrupted: "interrupted", jetjob.ErrDisconnected: "disconnected",
	} {
		ctx, cancel := context.WithCancelCause(t.Context())
		cancel(cause)
		if got := run(ctx, context.Context.Err); got.Outcome != outcome || got.Message != cause.Error() {
			t.Errorf("%v: %+v", cause, got)
		}
		if got := run(ctx, func(context.Context) error { return nil }); got.Outcome != "succeeded" {
			t.Errorf("%v: %+v", cause, got)
		}
	}
}

func TestShardAndProgressComeThroughTheContext(t *testing.T) {
	handler := func(ctx context.Context, _ jetjob.Attempt) (string, error) {
		jetjob.Progress(ctx, 140, "east")
		return fmt.Sprint(jetjob.Shard(ctx)), nil
	}
	got := jetjobtest.RunShard(t.Context(), handler, jetjob.Attempt{}, 2, 5)
	if got.Message != "2 5" || got.Percent != 100 || got.ProgressMessage != "east" {
		t.Errorf("%+v", got)
	}
	if message, _ := handler(t.Context(), jetjob.Attempt{}); message != "0 1" {
		t.Errorf("outside an attempt: %s", message)
	}
}

func TestALineIsTheMessageAndItsAttributes(t *testing.T) {
	got := run(t.Context(), func(ctx context.Context) error {
		jetjob.Logger(ctx).Debug("对账\n\"完成\"")
		jetjob.Logger(ctx).With("level", 1).WithGroup("to").Error("sent", "name", "a b")
		return nil
	})
	if want := []string{"对账", `"完成"`, `sent level=1 to.name="a b"`}; !slices.Equal(got.Log, want) {
		t.Errorf("%q", got.Log)
	}
}

func TestLogHandlerCopiesOnlyWhatComesWithTheAttemptsContext(t *testing.T) {
	var own strings.Builder
	logger := slog.New(jetjob.LogHandler(slog.NewTextHandler(&own, nil))).With("region", "east")
	got := run(t.Context(), func(ctx context.Context) error {
		logger.InfoContext(ctx, "copied")
		logger.DebugContext(ctx, "hidden")
		logger.Info("unrelated")
		return nil
	})
	if !slices.Equal(got.Log, []string{"copied region=east"}) {
		t.Errorf("%q", got.Log)
	}
	if strings.Count(own.String(), "region=east\n") != 2 || strings.Contains(own.String(), "hidden") {
		t.Error(own.String())
	}
}

func TestOneFormOfTheDueTimeIsEnough(t *testing.T) {
	handler := func(_ context.Context, attempt jetjob.Attempt) (string, error) {
		return attempt.ScheduledAt.Format(time.DateTime) + ", " + attempt.ScheduledLocal.Format(time.DateTime), nil
	}
	local := time.Date(2026, 12, 1, 2, 0, 0, 0, time.FixedZone("", 8*3600))
	for want, attempt := range map[string]jetjob.Attempt{
		"2026-11-30 18:00:00, 2026-12-01 02:00:00": {ScheduledLocal: local},
		"2026-11-30 18:00:00, 2026-11-30 18:00:00": {ScheduledAt: local.UTC()},
	} {
		if got := jetjobtest.Run(t.Context(), handler, attempt); got.Message != want {
			t.Error(got.Message)
		}
	}
}

func TestCheckpointsAndTasksAreRecordedAlsoAfterAStop(t *testing.T) {
	ctx, stop := context.WithCancelCause(t.Context())
	remind := func(ctx context.Context, attempt jetjob.Attempt) (string, error) {
		tasks := jetjob.TasksOf(ctx)
		_, scheduled := tasks.Schedule(ctx, "close", jetjob.NewTask{Key: attempt.Task, After: time.Minute})
		_, cancelled := tasks.Cancel(ctx, "remind", attempt.Task)
		var pending string
		for task := range tasks.List(ctx, "close") {
			pending += task.Key
		}
		stop(jetjob.ErrInterrupted)
		return pending, errors.Join(scheduled, cancelled, jetjob.SaveCheckpoint(ctx, attempt.Checkpoint+"1"))
	}
	result := jetjobtest.Run(ctx, remind, jetjob.Attempt{Task: "order", Checkpoint: "0"})
	scheduled := jetjobtest.ScheduledTask{Job: "close", NewTask: jetjob.NewTask{Key: "order", After: time.Minute}}
	got := fmt.Sprint(result.Message, result.Checkpoints, result.CancelledTasks)
	if got != "order[01] [{remind order}]" || !slices.Equal(result.ScheduledTasks, []jetjobtest.ScheduledTask{scheduled}) {
		t.Errorf("%+v", result)
	}
}
