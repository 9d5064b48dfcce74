package io.jetjob.internal;

import io.nats.client.ErrorListener;
import io.nats.client.Options;
import io.nats.client.impl.SocketDataPort;
import java.io.IOException;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.SSLSocketFactory;

/**
 * A socket for jnats that checks the host name in the server's certificate, which its own does not.
 * Public only because jnats loads it by name.
 */
public final class VerifyingDataPort extends SocketDataPort {
  private Options options;

  /** The error listener is the one object of the caller's that jnats lets a port reach. */
  public interface Listener extends ErrorListener {
    /** The host that the server's certificate must name. */
    String certifiedHost();
  }

  @Override
  public void afterConstruct(Options given) {
    options = given;
  }

  @Override
  public void upgradeToSecure() throws IOException {
    SSLSocketFactory factory = options.getSslContext().getSocketFactory();
    String certified = ((Listener) options.getErrorListener()).certifiedHost();
    SSLSocket secure = (SSLSocket) factory.createSocket(socket, certified, port, true);
    SSLParameters parameters = secure.getSSLParameters();
    parameters.setEndpointIdentificationAlgorithm("HTTPS");
    secure.setSSLParameters(parameters);
    secure.startHandshake();
    socket = secure;
    in = secure.getInputStream();
    out = secure.getOutputStream();
    isSecure = true;
  }

  /** TLS 1.3 refuses a client certificate after the handshake, and jnats reports only a timeout. */
  @Override
  public int read(byte[] into, int offset, int length) throws IOException {
    try {
      return super.read(into, offset, length);
    } catch (SSLException alert) {
      options.getErrorListener().exceptionOccurred(null, alert);
      throw alert;
    }
  }
}
