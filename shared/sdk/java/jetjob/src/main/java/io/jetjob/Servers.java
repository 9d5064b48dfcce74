package io.jetjob;

import java.io.UnsupportedEncodingException;
import java.net.URLDecoder;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The URLs of the NATS servers, parted from any credentials in them so that no message shows those.
 * {@code login} is empty, a token, or a user and a password.
 */
final class Servers {
  final List<String> urls;
  final List<String> login;

  Servers(List<String> urls, List<String> login) {
    this.urls = urls;
    this.login = login;
  }

  private static final Pattern URL =
      Pattern.compile(
          "(?:(nats|tls)://)?(?:([^/]*)@)?([\\w.-]+|\\[[\\p{XDigit}:.]+])(?::(\\d{1,5}))?/?",
          Pattern.CASE_INSENSITIVE);

  static Servers parse(String text) {
    if (text == null) {
      throw Setting.NATS.problem("is not set: give it URL[,URL], such as nats://127.0.0.1:4222");
    }
    List<String> urls = new ArrayList<>();
    List<String> login = Collections.emptyList();
    for (String value : text.split(",", -1)) {
      Matcher url = URL.matcher(Text.strip(value));
      int port = url.matches() ? Integer.parseInt(Objects.toString(url.group(4), "4222")) : 0;
      if (port < 1 || port > 65_535) {
        // The whole list is judged, since a comma in a password splits it over two values.
        String which =
            text.contains("@") ? "value " + (urls.size() + 1) : '"' + Text.shown(value) + '"';
        throw new JetJobException(
            String.format(
                "%s of %s is not a NATS URL: write nats://HOST:PORT or tls://HOST:PORT",
                which, Setting.NATS));
      }
      List<String> given = login(url.group(2));
      if (!urls.isEmpty() && !given.equals(login)) {
        throw Setting.NATS.problem("has URLs with different credentials: give them all the same");
      }
      login = given;
      String scheme = Objects.toString(url.group(1), "nats").toLowerCase(Locale.ROOT);
      urls.add(scheme + "://" + url.group(3) + ":" + port);
    }
    return new Servers(urls, login);
  }

  private static List<String> login(String userInfo) {
    List<String> parts = new ArrayList<>();
    if (userInfo != null && !userInfo.isEmpty()) {
      for (String part : userInfo.split(":", 2)) {
        // The decoder is for forms, where + is a space and a lone % is an error.
        String escaped = part.replaceAll("%(?!\\p{XDigit}{2})", "%25").replace("+", "%2B");
        try {
          parts.add(URLDecoder.decode(escaped, "UTF-8"));
        } catch (UnsupportedEncodingException impossible) {
          throw new AssertionError(impossible);
        }
      }
    }
    return parts;
  }
}
