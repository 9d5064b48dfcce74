package io.jetjob;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.util.Arrays;
import java.util.Base64;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

final class TlsTest {
  @TempDir static Path directory;

  private static Certificate certificate;
  private static byte[] pkcs8;
  private static Map<Setting, String> files;

  @BeforeAll
  static void makeACertificateForLocalhost() throws Exception {
    String keytool = Path.of(System.getProperty("java.home"), "bin", "keytool").toString();
    String arguments =
        "-J-XX:TieredStopAtLevel=1 -genkeypair -keyalg EC -groupname secp256r1 -alias a"
            + " -dname CN=test -ext SAN=dns:localhost -keystore keys -storepass secret";
    var command = new ProcessBuilder(keytool);
    command.command().addAll(Arrays.asList(arguments.split(" ")));
    assertEquals(0, command.directory(directory.toFile()).start().waitFor());
    char[] password = "secret".toCharArray();
    KeyStore store = KeyStore.getInstance(directory.resolve("keys").toFile(), password);
    certificate = store.getCertificate("a");
    pkcs8 = store.getKey("a", password).getEncoded();
    String cert = pem("CERTIFICATE", certificate.getEncoded());
    files =
        Map.of(
            Setting.NATS_TLS_CA, cert,
            Setting.NATS_TLS_CERT, cert,
            Setting.NATS_TLS_KEY, pem("PRIVATE KEY", pkcs8));
  }

  /** Written as a Windows editor would. */
  private static String pem(String label, byte[] der) throws IOException {
    String text =
        "%c-----BEGIN %s-----\r\n%s\r\n-----END %2$s-----"
            .formatted(0xfeff, label, Base64.getMimeEncoder().encodeToString(der));
    return Files.writeString(directory.resolve(label), text).toString();
  }

  @Test
  void aKeyInTheOlderFormIsRead() throws IOException {
    // The SEC 1 key ends the PKCS #8 form, whose header is longer if the key is.
    byte[] sec1 = Arrays.copyOfRange(pkcs8, pkcs8[1] < 0 ? 29 : 28, pkcs8.length);
    var values = Map.of(Setting.NATS_TLS_KEY, pem("EC PRIVATE KEY", sec1));
    var file = new SettingFile(Setting.NATS_TLS_KEY, values);
    assertArrayEquals(pkcs8, Tls.privateKey(file, certificate.getPublicKey()).getEncoded());
  }

  @Test
  void aTrustedCertificateMustAlsoNameTheHost() throws Exception {
    assertTrue(shakesHands("localhost"));
    assertFalse(shakesHands("127.0.0.1"));
  }

  /** Judged by a server that greets as NATS does, and then waits for the login. */
  private static boolean shakesHands(String host) throws Exception {
    SSLContext context = Tls.context(files);
    try (var server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      var builder =
          JobExecutor.builder("billing")
              .environment(Map.of())
              .name("worker")
              .dataDir(directory.resolve(host))
              .nats("nats://" + host + ":" + server.getLocalPort())
              .natsTlsCa(Path.of(files.get(Setting.NATS_TLS_CA)));
      var executor = CompletableFuture.supplyAsync(builder::start);
      try (Socket plain = server.accept()) {
        plain.getOutputStream().write("INFO {\"tls_required\":true}\r\n".getBytes(UTF_8));
        var secure = (SSLSocket) context.getSocketFactory().createSocket(plain, null, true);
        return secure.getInputStream().read() == 'C';
      } catch (IOException refused) {
        return false;
      } finally {
        executor.thenAccept(JobExecutor::close).exceptionally(refusal -> null).join();
      }
    }
  }
}
