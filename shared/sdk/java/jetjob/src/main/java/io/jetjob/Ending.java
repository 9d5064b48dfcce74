package io.jetjob;

/** How a handler ended. {@code afterMs} is null unless the outcome is LATER. */
final class Ending {
  private static final int MESSAGE_BYTES = 16 * 1024;

  final Outcome outcome;
  final String message;
  final Long afterMs;

  Ending(Outcome outcome, String message, Long afterMs) {
    this.outcome = outcome;
    this.message = message == null ? "" : Text.cut(message, MESSAGE_BYTES);
    this.afterMs = afterMs;
  }

  static Ending succeeded(String message) {
    return new Ending(Outcome.SUCCEEDED, message, null);
  }

  static Ending failed(String message) {
    return new Ending(Outcome.FAILED, message, null);
  }
}
