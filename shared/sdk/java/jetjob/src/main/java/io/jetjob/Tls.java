package io.jetjob;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.Arrays;
import java.util.Base64;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.KeyManager;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;

/** Builds a TLS context from PEM files, for which Java has no call of its own. */
final class Tls {
  private static final Pattern CERTIFICATE =
      Pattern.compile("-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----");
  private static final Pattern KEY =
      Pattern.compile("-----BEGIN (RSA |EC )?PRIVATE KEY-----([^-]+)-----END");

  /** The stores never leave memory. */
  private static final char[] NO_PASSWORD = {};

  private Tls() {}

  static SSLContext context(Map<Setting, String> values) {
    boolean hasCa = values.containsKey(Setting.NATS_TLS_CA);
    boolean hasCert = values.containsKey(Setting.NATS_TLS_CERT);
    try {
      if (!hasCa && !hasCert) {
        return SSLContext.getDefault();
      }
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(hasCert ? identity(values) : null, hasCa ? trust(values) : null, null);
      return context;
    } catch (GeneralSecurityException | IOException cause) {
      throw new JetJobException("cannot set up TLS: " + Text.rootCause(cause));
    }
  }

  private static TrustManager[] trust(Map<Setting, String> values)
      throws GeneralSecurityException, IOException {
    KeyStore store = emptyStore();
    for (Certificate authority : certificates(new SettingFile(Setting.NATS_TLS_CA, values))) {
      store.setCertificateEntry("ca" + store.size(), authority);
    }
    TrustManagerFactory factory =
        TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
    factory.init(store);
    return factory.getTrustManagers();
  }

  private static KeyManager[] identity(Map<Setting, String> values)
      throws GeneralSecurityException, IOException {
    Certificate[] chain = certificates(new SettingFile(Setting.NATS_TLS_CERT, values));
    SettingFile keyFile = new SettingFile(Setting.NATS_TLS_KEY, values);
    KeyStore store = emptyStore();
    store.setKeyEntry("client", privateKey(keyFile, chain[0].getPublicKey()), NO_PASSWORD, chain);
    KeyManagerFactory factory =
        KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
    factory.init(store, NO_PASSWORD);
    return factory.getKeyManagers();
  }

  private static KeyStore emptyStore() throws GeneralSecurityException, IOException {
    KeyStore store = KeyStore.getInstance("JKS");
    store.load(null, null);
    return store;
  }

  private static Certificate[] certificates(SettingFile file) {
    StringBuilder pem = new StringBuilder();
    for (Matcher found = CERTIFICATE.matcher(file.text()); found.find(); ) {
      pem.append(found.group()).append('\n');
    }
    String problem = "it holds no certificate in well-formed PEM";
    if (pem.length() == 0) {
      throw file.problem(problem);
    }
    try {
      return CertificateFactory.getInstance("X.509")
          .generateCertificates(new ByteArrayInputStream(pem.toString().getBytes(UTF_8)))
          .toArray(new Certificate[0]);
    } catch (CertificateException malformed) {
      throw file.problem(problem);
    }
  }

  static PrivateKey privateKey(SettingFile file, PublicKey publicKey) {
    Matcher pem = KEY.matcher(file.text());
    if (!pem.find()) {
      throw file.problem("it holds no unencrypted private key in well-formed PEM");
    }
    try {
      byte[] key = Base64.getMimeDecoder().decode(pem.group(2));
      PKCS8EncodedKeySpec spec =
          new PKCS8EncodedKeySpec(pem.group(1) == null ? key : pkcs8(key, publicKey));
      return KeyFactory.getInstance(publicKey.getAlgorithm()).generatePrivate(spec);
    } catch (GeneralSecurityException | IllegalArgumentException malformed) {
      throw file.problem("it holds no " + publicKey.getAlgorithm() + " key for the certificate");
    }
  }

  /** Wraps a PKCS #1 or SEC 1 key: a version, the public key's algorithm, and the key itself. */
  private static byte[] pkcs8(byte[] key, PublicKey publicKey) {
    byte[] info = publicKey.getEncoded();
    int start = 2 + (info[1] < 0 ? info[1] & 0x7f : 0);
    byte[] algorithm = Arrays.copyOfRange(info, start, start + 2 + info[start + 1]);
    return der(0x30, der(0x02, new byte[1]), algorithm, der(0x04, key));
  }

  private static byte[] der(int tag, byte[]... parts) {
    int length = Arrays.stream(parts).mapToInt(part -> part.length).sum();
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    out.write(tag);
    if (length > 0xff) {
      out.write(0x82);
      out.write(length >> 8);
    } else if (length > 0x7f) {
      out.write(0x81);
    }
    out.write(length);
    Arrays.stream(parts).forEach(part -> out.write(part, 0, part.length));
    return out.toByteArray();
  }
}
