package io.jetjob.spring;

import io.jetjob.JobContext;
import io.jetjob.JobHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.springframework.aop.framework.autoproxy.AutoProxyUtils;
import org.springframework.aop.scope.ScopedProxyUtils;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.core.MethodIntrospector;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.annotation.AnnotationUtils;
import org.springframework.scheduling.annotation.Async;
import org.springframework.util.ReflectionUtils;

/** Turns the beans' {@link JetJob} methods into handlers. */
final class JetJobMethods {
  private JetJobMethods() {}

  /** A lazy bean is created only if it has such a method. */
  static Map<String, JobHandler> find(ConfigurableListableBeanFactory beans) {
    Map<String, JobHandler> handlers = new HashMap<>();
    Map<String, Method> owners = new HashMap<>();
    for (String bean : beans.getBeanNamesForType(Object.class)) {
      Class<?> type = AutoProxyUtils.determineTargetClass(beans, bean);
      if (type == null || ScopedProxyUtils.isScopedTarget(bean)) {
        continue;
      }
      for (Method method : annotatedMethods(type)) {
        String name = AnnotatedElementUtils.findMergedAnnotation(method, JetJob.class).value();
        Method other = owners.putIfAbsent(name, method);
        if (other != null) {
          throw problem(method, "has the name \"" + name + "\", and so has " + other);
        }
        handlers.put(name, handler(beans.getBean(bean), type, method));
      }
    }
    return handlers;
  }

  private static Iterable<Method> annotatedMethods(Class<?> type) {
    // Reading the methods of Spring's own beans is slow, and can fail on their optional classes.
    if (type.getName().startsWith("org.springframework.")
        || !AnnotationUtils.isCandidateClass(type, JetJob.class)) {
      return List.of();
    }
    ReflectionUtils.MethodFilter isHandler =
        method -> AnnotatedElementUtils.hasAnnotation(method, JetJob.class);
    return MethodIntrospector.selectMethods(type, isHandler);
  }

  private static JobHandler handler(Object bean, Class<?> type, Method method) {
    List<Class<?>> parameters = List.of(method.getParameterTypes());
    boolean takesParams = parameters.equals(List.of(String.class));
    if (!parameters.isEmpty() && !takesParams && !parameters.equals(List.of(JobContext.class))) {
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
