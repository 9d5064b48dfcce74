package io.jetjob;

/**
 * Ends a message's reply subject, and so comes back with the answer. {@code number} is the nonce of
 * a start request, or else the message's number among its kind.
 */
final class Ticket {
  final Kind kind;
  final long number;
  final long sentAt;

  Ticket(Kind kind, long number, long sentAt) {
    this.kind = kind;
    this.number = number;
    this.sentAt = sentAt;
  }

  enum Kind {
    PULL,
    START,
    HEARTBEAT,
    CALLBACK,
    LOG,
    REQUEST
  }

  static Ticket parse(String text) {
    String[] parts = text.split("\\.", 3);
    return new Ticket(Kind.valueOf(parts[0]), Long.parseLong(parts[1]), Long.parseLong(parts[2]));
  }

  @Override
  public String toString() {
    return kind + "." + number + "." + sentAt;
  }
}
