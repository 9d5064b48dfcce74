// The executor that the conformance suite drives. The suite's README says what its handlers do.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	jetjob "github.com/jetjob/jetjob/shared/sdk/go"
)

const lookEvery = 20 * time.Millisecond

var reasons = map[error]string{
	jetjob.ErrKilled:       "killed",
	jetjob.ErrTimedOut:     "timed_out",
	jetjob.ErrInterrupted:  "interrupted",
	jetjob.ErrDisconnected: "disconnected",
}

type params struct {
	Log          *string    `json:"log"`
	LogTimes     int        `json:"log_times"`
	Progress     *int       `json:"progress"`
	WaitFor      string     `json:"wait_for"`
	Stubborn     bool       `json:"stubborn"`
	End          string     `json:"end"`
	Message      string     `json:"message"`
	MessageTimes int        `json:"message_times"`
	AfterMS      int64      `json:"after_ms"`
	IgnoreShard  bool       `json:"ignore_shard"`
	Sum          []string   `json:"sum"`
	Output       any        `json:"output"`
	OutputTimes  int        `json:"output_times"`
	OutputNaN    bool       `json:"output_nan"`
	Checkpoint   *string    `json:"checkpoint"`
	Tasks        []taskCall `json:"tasks"`
}

type taskCall struct {
	Call, Job, Key, Params string
	Count                  int
	AfterMS                int64 `json:"after_ms"`
}

type tally struct {
	Count int `json:"count"`
}

func main() {
	executor := jetjob.New(jetjob.Config{})
	executor.Handle("noop", func(context.Context, jetjob.Attempt) (string, error) { return "", nil })
	if jobs := declaredJobs(); len(jobs) > 0 {
		executor.HandleJob("work", work, jobs[0], jobs[1:]...)
	} else {
		executor.Handle("work", work)
	}
	executor.Handle("block", block)
	if err := executor.RunUntilSignal(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func declaredJobs() (jobs []jetjob.Job) {
	var given []struct {
		Name, Cron, TZ, Every, Params string
		Retries                       int
	}
	must(json.Unmarshal([]byte(cmp.Or(os.Getenv("CONFORMANCE_JOBS"), "[]")), &given))
	for _, job := range given {
		every, err := time.ParseDuration(cmp.Or(job.Every, "0"))
		must(err)
		jobs = append(jobs, jetjob.Job{Name: job.Name, Cron: job.Cron, TZ: job.TZ, Every: every, Retries: job.Retries, Params: job.Params})
	}
	return jobs
}

func callTasks(ctx context.Context, c taskCall) (answer string, err error) {
	tasks, after, pending := jetjob.TasksOf(ctx), time.Duration(c.AfterMS)*time.Millisecond, 0
	var task jetjob.Task
	switch c.Call {
	case "set":
		task, err = tasks.Schedule(ctx, c.Job, jetjob.NewTask{Key: c.Key, After: after, Params: c.Params})
	case "cancel":
		task, err = tasks.Cancel(ctx, c.Job, c.Key)
	case "read":
		task, err = tasks.Get(ctx, c.Job, c.Key)
	case "list":
		for _, err = range tasks.List(ctx, c.Job) {
			pending++
		}
	case "set_many":
		var many []jetjob.NewTask
		for index := range c.Count {
			many = append(many, jetjob.NewTask{Key: fmt.Sprint("many-", index), After: after})
		}
		var all []jetjob.Task
		all, err = tasks.ScheduleMany(ctx, c.Job, many)
		pending = len(slices.DeleteFunc(all, func(task jetjob.Task) bool { return task.Status != jetjob.TaskPending }))
	}
	if refusal, ok := errors.AsType[*jetjob.RequestError](err); ok {
		return refusal.Code, nil
	}
	return cmp.Or(string(task.Status), fmt.Sprint(pending)), err
}

func work(ctx context.Context, attempt jetjob.Attempt) (string, error) {
	p := begin(ctx, attempt)
	if p.Checkpoint != nil {
		if err := jetjob.SaveCheckpoint(ctx, *p.Checkpoint); err != nil {
			return "", err
		}
		record("saved", attempt, nil)
	}
	for _, call := range p.Tasks {
		answer, err := callTasks(ctx, call)
		if err != nil {
			return "", err
		}
		record("task", attempt, map[string]any{"answer": answer})
	}
	if p.Log != nil {
		for range p.LogTimes {
			jetjob.Logger(ctx).Info(*p.Log)
		}
	}
	if p.Progress != nil {
		jetjob.Progress(ctx, *p.Progress, p.Message)
	}
	for stop := ctx.Done(); isMissing(p.WaitFor); {
		select {
		case <-time.After(lookEvery):
		case <-stop:
			stop = nil
			record("stop", attempt, map[string]any{"reason": reasons[context.Cause(ctx)]})
			if !p.Stubborn {
				p.WaitFor, p.End = "", "fail"
			}
		}
	}
	if err := setOutput(ctx, attempt, p); err != nil {
		return "", err
	}
	record("end", attempt, nil)
	message := strings.Repeat(p.Message, p.MessageTimes)
	switch p.End {
	case "fail":
		return "", errors.New(message)
	case "give_up":
		return "", jetjob.GiveUp(errors.New(message))
	case "later":
		return "", jetjob.Later(time.Duration(p.AfterMS)*time.Millisecond, errors.New(message))
	case "throw":
		panic(message)
	}
	return message, nil
}

func setOutput(ctx context.Context, attempt jetjob.Attempt, p params) error {
	switch {
	case p.Sum != nil:
		sum := tally{1}
		for _, name := range p.Sum {
			input, err := jetjob.Input[tally](attempt, name)
			if err != nil {
				return err
			}
			sum.Count += input.Count
		}
		if attempt.Step != nil && attempt.Step.Item != "" {
			item, err := jetjob.Item[tally](attempt)
			if err != nil {
				return err
			}
			sum.Count += item.Count
		}
		return jetjob.SetOutput(ctx, sum)
	case p.OutputTimes > 0:
		return jetjob.SetOutput(ctx, strings.Repeat(p.Output.(string), p.OutputTimes))
	case p.Output != nil:
		return jetjob.SetOutput(ctx, p.Output)
	case p.OutputNaN:
		return jetjob.SetOutput(ctx, []float64{math.NaN()})
	}
	return nil
}

func block(ctx context.Context, attempt jetjob.Attempt) (string, error) {
	for p := begin(ctx, attempt); isMissing(p.WaitFor); {
		time.Sleep(lookEvery)
	}
	record("end", attempt, nil)
	return "", nil
}

func begin(ctx context.Context, attempt jetjob.Attempt) params {
	p := params{LogTimes: 1, MessageTimes: 1}
	if attempt.Params != "" {
		must(json.Unmarshal([]byte(attempt.Params), &p))
	}
	fields := map[string]any{
		"job": attempt.Job, "params": attempt.Params,
		"idempotency_key": attempt.IdempotencyKey, "fencing_token": attempt.FencingToken,
	}
	if !attempt.ScheduledAt.IsZero() {
		fields["scheduled_at"] = attempt.ScheduledAt
	}
	if !attempt.ScheduledLocal.IsZero() {
		fields["scheduled_local"] = attempt.ScheduledLocal
	}
	if attempt.TZ != "" {
		fields["tz"] = attempt.TZ
	}
	if attempt.Task != "" {
		fields["task"] = attempt.Task
	}
	if attempt.Checkpoint != "" {
		fields["checkpoint"] = attempt.Checkpoint
	}
	if attempt.Traceparent != "" {
		fields["traceparent"] = attempt.Traceparent
	}
	if attempt.Parent != nil {
		fields["parent_result"] = attempt.Parent.Result
	}
	if step := attempt.Step; step != nil {
		inputs, err := jetjob.Inputs[any](attempt)
		must(err)
		fields["step"], fields["inputs"] = step.Name, inputs
		if step.Item != "" {
			fields["item"], fields["item_index"] = json.RawMessage(step.Item), step.ItemIndex
		}
	}
	if !p.IgnoreShard {
		fields["shard_index"], fields["shard_total"] = jetjob.Shard(ctx)
	}
	record("start", attempt, fields)
	return p
}

func isMissing(path string) bool {
	_, err := os.Stat(path)
	return path != "" && err != nil
}

func record(event string, attempt jetjob.Attempt, fields map[string]any) {
	line := map[string]any{"event": event, "run_id": attempt.RunID, "attempt": attempt.Number, "executor": attempt.Executor}
	maps.Copy(line, fields)
	file, err := os.OpenFile(os.Getenv("CONFORMANCE_EVIDENCE"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	must(err)
	defer file.Close()
	must(json.NewEncoder(file).Encode(line))
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
