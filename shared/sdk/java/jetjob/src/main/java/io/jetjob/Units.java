package io.jetjob;

import java.math.BigDecimal;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads numbers, durations and sizes as the {@code jetjob} command does. */
final class Units {
  private static final Pattern PERIOD =
      Pattern.compile("\\s*(\\d{1,10}(?:\\.\\d{1,9})?)\\s*([a-zA-Z]+)");
  private static final Pattern SIZE = Pattern.compile("(\\d{1,18})\\s*(|b|kib|mib|gib)");
  private static final long DAY_MS = 86_400_000;
  private static final BigDecimal LONGEST_MS = BigDecimal.valueOf(100 * 366 * DAY_MS);

  private Units() {}

  static int count(Setting setting, String text, int most) {
    int count = text.strip().matches("\\d{1,9}") ? Integer.parseInt(text.strip()) : 0;
    if (count < 1 || count > most) {
      throw setting.problem("must be from 1 to " + most + ", and is " + Text.shown(text));
    }
    return count;
  }

  static boolean isOn(Setting setting, String text) {
    return switch (text.strip().toLowerCase(Locale.ROOT)) {
      case "true", "1", "yes", "on" -> true;
      case "false", "0", "no", "off" -> false;
      default ->
          throw setting.problem(
              "must be true, false, 1, 0, yes, no, on or off, and is " + Text.shown(text));
    };
  }

  static long millis(Setting setting, String text) {
    String period = text.strip().equals("0") ? "0s" : text.strip();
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
    Matcher size = SIZE.matcher(text.strip().toLowerCase(Locale.ROOT));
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
    return switch (unit.equals("M") ? "" : unit.toLowerCase(Locale.ROOT)) {
      case "ms", "msec", "millis" -> 1;
      case "s", "sec", "secs", "second", "seconds" -> 1000;
      case "m", "min", "mins", "minute", "minutes" -> 60_000;
      case "h", "hr", "hrs", "hour", "hours" -> 3_600_000;
      case "d", "day", "days" -> DAY_MS;
      case "w", "wk", "wks", "week", "weeks" -> 7 * DAY_MS;
      default -> 0;
    };
  }
}
