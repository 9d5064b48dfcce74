package io.jetjob;

import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicInteger;

/** Makes named threads that do not keep the JVM alive, and see the application's classes. */
final class Daemons implements ThreadFactory {
  private final ClassLoader classes = Thread.currentThread().getContextClassLoader();
  private final AtomicInteger made = new AtomicInteger();
  private final String purpose;

  Daemons(String purpose) {
    this.purpose = purpose;
  }

  @Override
  public Thread newThread(Runnable task) {
    Thread thread = new Thread(task, "jetjob-" + purpose + "-" + made.incrementAndGet());
    thread.setDaemon(true);
    thread.setContextClassLoader(classes);
    return thread;
  }
}
