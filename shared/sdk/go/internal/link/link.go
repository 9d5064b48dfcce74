// Package link keeps an executor connected to one jetjob cluster. Nothing is sent or received on a
// connection before it is known to lead there.
package link

import (
	"context"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetjob/jetjob/shared/sdk/go/internal/text"
)

const (
	statusHeader  = "Status"
	complainEvery = 30 * time.Second
)

// Receiver takes what comes unasked, or in answer to a pull.
type Receiver interface {
	Connected()
	Pulled(payload []byte)
	Directed(payload []byte)
}

// Reply answers one send of a request.
type Reply struct {
	// Status is empty for an ordinary message.
	Status string
	Data   []byte
	SentAt time.Time
}

// Call is a request that may be sent many times.
type Call struct {
	// Send does nothing while NATS is away. The id is for JetStream, and may be empty.
	Send    func(subject, id string, payload []byte)
	Replies <-chan Reply
	Close   func()
}

type Link struct {
	app, instance string
	logger        *slog.Logger
	origin        time.Time

	// These belong to Join, and then to Serve.
	dialer  *dialer
	cluster string
	joined  *connection
	said    string

	current  atomic.Pointer[connection]
	serial   atomic.Uint64
	receiver atomic.Pointer[Receiver]

	mu         sync.Mutex
	next       chan struct{}
	calls      map[uint64]chan Reply
	complaints map[string]complaint
}

type complaint struct {
	count  int
	saidAt time.Time
}

// New checks the settings. It does not connect.
func New(settings Settings, app, instance, name string, logger *slog.Logger) (*Link, error) {
	l := &Link{
		app: app, instance: instance, logger: logger, origin: time.Now(),
		calls: map[uint64]chan Reply{}, complaints: map[string]complaint{}, next: make(chan struct{}),
	}
	var err error
	l.dialer, err = newDialer(settings,
		nats.Name("jetjob executor "+app+"/"+name),
		nats.CustomInboxPrefix("jetjob.inbox."+app),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			l.Complain("the connection to NATS reports an error", err)
		}),
	)
	return l, err
}

// Serve follows [Link.Join], and stays connected until ctx is done.
func (l *Link) Serve(ctx context.Context) {
	for conn := l.joined; ; {
		l.use(ctx, conn)
		if ctx.Err() != nil {
			return
		}
		l.said = ""
		l.logger.Warn("lost the connection to NATS; trying to connect again")
		var err error
		if conn, err = l.rejoin(ctx); err != nil {
			return
		}
		l.logger.Info("connected to NATS again", "server", conn.server.address)
	}
}

// SetReceiver may come after [Link.Serve] has begun. Until then, the link carries only calls.
func (l *Link) SetReceiver(receiver Receiver) { l.receiver.Store(&receiver) }

// NextConnection is closed when there is a new connection to the cluster.
func (l *Link) NextConnection() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.next
}

func (l *Link) tell(news func(Receiver)) {
	if receiver := l.receiver.Load(); receiver != nil {
		news(*receiver)
	}
}

func (l *Link) use(ctx context.Context, conn *connection) {
	defer conn.Close()
	_, notTLS := conn.TLSConnectionState()
	defer l.dialer.learn(conn, notTLS == nil)

	conn.inbox = fmt.Sprintf("jetjob.inbox.%s.%s.%d.", l.app, l.instance, l.serial.Add(1))
	_, err := conn.Subscribe(conn.inbox+">", func(message *nats.Msg) {
		if ticket, isReply := strings.CutPrefix(message.Subject, conn.inbox); isReply {
			l.deliver(ticket, message)
		} else {
			// A pulled message keeps the subject that it was published on.
			l.tell(func(r Receiver) { r.Pulled(message.Data) })
		}
	})
	if err == nil {
		own := "jetjob.executor." + l.app + "." + l.instance
		_, err = conn.Subscribe(own, func(message *nats.Msg) {
			l.tell(func(r Receiver) { r.Directed(message.Data) })
		})
	}
	if err != nil {
		l.Complain("cannot subscribe", err)
		return
	}
	l.current.Store(conn)
	defer l.current.Store(nil)
	l.mu.Lock()
	close(l.next)
	l.next = make(chan struct{})
	l.mu.Unlock()
	l.tell(Receiver.Connected)
	select {
	case <-conn.closed:
	case <-ctx.Done():
	}
}

// IsUp says whether there is a connection to the cluster.
func (l *Link) IsUp() bool { return l.current.Load() != nil }

// NewID names one payload for JetStream, among all executors.
func (l *Link) NewID() string {
	return l.instance + "." + strconv.FormatUint(l.serial.Add(1), 10)
}

// Open begins a request. Replies to all its sends arrive until it is closed.
func (l *Link) Open() Call {
	number, replies := l.serial.Add(1), make(chan Reply, 16)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.calls[number] = replies
	return Call{
		Send:    func(subject, id string, payload []byte) { l.send(number, subject, id, payload) },
		Replies: replies,
		Close: func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			delete(l.calls, number)
		},
	}
}

func (l *Link) send(call uint64, subject, id string, payload []byte) {
	conn := l.current.Load()
	if conn == nil {
		return
	}
	message := nats.Msg{Subject: conn.route(subject), Reply: fmt.Sprintf("%s%d.%d", conn.inbox, call, time.Since(l.origin)), Data: payload}
	if id != "" {
		message.Header = nats.Header{nats.MsgIdHdr: {id}}
	}
	if err := conn.PublishMsg(&message); err != nil && !conn.IsClosed() {
		l.Complain("cannot send a message", err)
	}
}

func (l *Link) deliver(ticket string, message *nats.Msg) {
	var call uint64
	var sent time.Duration
	if _, err := fmt.Sscanf(ticket, "%d.%d", &call, &sent); err != nil {
		l.Complain("skipped a malformed message", fmt.Errorf("nothing is expected on %s", message.Subject))
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	select {
	case l.calls[call] <- Reply{message.Header.Get(statusHeader), message.Data, l.origin.Add(sent)}:
	default:
		// The call is closed or far behind. Every request is repeated until it has its answer.
	}
}

// Complain warns of a fault that may come in floods: each message, with a count, at most twice a minute.
func (l *Link) Complain(message string, cause error) {
	l.mu.Lock()
	tally := l.complaints[message]
	tally.count++
	isDue := time.Since(tally.saidAt) >= complainEvery
	if isDue {
		tally.saidAt = time.Now()
	}
	l.complaints[message] = tally
	l.mu.Unlock()
	if isDue {
		l.logger.Warn(message, "cause", text.Cut(cause.Error(), 300), "count", tally.count)
	}
}
