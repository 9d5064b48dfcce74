package io.jetjob;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.Map;

/** A small text file that a setting names. */
final class SettingFile {
  private static final int MOST_BYTES = 4 * 1024 * 1024;
  private static final char BYTE_ORDER_MARK = 0xfeff;

  private final Setting setting;
  private final Path path;

  SettingFile(Setting setting, Map<Setting, String> values) {
    this.setting = setting;
    path = Settings.path(setting, values.get(setting));
  }

  String text() {
    try (InputStream file = new FileInputStream(path.toFile())) {
      ByteArrayOutputStream bytes = new ByteArrayOutputStream();
      byte[] block = new byte[8192];
      for (int read; bytes.size() < MOST_BYTES && (read = file.read(block)) >= 0; ) {
        bytes.write(block, 0, read);
      }
      return Text.strip(new String(bytes.toByteArray(), UTF_8).replace(BYTE_ORDER_MARK, '\n'));
    } catch (IOException cause) {
      throw problem(Text.rootCause(cause).replace(path + " ", "it cannot be read "));
    }
  }

  JetJobException problem(String what) {
    return new JetJobException("cannot use " + path + " as " + setting + ": " + what);
  }
}
