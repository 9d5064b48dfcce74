package io.jetjob;

import java.time.Duration;

/** Ends an attempt with a message. Unlike other exceptions, it leaves no trace in the log. */
public final class JobFailure extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final Outcome outcome;
  private final Long afterMs;

  /** A failure that is retried if the job has retries left. */
  public JobFailure(String message) {
    this(Outcome.FAILED, message, null);
  }

  private JobFailure(Outcome outcome, String message, Long afterMs) {
    super(message);
    this.outcome = outcome;
    this.afterMs = afterMs;
  }

  /** A failure that no retry would cure. */
  public static JobFailure giveUp(String message) {
    return new JobFailure(Outcome.GAVE_UP, message, null);
  }

  /** Asks to be tried again after a while. That spends no retry. */
  public static JobFailure later(Duration after, String message) {
    long afterMs = Math.max(0, Units.millis(after));
    return new JobFailure(Outcome.LATER, message, afterMs);
  }

  Ending ending() {
    return new Ending(outcome, getMessage(), afterMs);
  }
}
