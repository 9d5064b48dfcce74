/** The jetjob SDK. {@link io.jetjob.JobExecutor} makes a program an executor. */
package io.jetjob;
