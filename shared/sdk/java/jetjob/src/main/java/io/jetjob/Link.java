package io.jetjob;

import static io.jetjob.SdkLog.LOG;

import io.jetjob.Addresses.Address;
import io.nats.client.Connection;
import io.nats.client.Message;
import io.nats.client.Subscription;
import java.io.IOException;
import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/**
 * Keeps a program connected to the cluster that it first found. Each connection is a new client
 * with an inbox of its own, and is checked before it is used. So nothing that was queued for one
 * server reaches another, and no answer counts on another connection than its request's.
 */
final class Link {
  private static final String READ_CLUSTER =
      "$JS.API.DIRECT.GET.KV_jetjob_meta.$KV.jetjob_meta.cluster";
  private static final long RETRY_MS = 200;
  private static final Duration READ_TIMEOUT = Duration.ofSeconds(2);
  private static final long TRY_ELSEWHERE_AFTER_NANOS = TimeUnit.SECONDS.toNanos(2);
  private static final long CLOSE_WITHIN_MS = 1000;

  private final Thread thread = new Daemons("link").newThread(this::keepConnected);
  private final Complaints complaints = new Complaints();
  private final Identity identity;
  private final String name;
  private final Dialer dialer;
  private final Requests requests;
  private final Listener listener;
  private final Addresses addresses;
  private UUID cluster;
  private long connections;
  private volatile boolean isClosed;

  /** What an executor adds to a client that only makes requests. */
  interface Listener {
    /** Requests work by now. {@code inbox} ends in a dot, and is this connection's alone. */
    default void joined(UUID cluster, Connection connection, String inbox) {}

    default void left() {}

    default void waiting(String why) {}

    /** Something is wrong that waiting does not mend. Returns whether to give up. */
    default boolean refused(JetJobException cause) {
      return false;
    }
  }

  Link(Identity identity, String name, Dialer dialer, Requests requests, Listener listener) {
    this.identity = identity;
    this.name = name;
    this.dialer = dialer;
    this.requests = requests;
    this.listener = listener;
    addresses = new Addresses(dialer.servers());
  }

  void start() {
    thread.start();
  }

  void close() {
    isClosed = true;
    requests.close();
    thread.interrupt();
    try {
      // A name lookup that hangs must not hold up the exit.
      thread.join(CLOSE_WITHIN_MS);
    } catch (InterruptedException hurried) {
      Thread.currentThread().interrupt();
    }
  }

  private void keepConnected() {
    try {
      while (!isClosed && use(addresses.next())) {
        Thread.sleep(RETRY_MS / addresses.size());
      }
    } catch (InterruptedException closed) {
      Thread.currentThread().interrupt();
    } finally {
      dialer.close();
    }
  }

  /** Uses one server for as long as that works. Returns whether to go on. */
  private boolean use(Address address) throws InterruptedException {
    String server = address.url;
    Dialer.Call call = null;
    try {
      call = dialer.connect(address, name, complaints);
      serve(call.connection, address, call.lost);
    } catch (JetJobException refusal) {
      if (listener.refused(refusal)) {
        return false;
      }
      waiting(refusal.getMessage(), refusal.getMessage());
    } catch (IOException | RuntimeException | OutOfMemoryError cause) {
      // A connection needs threads and memory, which handlers may have used up for now.
      String why = Text.rootCause(cause);
      waiting(
          server,
          "waiting for NATS at "
              + server
              + ", which cannot be reached ("
              + why
              + ")"
              + dialer.advice(why));
    } finally {
      if (call != null) {
        call.connection.close();
      }
    }
    return true;
  }

  private void serve(Connection connection, Address address, CountDownLatch lost)
      throws InterruptedException {
    String server = address.url;
    String inbox = identity.subject("inbox") + "." + ++connections;
    UUID found = null;
    try {
      found = verify(connection, server, inbox + ".cluster", lost);
      if (found != null) {
        LOG.info("connected to NATS {} at {}", connection.getServerInfo().getVersion(), server);
        complaints.clear();
        join(found, connection, inbox, lost);
        waiting("lost", "lost the connection to NATS at " + server + "; trying to connect again");
      }
    } finally {
      // The peers of another cluster's server must not push out those of this one.
      if (found != null || cluster == null) {
        boolean isTls = connection.getOptions().isTLSRequired();
        addresses.learn(address, connection.getServerInfo().getConnectURLs(), isTls);
      }
    }
  }

  private void join(UUID found, Connection connection, String inbox, CountDownLatch lost)
      throws InterruptedException {
    try {
      RequestTransport transport = new RequestTransport(connection, inbox + "-ask.", requests);
      transport.subscribe();
      requests.connected(transport);
      listener.joined(found, connection, inbox + ".");
      cluster = found;
      lost.await();
    } finally {
      requests.disconnected("");
      listener.left();
    }
  }

  /** Returns the cluster's ID, or null if this connection is to be given up. */
  private UUID verify(Connection connection, String server, String reply, CountDownLatch lost)
      throws InterruptedException {
    long since = System.nanoTime();
    Subscription answers = connection.subscribe(reply);
    do {
      connection.publish(dialer.route(READ_CLUSTER), reply, new byte[0]);
      Message answer = answers.nextMessage(READ_TIMEOUT);
      UUID found = answer == null ? null : read(answer);
      if (found != null && (cluster == null || cluster.equals(found))) {
        answers.unsubscribe();
        return found;
      }
      String why = answer == null ? "does not say which jetjob cluster it holds" : misfit(found);
      waiting(why, "NATS at " + server + " " + why);
      // Another address in the list may be the right store.
      if (cluster != null && System.nanoTime() - since > TRY_ELSEWHERE_AFTER_NANOS) {
        return null;
      }
    } while (!lost.await(RETRY_MS, TimeUnit.MILLISECONDS));
    return null;
  }

  private String misfit(UUID found) {
    if (cluster == null) {
      return "has no jetjob cluster yet: waiting for an admin"
          + " (behind a leaf node, check JETJOB_NATS_DOMAIN)";
    }
    return (found == null
            ? "holds no jetjob cluster, unless JetStream is electing a leader"
            : "holds another cluster, " + found)
        + ". This executor belongs to cluster "
        + cluster
        + " and is refusing any other: check that the servers are one NATS cluster,"
        + " or restart the executor to move it";
  }

  private static UUID read(Message answer) {
    if (answer.isStatusMessage() || answer.getData().length == 0) {
      return null;
    }
    Wire.Cluster found;
    try {
      found = Wire.decode(answer.getData(), Wire.Cluster.class);
    } catch (RuntimeException cause) {
      throw new JetJobException(
          "the cluster's identity is in a form that this executor cannot read: "
              + Text.rootCause(cause));
    }
    if (found.format > Wire.FORMAT) {
      throw new JetJobException(
          String.format(
              "the cluster has format %d, and this executor knows only format %d: upgrade the executor",
              found.format, Wire.FORMAT));
    }
    return found.id;
  }

  private void waiting(String topic, String why) {
    if (!isClosed) {
      complaints.warn(topic, why);
      requests.disconnected(why);
      listener.waiting(why);
    }
  }
}
