// An application on xxl-job-executor-go. Its arguments are the admin's URL, a token, an app and a port.
package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	xxl "github.com/xxl-job/xxl-job-executor-go"
)

// The library keeps no logs, so the application does: lines by log ID.
var logs sync.Map

// hold runs until a file named by the params exists.
func hold(ctx context.Context, run *xxl.RunReq) string {
	fmt.Println("started", run.ExecutorParams)
	shard := fmt.Sprintf("shard %d of %d", run.BroadcastIndex, run.BroadcastTotal)
	logs.Store(run.LogID, []string{shard})
	for {
		if _, err := os.Stat(run.ExecutorParams); err == nil {
			logs.Store(run.LogID, []string{shard, "完成"})
			return "完成 " + run.ExecutorParams
		}
		select {
		case <-ctx.Done():
			fmt.Println("stopped", run.ExecutorParams)
			return "stopped"
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func readLog(request *xxl.LogReq) *xxl.LogRes {
	stored, _ := logs.Load(request.LogID)
	lines, _ := stored.([]string)
	text := strings.Join(lines[min(request.FromLineNum-1, len(lines)):], "\n")
	page := xxl.LogResContent{FromLineNum: request.FromLineNum, ToLineNum: len(lines), LogContent: text}
	return &xxl.LogRes{Code: xxl.SuccessCode, Content: page}
}

func main() {
	admin, token, app, port := os.Args[1], os.Args[2], os.Args[3], os.Args[4]
	executor := xxl.NewExecutor(
		xxl.ServerAddr(admin),
		xxl.AccessToken(token),
		xxl.RegistryKey(app),
		xxl.ExecutorIp("127.0.0.1"),
		xxl.ExecutorPort(port),
	)
	executor.Init()
	executor.LogHandler(readLog)
	executor.RegTask("hold", hold)
	executor.RegTask("echo", func(_ context.Context, run *xxl.RunReq) string { return run.ExecutorParams })
	executor.RegTask("fail", func(context.Context, *xxl.RunReq) string { panic("no such table") })

	// The library's own server would listen on every interface.
	http.HandleFunc("/run", executor.RunTask)
	http.HandleFunc("/kill", executor.KillTask)
	http.HandleFunc("/log", executor.TaskLog)
	http.HandleFunc("/beat", executor.Beat)
	http.HandleFunc("/idleBeat", executor.IdleBeat)
	go func() { log.Fatal(http.ListenAndServe("127.0.0.1:"+port, nil)) }()

	stopping, release := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer release()
	<-stopping.Done()
	executor.Stop()
}
