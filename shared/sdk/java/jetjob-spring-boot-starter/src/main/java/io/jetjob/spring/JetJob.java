package io.jetjob.spring;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Makes a bean's method a handler. It takes nothing, a {@link io.jetjob.JobContext}, or the params
 * as a String. It returns nothing, or the message of its success as a String.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
public @interface JetJob {
  /** The name that jobs give as their {@code handler}. */
  String value();
}
