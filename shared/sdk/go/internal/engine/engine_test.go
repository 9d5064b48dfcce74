package engine

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jetjob/jetjob/shared/sdk/go/internal/disk"
	"github.com/jetjob/jetjob/shared/sdk/go/internal/handling"
	"github.com/jetjob/jetjob/shared/sdk/go/internal/wire"
)

func succeed(context.Context, *wire.Grant) (string, error) { return "", nil }

func untilStopped(ctx context.Context, _ *wire.Grant) (string, error) {
	<-ctx.Done()
	return "", ctx.Err()
}

func numbered(count int) (ids []string) {
	for number := range count {
		ids = append(ids, fmt.Sprint(number))
	}
	return ids
}

func TestOnlyAFreshGrantStartsAHandlerAndOnlyOnce(t *testing.T) {
	onRig(t, 4, untilStopped, func(r *rig) {
		r.offer("a", "b")
		first := r.last("start")
		r.pass(grantFreshFor + time.Millisecond)
		r.grant(first, wire.Grant{Attempt: "a"})
		r.expect("starts on a stale grant", r.starts.Load(), 0)
		repeat := r.last("start")
		r.grant(repeat, wire.Grant{Attempt: "a"})
		r.grant(repeat, wire.Grant{Attempt: "a"})
		r.expect("starts on a doubled grant", r.starts.Load(), 1)
	})
}

func TestAGrantCountsOnlyUnderItsOwnNonce(t *testing.T) {
	onRig(t, 4, succeed, func(r *rig) {
		r.offer("a", "b")
		first := r.last("start")
		r.engine.Directed([]byte(`{"cancel":[{"attempt":"a"}]}`))
		r.pass(repeatEvery)
		r.expect("outcomes", r.outcomes(), []string{"handed_back"})
		r.offer("a")
		r.expect("the new request", decode[wire.StartRequest](r, r.last("start")).Nonce, 2)
		r.grant(first, wire.Grant{Attempt: "a"})
		r.expect("starts", r.starts.Load(), 0)
	})
}

func TestAnUnansweredAskIsHandedBackAndHeldUntilThatIsStored(t *testing.T) {
	onRig(t, 1, succeed, func(r *rig) {
		r.offer("a")
		r.isAway.Store(true)
		r.pass(giveUpAfter + time.Second)
		saved := func() int {
			files, _ := filepath.Glob(r.engine.dir.Path + "/results/*/*/*.jsonl")
			return len(files)
		}
		beat := r.engine.heartbeat()
		r.expect("holding, free and files", []any{beat.Holding, beat.Free, saved()}, "[[a] 1 1]")
		r.isAway.Store(false)
		r.pass(time.Second)
		r.expect("outcomes, holding and files", []any{r.outcomes(), r.engine.heartbeat().Holding, saved()}, "[[handed_back] [] 0]")
	})
}

func TestAsksTravelInListsOfAThousand(t *testing.T) {
	onRig(t, 2500, succeed, func(r *rig) {
		r.offer(numbered(2600)...)
		r.pass(repeatEvery)
		sizes := map[uint64]int{}
		for _, message := range r.all("start") {
			request := decode[wire.StartRequest](r, message)
			sizes[request.Nonce] = len(request.Start)
		}
		r.expect("sizes by nonce", sizes, map[int]int{1: 1000, 2: 1000, 3: 500})
	})
}

func TestASlowOwnerIsAskedForLess(t *testing.T) {
	onRig(t, 1000, succeed, func(r *rig) {
		r.offer(numbered(400)...)
		request := r.last("start")
		r.pass(2 * slowAnswer)
		r.grant(request, wire.Grant{Attempt: "0"})
		r.pass(giveUpAfter)
		r.expect("free", r.engine.heartbeat().Free, 100)
	})
}

func TestALeaseLastsWhileHeartbeatsAreStored(t *testing.T) {
	onRig(t, 1, untilStopped, func(r *rig) {
		r.start(wire.Grant{Attempt: "a", LeaseMS: new(int64(1200))})
		r.pass(time.Minute)
		r.isAway.Store(true)
		r.pass(799 * time.Millisecond)
		r.expect("free before the reserve begins", r.engine.heartbeat().Free, 0)
		r.pass(time.Millisecond)
		r.expect("free in the reserve", r.engine.heartbeat().Free, 1)
		r.isAway.Store(false)
		r.pass(time.Second)
		r.expect("outcomes", r.outcomes(), []string{"disconnected"})
	})
}

func TestAHandlerThatOutlastsAShutdownStaysHeldAndKeepsTheLock(t *testing.T) {
	stubborn := func(context.Context, *wire.Grant) (string, error) {
		time.Sleep(time.Hour)
		return "", nil
	}
	onRig(t, 1, stubborn, func(r *rig) {
		r.start(wire.Grant{Attempt: "a"})
		r.stop()
		last := decode[wire.Heartbeat](r, r.last("heartbeat"))
		r.expect("the last heartbeat", []any{last.State, last.Holding}, "[stopped [a]]")
		_, err := disk.Lock(r.engine.dir.Path)
		r.expect("is locked", err != nil, true)
		r.pass(time.Hour)
		dir, err := disk.Lock(r.engine.dir.Path)
		r.must(err)
		dir.Unlock()
	})
}

func TestAttemptsTakeTurnsWhenNotAllProgressFits(t *testing.T) {
	report := func(ctx context.Context, grant *wire.Grant) (string, error) {
		handling.HostOf(ctx).Progress(40, strings.Repeat("x", 1000))
		return untilStopped(ctx, grant)
	}
	onRig(t, 200, report, func(r *rig) {
		for _, id := range numbered(200) {
			r.start(wire.Grant{Attempt: id})
		}
		seen := map[string]bool{}
		for range 100 {
			progress := r.engine.heartbeat().Progress
			r.expect("fits", len(progress) < 200, true)
			for _, pair := range progress {
				seen[string(pair)] = true
			}
		}
		r.expect("attempts seen", len(seen), 200)
	})
}

func TestAFloodOfLogIsStoredWholeOrSaysWhatWasDropped(t *testing.T) {
	const lines = 2200
	flood := func(ctx context.Context, _ *wire.Grant) (string, error) {
		time.Sleep(time.Second)
		for range lines {
			handling.HostOf(ctx).Log(ctx, wire.Stdout, strings.Repeat("x", 16_000))
		}
		return "", nil
	}
	for _, isAway := range []bool{false, true} {
		onRig(t, 1, flood, func(r *rig) {
			r.start(wire.Grant{Attempt: "a"})
			r.isAway.Store(isAway)
			r.pass(time.Second)
			r.expect("free, as the handler was not held up", r.engine.heartbeat().Free, 1)
			r.isAway.Store(false)
			r.pass(time.Minute)
			chunk := decode[[]wire.LogChunk](r, r.last("log"))[0]
			stored, last := chunk.Offset+len(chunk.Lines), string(chunk.Lines[len(chunk.Lines)-1])
			if isAway {
				r.expect("has the note", strings.Contains(last, fmt.Sprintf("[%d lines dropped", lines-stored+1)), true)
			} else {
				r.expect("lines", stored, lines)
			}
		})
	}
}

func TestHeartbeatsGiveTheGraceAtOnceAndAgainWhenItIsCut(t *testing.T) {
	onRig(t, 1, untilStopped, func(r *rig) {
		r.start(wire.Grant{Attempt: "a"})
		r.engine.Grace = time.Minute
		last := func() wire.Heartbeat { return decode[wire.Heartbeat](r, r.last("heartbeat")) }
		r.expect("before", last().GraceMS == nil, true)
		go r.stop()
		r.pass(300 * time.Millisecond)
		r.expect("at first", *last().GraceMS, 60_000)
		close(r.hurry)
		r.pass(time.Second)
		r.expect("at last", fmt.Sprint(last().State, *last().GraceMS), "stopped300")
	})
}
