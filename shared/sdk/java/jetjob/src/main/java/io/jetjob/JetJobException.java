package io.jetjob;

/**
 * Why an executor could not start, or could not end in good order. The message is one line that
 * holds no secret. There is no stack trace, since the remedy is never in the code.
 */
public final class JetJobException extends RuntimeException {
  private static final long serialVersionUID = 1;

  JetJobException(String message) {
    super(message, null, true, false);
  }
}
