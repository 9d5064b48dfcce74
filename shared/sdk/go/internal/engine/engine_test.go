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
	onBench(t, 4, untilStopped, func(b *bench) {
		b.offer("a", "b")
		first := b.last("start")
		b.pass(grantFreshFor + time.Millisecond)
		b.grant(first, wire.Grant{Attempt: "a"})
		b.expect("starts on a stale grant", b.starts.Load(), 0)
		repeat := b.last("start")
		b.grant(repeat, wire.Grant{Attempt: "a"})
		b.grant(repeat, wire.Grant{Attempt: "a"})
		b.expect("starts on a doubled grant", b.starts.Load(), 1)
	})
}

func TestAGrantCountsOnlyUnderItsOwnNonce(t *testing.T) {
	onBench(t, 4, succeed, func(b *bench) {
		b.offer("a", "b")
		first := b.last("start")
		b.engine.Directed([]byte(`{"cancel":[{"attempt":"a"}]}`))
		b.pass(repeatEvery)
		b.expect("outcomes", b.outcomes(), []string{"handed_back"})
		b.offer("a")
		b.expect("the new request", decode[wire.StartRequest](b, b.last("start")).Nonce, 2)
		b.grant(first, wire.Grant{Attempt: "a"})
		b.expect("starts", b.starts.Load(), 0)
	})
}

func TestAnUnansweredAskIsHandedBackAndHeldUntilThatIsStored(t *testing.T) {
	onBench(t, 1, succeed, func(b *bench) {
		b.offer("a")
		b.isAway.Store(true)
		b.pass(giveUpAfter + time.Second)
		saved := func() int {
			files, _ := filepath.Glob(b.engine.dir.Path + "/results/*/*/*.jsonl")
			return len(files)
		}
		beat := b.engine.heartbeat()
		b.expect("holding, free and files", []any{beat.Holding, beat.Free, saved()}, "[[a] 1 1]")
		b.isAway.Store(false)
		b.pass(time.Second)
		b.expect("outcomes, holding and files", []any{b.outcomes(), b.engine.heartbeat().Holding, saved()}, "[[handed_back] [] 0]")
	})
}

func TestAsksTravelInListsOfAThousand(t *testing.T) {
	onBench(t, 2500, succeed, func(b *bench) {
		b.offer(numbered(2600)...)
		b.pass(repeatEvery)
		sizes := map[uint64]int{}
		for _, message := range b.all("start") {
			request := decode[wire.StartRequest](b, message)
			sizes[request.Nonce] = len(request.Start)
		}
		b.expect("sizes by nonce", sizes, map[int]int{1: 1000, 2: 1000, 3: 500})
	})
}

func TestASlowOwnerIsAskedForLess(t *testing.T) {
	onBench(t, 1000, succeed, func(b *bench) {
		b.offer(numbered(400)...)
		request := b.last("start")
		b.pass(2 * slowAnswer)
		b.grant(request, wire.Grant{Attempt: "0"})
		b.pass(giveUpAfter)
		b.expect("free", b.engine.heartbeat().Free, 100)
	})
}

func TestALeaseLastsWhileHeartbeatsAreStored(t *testing.T) {
	onBench(t, 1, untilStopped, func(b *bench) {
		b.start(wire.Grant{Attempt: "a", LeaseMS: new(int64(1200))})
		b.pass(time.Minute)
		b.isAway.Store(true)
		b.pass(799 * time.Millisecond)
		b.expect("free before the reserve begins", b.engine.heartbeat().Free, 0)
		b.pass(time.Millisecond)
		b.expect("free in the reserve", b.engine.heartbeat().Free, 1)
		b.isAway.Store(false)
		b.pass(time.Second)
		b.expect("outcomes", b.outcomes(), []string{"disconnected"})
	})
}

func TestAHandlerThatOutlastsAShutdownStaysHeldAndKeepsTheLock(t *testing.T) {
	stubborn := func(context.Context, *wire.Grant) (string, error) {
		time.Sleep(time.Hour)
		return "", nil
	}
	onBench(t, 1, stubborn, func(b *bench) {
		b.start(wire.Grant{Attempt: "a"})
		b.stop()
		last := decode[wire.Heartbeat](b, b.last("heartbeat"))
		b.expect("the last heartbeat", []any{last.State, last.Holding}, "[stopped [a]]")
		_, err := disk.Lock(b.engine.dir.Path)
		b.expect("is locked", err != nil, true)
		b.pass(time.Hour)
		dir, err := disk.Lock(b.engine.dir.Path)
		b.must(err)
		dir.Unlock()
	})
}

func TestAttemptsTakeTurnsWhenNotAllProgressFits(t *testing.T) {
	report := func(ctx context.Context, grant *wire.Grant) (string, error) {
		handling.HostOf(ctx).Progress(40, strings.Repeat("x", 1000))
		return untilStopped(ctx, grant)
	}
	onBench(t, 200, report, func(b *bench) {
		for _, id := range numbered(200) {
			b.start(wire.Grant{Attempt: id})
		}
		seen := map[string]bool{}
		for range 100 {
			progress := b.engine.heartbeat().Progress
			b.expect("fits", len(progress) < 200, true)
			for _, pair := range progress {
				seen[string(pair)] = true
			}
		}
		b.expect("attempts seen", len(seen), 200)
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
		onBench(t, 1, flood, func(b *bench) {
			b.start(wire.Grant{Attempt: "a"})
			b.isAway.Store(isAway)
			b.pass(time.Second)
			b.expect("free, as the handler was not held up", b.engine.heartbeat().Free, 1)
			b.isAway.Store(false)
			b.pass(time.Minute)
			chunk := decode[[]wire.LogChunk](b, b.last("log"))[0]
			stored, last := chunk.Offset+len(chunk.Lines), string(chunk.Lines[len(chunk.Lines)-1])
			if isAway {
				b.expect("has the note", strings.Contains(last, fmt.Sprintf("[%d lines dropped", lines-stored+1)), true)
			} else {
				b.expect("lines", stored, lines)
			}
		})
	}
}
