package io.jetjob;

/** One connection that is known to lead to the right cluster. */
interface Sender {
  /** Never waits or throws. The message may be lost, so what matters is repeated. */
  void send(String subject, byte[] payload, Ticket ticket);
}
