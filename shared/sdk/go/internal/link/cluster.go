package link

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetjob/jetjob/shared/sdk/go/internal/wire"
)

const (
	clusterSubject = "$JS.API.DIRECT.GET.KV_jetjob_meta.$KV.jetjob_meta.cluster"
	retryPause     = 200 * time.Millisecond
	readTimeout    = 2 * time.Second
	// Another address in the list may lead to the right cluster.
	tryElsewhereAfter = 2 * time.Second
	// On a NATS cluster the bucket looks absent until it has a leader, and elections can take several rounds.
	electedWithin = 30 * time.Second
)

// Join waits for NATS and for an admin, and returns the ID of the cluster that the link keeps to from now on.
func (l *Link) Join(ctx context.Context) (string, error) {
	for isFirst := true; ; isFirst = false {
		conn, err := l.connect(ctx, isFirst)
		if err != nil {
			return "", err
		}
		err = conn.check()
		for err == nil && !conn.IsClosed() {
			switch found, cause := readCluster(ctx, conn); {
			case cause != nil:
				l.complainUnlessDone(ctx, "still asking NATS which cluster it holds", cause)
			case found == nil:
				l.once("waiting for an admin: this NATS has no jetjob cluster yet (behind a leaf node, check JETJOB_NATS_DOMAIN)")
			case found.Format > wire.Format:
				conn.Close()
				return "", fmt.Errorf("the cluster has format %d, and this executor knows only format %d: upgrade the executor", found.Format, wire.Format)
			default:
				l.cluster, l.joined = found.ID, conn
				return found.ID, nil
			}
			err = pause(ctx)
		}
		if conn.Close(); err != nil {
			return "", err
		}
	}
}

// rejoin waits for a connection to the same cluster. It fails only when ctx is done.
func (l *Link) rejoin(ctx context.Context) (*connection, error) {
	for {
		conn, err := l.connect(ctx, false)
		if err != nil {
			return nil, err
		}
		if l.leadsToCluster(ctx, conn) {
			return conn, nil
		}
		conn.Close()
		if err := pause(ctx); err != nil {
			return nil, err
		}
	}
}

func (l *Link) leadsToCluster(ctx context.Context, conn *connection) bool {
	for began := time.Now(); ; {
		var problem string
		switch found, err := readCluster(ctx, conn); {
		case err != nil:
			l.complainUnlessDone(ctx, "still asking NATS which cluster it holds", err)
		case found == nil && conn.ConnectedClusterName() != "" && time.Since(began) < electedWithin:
			l.once("waiting for JetStream, which may be electing a leader")
		case found == nil:
			problem = "holds no jetjob cluster"
		case found.ID != l.cluster:
			problem = "holds another cluster, " + found.ID
		case found.Format > wire.Format:
			problem = fmt.Sprint("has the newer format ", found.Format)
		default:
			return true
		}
		if problem != "" {
			l.once(fmt.Sprintf("refusing this NATS: it %s, and this executor belongs to cluster %s (format %d). "+
				"Check that the servers are one NATS cluster, or restart the executor to move it", problem, l.cluster, wire.Format))
		}
		if conn.IsClosed() || problem != "" && time.Since(began) > tryElsewhereAfter || pause(ctx) != nil {
			return false
		}
	}
}

// connect tries until it has a connection. A refusal ends that only at the start, when someone is watching.
func (l *Link) connect(ctx context.Context, isFirst bool) (*connection, error) {
	for ctx.Err() == nil {
		conn, err := l.dialer.dial(ctx)
		_, isRefusal := errors.AsType[refusal](err)
		switch {
		case err == nil || isRefusal && isFirst:
			return conn, err
		case isRefusal:
			l.once(err.Error())
		default:
			l.complainUnlessDone(ctx, "waiting for NATS at "+addresses(l.dialer.named)+", which cannot be reached", err)
		}
		_ = pause(ctx)
	}
	return nil, ctx.Err()
}

// readCluster gives nil if no admin has started yet.
func readCluster(ctx context.Context, conn *connection) (*wire.Cluster, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	reply, err := conn.RequestWithContext(ctx, conn.route(clusterSubject), nil)
	if errors.Is(err, nats.ErrNoResponders) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if status := reply.Header.Get(statusHeader); status != "" && status != "404" {
		return nil, fmt.Errorf("status %s", status)
	} else if len(reply.Data) == 0 {
		return nil, nil
	}
	var found wire.Cluster
	if err := json.Unmarshal(reply.Data, &found); err != nil {
		return nil, err
	}
	if found.Format <= wire.Format && !wire.IsName(found.ID) {
		return nil, errors.New("the answer has no cluster ID")
	}
	return &found, nil
}

func (l *Link) complainUnlessDone(ctx context.Context, message string, cause error) {
	if ctx.Err() == nil {
		l.Complain(message, cause)
	}
}

// once keeps a warning from being repeated on every try.
func (l *Link) once(message string) {
	if message != l.said {
		l.said = message
		l.logger.Warn(message)
	}
}

func pause(ctx context.Context) error {
	select {
	case <-time.After(retryPause):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
