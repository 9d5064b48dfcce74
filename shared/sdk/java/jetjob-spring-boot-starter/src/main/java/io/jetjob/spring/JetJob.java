package io.jetjob.spring;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Repeatable;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import java.util.concurrent.TimeUnit;

/**
 * Makes a bean's method a handler. It takes nothing, a {@link io.jetjob.JobContext}, or the params
 * as a String. It returns nothing, or the message of its success as a String.
 *
 * <p>With anything beside {@link #value}, it also declares a job, whose fields are those of
 * docs/jobs.md. Repeat it to declare several. Any text may have {@code ${...}} placeholders, and
 * empty text counts as not given.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
@Repeatable(JetJob.List.class)
public @interface JetJob {
  /** The default of a number that is not given. */
  int UNSET = Integer.MIN_VALUE;

  /** The name that jobs give as their {@code handler}. */
  String value();

  /** The job's name. The default is the handler's. */
  String name() default "";

  /** As in {@code @Scheduled}: six fields or a macro. With {@code -}, no job is declared. */
  String cron() default "";

  /** The zone of {@link #cron}. The default is the JVM's, as in {@code @Scheduled}. */
  String zone() default "";

  /** The job's {@code every}, in {@link #timeUnit}. */
  long fixedRate() default -1;

  /** A number in {@link #timeUnit}, or a duration such as {@code PT30S} or {@code 30s}. */
  String fixedRateString() default "";

  /** The job's {@code delay}, in {@link #timeUnit}. */
  long fixedDelay() default -1;

  /** Written as {@link #fixedRateString} is. */
  String fixedDelayString() default "";

  /** The unit of each duration that is a plain number. */
  TimeUnit timeUnit() default TimeUnit.MILLISECONDS;

  String calendar() default "";

  String onHoliday() default "";

  int businessDay() default UNSET;

  String params() default "";

  int retries() default UNSET;

  /** Written as {@link #fixedRateString} is. */
  String retryBackoff() default "";

  /** Written as {@link #fixedRateString} is. */
  String timeout() default "";

  String overlap() default "";

  String misfire() default "";

  String route() default "";

  int shards() default UNSET;

  String pool() default "";

  int priority() default UNSET;

  String description() default "";

  /**
   * Any field as {@code NAME=VALUE}, such as {@code schedule.jitter=30s} or {@code
   * retries=${retries}}. A whole number, a boolean, and what starts with a bracket, a brace or a
   * quote are read as JSON, and the rest as text.
   */
  String[] fields() default {};

  /** Holds a repeated annotation. */
  @Documented
  @Retention(RetentionPolicy.RUNTIME)
  @Target(ElementType.METHOD)
  @interface List {
    JetJob[] value();
  }
}
