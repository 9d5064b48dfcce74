package io.jetjob;

import java.util.Collections;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** Reads labels as the {@code jetjob} command does. */
final class Labels {
  private static final int MOST = 20;
  private static final Pattern WORD = Pattern.compile("[\\p{IsAlphabetic}\\p{N}_.:/-]{1,64}");

  private Labels() {}

  /** Reads {@code a=b,c=d}. */
  static Map<String, String> parse(String text) {
    Map<String, String> labels = new TreeMap<>();
    for (String label : text.split(",")) {
      if (Text.strip(label).isEmpty()) {
        continue;
      }
      String[] parts = label.split("=", 2);
      if (parts.length < 2) {
        throw Setting.LABELS.problem("are written as NAME=VALUE, unlike " + Text.shown(label));
      }
      String name = Text.strip(parts[0]);
      String value = Text.strip(parts[1]);
      check(name, value);
      if (!labels.computeIfAbsent(name, absent -> value).equals(value)) {
        throw Setting.LABELS.problem("give " + name + " two values");
      }
    }
    if (labels.size() > MOST) {
      throw Setting.LABELS.problem("can be at most " + MOST + ", and there are " + labels.size());
    }
    return Collections.unmodifiableMap(labels);
  }

  static void check(String name, String value) {
    if (!WORD.matcher(name).matches() || !WORD.matcher(value).matches()) {
      throw Setting.LABELS.problem(
          "have names and values of 1 to 64 letters, digits or - _ . : /, unlike "
              + Text.shown(name + "=" + value));
    }
  }
}
