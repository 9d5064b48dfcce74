package engine

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/jetjob/jetjob/shared/sdk/go/internal/handling"
	"github.com/jetjob/jetjob/shared/sdk/go/internal/wire"
)

func TestAStepOfAnotherAppsJobGetsItsInputsAndLogsUnderTheExecutorsApp(t *testing.T) {
	logInputs := func(ctx context.Context, grant *wire.Grant) (string, error) {
		handling.HostOf(ctx).Log(ctx, wire.Stdout, grant.Step.Inputs)
		return "", nil
	}
	onRig(t, 4, logInputs, func(r *rig) {
		r.start(wire.Grant{Attempt: "a", Job: "finance/close", Step: &wire.Step{Name: "send", InputsAt: 1, ItemIndex: new(0)}})
		r.expect("subject", r.last("log").subject, "jetjob.log.billing.close")
		r.expect("chunks", decode[[]struct {
			Step  string
			Item  any
			Lines []struct{ Text string }
		}](r, r.last("log")), `[{send 0 [{{"extract":3}}]}]`)
		r.expect("steps", decode[wire.Heartbeat](r, r.last("heartbeat")).Steps, true)

		r.start(wire.Grant{Attempt: "plain", Job: "finance/close"})
		r.start(wire.Grant{Attempt: "no inputs", Step: &wire.Step{InputsAt: 2}})
		r.expect("outcomes", r.outcomes(), []string{"succeeded", "handed_back", "handed_back"})
	})
}

func outputParams(ctx context.Context, grant *wire.Grant) (string, error) {
	return "", handling.HostOf(ctx).Output().Set(grant.Params)
}

func TestAnOutputOverTheLimitIsReportedByItsSize(t *testing.T) {
	onRig(t, 4, outputParams, func(r *rig) {
		for params, sizes := range map[string][]int{strings.Repeat("<", 65_534): {65_536, 0}, strings.Repeat("账", 22_000): {0, 66_002}} {
			r.start(wire.Grant{Attempt: params[:3], Params: params, Step: &wire.Step{}})
			report := decode[struct{ Results []wire.Report }](r, r.last("callback")).Results[0]
			r.expect("the output's size, and output_bytes", []int{len(report.Output), report.OutputBytes}, sizes)
		}
	})
}

func TestUnsentOutputsAreBoundedAndTheirListsFitAMessage(t *testing.T) {
	// Each of these takes six bytes in a report.
	output := strings.Repeat("<", 65_534)
	const count = unsentBytes/(6*65_534) + 1
	onRig(t, count, func(ctx context.Context, _ *wire.Grant) (string, error) {
		time.Sleep(time.Second)
		return "", handling.HostOf(ctx).Output().Set(output)
	}, func(r *rig) {
		free := func() (free int) {
			r.engine.locked(func() { free = r.engine.free() })
			return free
		}
		for _, id := range numbered(count) {
			r.start(wire.Grant{Attempt: id, Step: &wire.Step{}})
		}
		r.isAway.Store(true)
		r.pass(time.Second)
		r.expect("free slots", free(), 0)
		r.isAway.Store(false)
		r.pass(time.Second)
		r.expect("free slots", free(), count)
		for _, list := range r.all("callback") {
			r.expect("a list fits", len(list.payload) < 1<<20, true)
		}
	})
}
