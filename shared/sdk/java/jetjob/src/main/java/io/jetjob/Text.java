package io.jetjob;

import java.util.ArrayList;
import java.util.List;

/** Measures and cuts text by its size in UTF-8, which is what the protocol's limits count. */
final class Text {
  private static final int NAME_CHARS = 64;
  private static final int SHOWN_BYTES = 300;

  private Text() {}

  static int bytes(String text) {
    int bytes = 0;
    for (int at = 0; at < text.length(); at++) {
      bytes += width(text.charAt(at));
    }
    return bytes;
  }

  /** At least the size as a JSON string, where an escape takes up to six bytes. */
  static int jsonBytes(String text) {
    int bytes = 2;
    for (int at = 0; at < text.length(); at++) {
      char c = text.charAt(at);
      boolean isEscaped = c < ' ' || c == 0x2028 || c == 0x2029;
      bytes += isEscaped ? 6 : c == '"' || c == '\\' ? 2 : width(c);
    }
    return bytes;
  }

  /** Unlike {@code trim}, it knows wide spaces, and leaves control characters. */
  static String strip(String text) {
    int from = 0;
    int to = text.length();
    while (from < to && Character.isWhitespace(text.charAt(from))) {
      from++;
    }
    while (from < to && Character.isWhitespace(text.charAt(to - 1))) {
      to--;
    }
    return text.substring(from, to);
  }

  /** The longest start of the text that fits, in whole characters. */
  static String head(String text, long limit) {
    return text.substring(0, end(text, 0, limit));
  }

  /** Cuts to at most {@code limit} bytes, ending in a mark that says so. */
  static String cut(String text, int limit) {
    int bytes = bytes(text);
    if (bytes <= limit) {
      return text;
    }
    String mark = "… [cut from " + bytes + " bytes]";
    return head(text, limit - bytes(mark)) + mark;
  }

  /**
   * Splits at line endings, between the drawings of a progress bar, and long lines between
   * characters. Empty text is one line.
   */
  static List<String> lines(String text, int limit) {
    List<String> lines = new ArrayList<>();
    String body = text.endsWith("\n") ? text.substring(0, text.length() - 1) : text;
    for (String line : body.split("\n", -1)) {
      int before = lines.size();
      for (String drawing : line.split("\r")) {
        int from = 0;
        while (from < drawing.length()) {
          int to = end(drawing, from, limit);
          lines.add(drawing.substring(from, to));
          from = to;
        }
      }
      if (lines.size() == before) {
        lines.add("");
      }
    }
    return lines;
  }

  /** Whether this can be one token of a subject: an app, a job's name or an instance ID. */
  static boolean isName(String text) {
    for (int at = 0; at < text.length(); at++) {
      char c = text.charAt(at);
      if (c > 'z' || !(Character.isLetterOrDigit(c) || c == '-' || c == '_')) {
        return false;
      }
    }
    return !text.isEmpty() && text.length() <= NAME_CHARS;
  }

  static boolean isNameUnder(String prefix, String text) {
    return text.startsWith(prefix) && isName(text.substring(prefix.length()));
  }

  /** One short line, although the text may quote whatever a peer sent. */
  static String shown(String text) {
    return cut(String.valueOf(text), SHOWN_BYTES).replaceAll("\\p{Cc}", " ");
  }

  static String rootCause(Throwable error) {
    Throwable root = error;
    while (root.getCause() != null) {
      root = root.getCause();
    }
    return shown(root.getMessage() == null ? root.getClass().getSimpleName() : root.getMessage());
  }

  private static int end(String text, int from, long limit) {
    int at = from;
    long room = limit;
    while (at < text.length() && width(text.charAt(at)) <= room) {
      room -= width(text.charAt(at++));
    }
    boolean splitsPair = at > from && at < text.length() && text.codePointAt(at - 1) > 0xffff;
    return splitsPair ? at - 1 : at;
  }

  private static int width(char c) {
    return c < 0x80 ? 1 : c < 0x800 || Character.isSurrogate(c) ? 2 : 3;
  }
}
