package io.jetjob;

import java.util.Locale;

/** How a handler ended. */
public enum Outcome {
  SUCCEEDED,
  /** It is retried if the job has retries left. */
  FAILED,
  /** It is not retried. */
  GAVE_UP,
  /** It is tried again after a delay, which spends no retry. */
  LATER;

  final String onWire = name().toLowerCase(Locale.ROOT);
}
