package io.jetjob;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads numbers, durations and sizes as the {@code jetjob} command does. */
final class Units {
  private static final Pattern PERIOD =
      Pattern.compile("\\s*(\\d{1,10}(?:\\.\\d{1,9})?)\\s*([a-zA-Z]+)");
  private static final Pattern SIZE = Pattern.compile("(\\d{1,18})\\s*(|b|kib|mib|gib)");
  private static final long DAY_MS = 86_400_000;
  private static final String[] UNIT_NAMES = {
    "ms|msec|millis",
    "s|secs?|seconds?",
    "m|mins?|minutes?",
    "h|hrs?|hours?",
    "d|days?",
    "w|wks?|weeks?"
  };
  private static final long[] UNIT_MS = {1, 1000, 60_000, 3_600_000, DAY_MS, 7 * DAY_MS};
  private static final BigDecimal LONGEST_MS = BigDecimal.valueOf(100 * 366 * DAY_MS);

  private Units() {}

  static int count(Setting setting, String text, int most) {
    int count = Text.strip(text).matches("\\d{1,9}") ? Integer.parseInt(Text.strip(text)) : 0;
    if (count < 1 || count > most) {
      throw setting.problem("must be from 1 to " + most + ", and is " + Text.shown(text));
    }
    return count;
  }

  static boolean isOn(Setting setting, String text) {
    String word = Text.strip(text).toLowerCase(Locale.ROOT);
    if (!word.matches("true|1|yes|on|false|0|no|off")) {
      throw setting.problem(
          "must be true, false, 1, 0, yes, no, on or off, and is " + Text.shown(text));
    }
    return word.matches("true|1|yes|on");
  }

  /** Stops at the ends of a long, where {@code toMillis} throws. */
  static long millis(Duration duration) {
    try {
      return duration.toMillis();
    } catch (ArithmeticException tooLong) {
      return duration.isNegative() ? Long.MIN_VALUE : Long.MAX_VALUE;
    }
  }

  /** As {@link #millis(Setting, String)} and the admins read it. */
  static String text(Duration duration) {
    long millis = millis(duration);
    return millis / 1000 + "s" + (millis % 1000 == 0 ? "" : " " + millis % 1000 + "ms");
  }

  static long millis(Setting setting, String text) {
    String period = Text.strip(text).equals("0") ? "0s" : Text.strip(text);
    Matcher part = PERIOD.matcher(period);
    BigDecimal total = BigDecimal.ZERO;
    do {
      long unit = part.lookingAt() ? unitMillis(part.group(2)) : 0;
      if (unit == 0) {
        throw setting.problem(
            "must be a duration such as 30s, 10m or 1h 30m, and is " + Text.shown(text));
      }
      total = total.add(new BigDecimal(part.group(1)).multiply(BigDecimal.valueOf(unit)));
    } while (part.region(part.end(), period.length()).regionStart() < period.length());
    if (total.compareTo(LONGEST_MS) > 0) {
      throw setting.problem("must be 100 years or less");
    }
    return total.longValue();
  }

  static long bytes(Setting setting, String text) {
    Matcher size = SIZE.matcher(Text.strip(text).toLowerCase(Locale.ROOT));
    if (size.matches()) {
      long number = Long.parseLong(size.group(1));
      int shift = size.group(2).isEmpty() ? 0 : 10 * "bkmg".indexOf(size.group(2).charAt(0));
      if (number <= Long.MAX_VALUE >> shift) {
        return number << shift;
      }
    }
    throw setting.problem(
        "must be a whole number of bytes, KiB, MiB or GiB, such as 16MiB, and is "
            + Text.shown(text));
  }

  /** 0 for an unknown unit, and for M, which could mean minutes or months. */
  private static long unitMillis(String unit) {
    String word = unit.equals("M") ? "" : unit.toLowerCase(Locale.ROOT);
    for (int at = 0; at < UNIT_NAMES.length; at++) {
      if (word.matches(UNIT_NAMES[at])) {
        return UNIT_MS[at];
      }
    }
    return 0;
  }
}
