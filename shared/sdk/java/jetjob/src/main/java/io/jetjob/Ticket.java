package io.jetjob;

/**
 * Ends a message's reply subject, and so comes back with the answer.
 *
 * @param number the nonce of a start request, or else the message's number among its kind
 */
record Ticket(Kind kind, long number, long sentAt) {
  enum Kind {
    PULL,
    START,
    HEARTBEAT,
    CALLBACK,
    LOG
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
