package io.jetjob;

/** Why a handler is asked to stop. */
public enum StopReason {
  /** The run was killed, or covered by a later one. */
  KILLED("cancelled"),
  /** The job's timeout has passed. */
  TIMED_OUT("timed_out"),
  /** The executor is shutting down, and its grace period is over. */
  INTERRUPTED("interrupted"),
  /** The job says {@code on_disconnect: cancel}, and NATS has been away for too long. */
  DISCONNECTED("disconnected");

  final String outcome;

  StopReason(String outcome) {
    this.outcome = outcome;
  }
}
