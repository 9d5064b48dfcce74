package io.jetjob;

/** How a handler ended. {@code afterMs} is null unless the outcome is LATER. */
record Ending(Outcome outcome, String message, Long afterMs) {
  private static final int MESSAGE_BYTES = 16 * 1024;

  Ending {
    message = message == null ? "" : Text.cut(message, MESSAGE_BYTES);
  }

  static Ending succeeded(String message) {
    return new Ending(Outcome.SUCCEEDED, message, null);
  }

  static Ending failed(String message) {
    return new Ending(Outcome.FAILED, message, null);
  }
}
