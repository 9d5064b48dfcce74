package io.jetjob;

import io.jetjob.Ticket.Kind;
import io.nats.client.Connection;
import io.nats.client.Dispatcher;
import io.nats.client.Message;
import io.nats.client.impl.Headers;
import java.util.Locale;

/** Carries the engine's messages over one verified connection, and reads what comes back. */
final class Transport implements Sender {
  private static final int STATUS_TIMEOUT = 408;

  private final Connection connection;
  private final String inbox;
  private final Settings settings;
  private final Engine engine;
  private final Complaints complaints = new Complaints();
  private final String own;
  private final Dialer dialer;
  private final String triggers;

  /** {@code inbox} ends in a dot. A ticket follows it. */
  Transport(Connection connection, String inbox, Settings settings, Engine engine, Dialer dialer) {
    this.dialer = dialer;
    this.connection = connection;
    this.inbox = inbox;
    this.settings = settings;
    this.engine = engine;
    own = settings.subject("executor");
    triggers = "jetjob.trigger." + settings.app;
  }

  void subscribe() {
    Dispatcher dispatcher = connection.createDispatcher(this::receive);
    dispatcher.subscribe(inbox + ">").subscribe(own);
  }

  @Override
  public void send(String subject, byte[] payload, Ticket ticket) {
    Headers headers = null;
    if (ticket.kind != Kind.PULL && ticket.kind != Kind.START) {
      String id = settings.instance + "." + name(ticket) + "." + ticket.number;
      headers = new Headers().put("Nats-Msg-Id", id);
    }
    try {
      connection.publish(dialer.route(subject), inbox + ticket, headers, payload);
    } catch (IllegalStateException | IllegalArgumentException cause) {
      if (connection.getStatus() == Connection.Status.CONNECTED) {
        complaints.warn("unsent", "cannot send a " + name(ticket) + ": " + Text.rootCause(cause));
      }
    }
  }

  private void receive(Message message) {
    Runnable action;
    try {
      action = read(message);
    } catch (RuntimeException cause) {
      String what = Text.shown(message.getSubject()) + ": " + Text.rootCause(cause);
      complaints.warn("malformed", "skipped a malformed message on " + what);
      action = message.getSubject().equals(triggers) ? () -> engine.pulled(null) : null;
    }
    if (action != null) {
      engine.receive(this, action);
    }
  }

  private Runnable read(Message message) {
    String subject = message.getSubject();
    // A pulled message keeps the subject that it was published on.
    if (subject.equals(triggers) || subject.equals(own)) {
      Wire.Directive directive = Wire.decode(message.getData(), Wire.Directive.class);
      checkSubjects(directive.trigger);
      return subject.equals(own)
          ? () -> engine.directed(directive)
          : () -> engine.pulled(directive.trigger);
    }
    if (!subject.startsWith(inbox)) {
      throw new IllegalArgumentException("nothing is expected there");
    }
    Ticket ticket = Ticket.parse(subject.substring(inbox.length()));
    if (ticket.kind == Kind.PULL) {
      boolean expired =
          message.isStatusMessage() && message.getStatus().getCode() == STATUS_TIMEOUT;
      return () -> engine.pullEnded(ticket, expired);
    }
    if (ticket.kind != Kind.START) {
      boolean isStored = isStored(message, ticket);
      return () -> engine.acknowledged(ticket, isStored);
    }
    if (message.isStatusMessage()) {
      // The partition has no owner just now, and the request will be repeated.
      return null;
    }
    Wire.StartReply reply = Wire.decode(message.getData(), Wire.StartReply.class);
    return () -> engine.answered(ticket, reply);
  }

  private boolean isStored(Message message, Ticket ticket) {
    String why = "no stream answers";
    if (!message.isStatusMessage()) {
      Wire.PublishAck ack = Wire.decode(message.getData(), Wire.PublishAck.class);
      if (ack.error == null) {
        return ack.seq > 0;
      }
      why = Text.shown(ack.error.description);
    }
    complaints.warn("unstored", "NATS did not store a " + name(ticket) + ", trying again: " + why);
    return false;
  }

  private void checkSubjects(Wire.Trigger trigger) {
    String app = settings.app + ".";
    if (trigger != null
        && !(Text.isNameUnder("jetjob.start." + app, trigger.start)
            && Text.isNameUnder("jetjob.callback." + app, trigger.callback))) {
      throw new IllegalArgumentException("it names a subject that is not this app's");
    }
  }

  private static String name(Ticket ticket) {
    return ticket.kind.name().toLowerCase(Locale.ROOT);
  }
}
