import com.xxl.job.core.context.XxlJobHelper;
import com.xxl.job.core.executor.impl.XxlJobSimpleExecutor;
import com.xxl.job.core.handler.annotation.XxlJob;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** An application on xxl-job-core. Arguments: the admin's URL, a token, an app and a port. */
public final class Executor {
  /** Runs until a file named by the params exists. */
  @XxlJob("hold")
  public void hold() throws InterruptedException {
    String params = XxlJobHelper.getJobParam();
    System.out.println("started " + params);
    XxlJobHelper.log("shard {} of {}", XxlJobHelper.getShardIndex(), XxlJobHelper.getShardTotal());
    try {
      while (!Files.exists(Path.of(params))) {
        Thread.sleep(50);
      }
    } catch (InterruptedException interruption) {
      System.out.println("stopped " + params);
      throw interruption;
    }
    XxlJobHelper.log("完成");
    XxlJobHelper.handleSuccess("完成 " + params);
  }

  @XxlJob("echo")
  public void echo() {
    XxlJobHelper.handleSuccess(XxlJobHelper.getJobParam());
  }

  @XxlJob("fail")
  public void fail() {
    throw new IllegalStateException("no such table");
  }

  public static void main(String[] args) throws InterruptedException {
    XxlJobSimpleExecutor executor = new XxlJobSimpleExecutor();
    executor.setAdminAddresses(args[0]);
    executor.setAccessToken(args[1]);
    executor.setAppname(args[2]);
    executor.setIp("127.0.0.1");
    executor.setPort(Integer.parseInt(args[3]));
    executor.setLogPath(Path.of(args[2] + "-logs").toAbsolutePath().toString());
    executor.setXxlJobBeanList(List.of(new Executor()));
    executor.start();
    Runtime.getRuntime().addShutdownHook(new Thread(executor::destroy));
    Thread.currentThread().join();
  }
}
