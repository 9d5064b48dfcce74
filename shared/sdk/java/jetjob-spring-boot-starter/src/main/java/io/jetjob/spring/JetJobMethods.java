package io.jetjob.spring;

import static java.util.stream.Collectors.toList;

import io.jetjob.JobContext;
import io.jetjob.JobHandler;
import io.jetjob.JobOptions;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import org.springframework.aop.framework.autoproxy.AutoProxyUtils;
import org.springframework.aop.scope.ScopedProxyUtils;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.core.MethodIntrospector;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.annotation.AnnotationUtils;
import org.springframework.core.annotation.MergedAnnotation;
import org.springframework.core.annotation.MergedAnnotationPredicates;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.core.annotation.MergedAnnotations.SearchStrategy;
import org.springframework.scheduling.annotation.Async;
import org.springframework.util.ReflectionUtils;

/** Turns the beans' {@link JetJob} methods into handlers. */
final class JetJobMethods {
  private JetJobMethods() {}

  /** A handler, with the jobs that are declared for it. */
  static final class Found {
    final Method method;
    final JobHandler handler;
    final List<JobOptions> jobs = new ArrayList<>();

    Found(Method method, JobHandler handler) {
      this.method = method;
      this.handler = handler;
    }
  }

  /** A lazy bean is created only if it has such a method. */
  static Map<String, Found> find(ConfigurableListableBeanFactory beans) {
    Map<String, Found> handlers = new TreeMap<>();
    UnaryOperator<String> placeholders =
        text -> Objects.toString(beans.resolveEmbeddedValue(text), "");
    for (String bean : beans.getBeanNamesForType(Object.class)) {
      Class<?> type = AutoProxyUtils.determineTargetClass(beans, bean);
      if (type == null || ScopedProxyUtils.isScopedTarget(bean)) {
        continue;
      }
      for (Method method : annotatedMethods(type)) {
        JobHandler handler = handler(beans.getBean(bean), type, method);
        Set<String> names = new HashSet<>();
        for (JetJob annotation : annotations(method)) {
          String name = placeholders.apply(annotation.value());
          Found other = names.add(name) ? handlers.put(name, new Found(method, handler)) : null;
          if (other != null) {
            throw problem(method, "has the name \"" + name + "\", and so has " + other.method);
          }
          try {
            Declaration.read(annotation, placeholders).ifPresent(handlers.get(name).jobs::add);
          } catch (RuntimeException wrong) {
            throw problem(
                method,
                "declares a wrong job for the handler \"" + name + "\": " + wrong.getMessage());
          }
        }
      }
    }
    return handlers;
  }

  /** Those of the nearest method that has any, so that an override replaces what it inherits. */
  private static List<JetJob> annotations(Method method) {
    return MergedAnnotations.from(method, SearchStrategy.TYPE_HIERARCHY).stream(JetJob.class)
        .filter(MergedAnnotationPredicates.firstRunOf(MergedAnnotation::getAggregateIndex))
        .map(MergedAnnotation::synthesize)
        .collect(toList());
  }

  private static Iterable<Method> annotatedMethods(Class<?> type) {
    // Reading the methods of Spring's own beans is slow, and can fail on their optional classes.
    if (type.getName().startsWith("org.springframework.")
        || !AnnotationUtils.isCandidateClass(type, JetJob.class)) {
      return Collections.emptyList();
    }
    ReflectionUtils.MethodFilter isHandler = method -> !annotations(method).isEmpty();
    return MethodIntrospector.selectMethods(type, isHandler);
  }

  private static JobHandler handler(Object bean, Class<?> type, Method method) {
    List<Class<?>> parameters = Arrays.asList(method.getParameterTypes());
    boolean takesParams = parameters.equals(Arrays.asList(String.class));
    if (!parameters.isEmpty()
        && !takesParams
        && !parameters.equals(Arrays.asList(JobContext.class))) {
      throw problem(method, "must take nothing, a JobContext or a String");
    }
    // A status object or a future would count as a success, whatever it held.
    if (method.getReturnType() != void.class && method.getReturnType() != String.class) {
      throw problem(method, "must return void or String, and throw to fail");
    }
    if (AnnotatedElementUtils.hasAnnotation(method, Async.class)
        || AnnotatedElementUtils.hasAnnotation(type, Async.class)) {
      throw problem(method, "must not be @Async: its attempt would end before its work");
    }
    // Called through the bean's proxy, so that advice such as @Transactional applies.
    Method invocable = AopUtils.selectInvocableMethod(method, bean.getClass());
    ReflectionUtils.makeAccessible(invocable);
    return job -> {
      Object[] arguments =
          parameters.isEmpty() ? new Object[0] : new Object[] {takesParams ? job.params() : job};
      try {
        return (String) invocable.invoke(bean, arguments);
      } catch (InvocationTargetException wrapper) {
        ReflectionUtils.rethrowException(wrapper.getTargetException());
        throw wrapper;
      }
    };
  }

  private static IllegalStateException problem(Method method, String what) {
    return new IllegalStateException("the @JetJob method " + method + " " + what);
  }
}
