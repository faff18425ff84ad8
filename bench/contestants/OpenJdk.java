import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.StringReader;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.SplittableRandom;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.LinkedTransferQueue;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntConsumer;
import java.util.function.IntFunction;

/**
 * The workloads of ../workloads on OpenJDK's executors. Each line of input, such as "workload=empty workers=2
 * ...", asks for one sample, which is answered with one line of names and values. The process outlives its
 * samples so that it stays warm.
 */
public final class OpenJdk {
  private static final long MILLISECOND = 1_000_000;
  private static final long HOUR = TimeUnit.HOURS.toNanos(1);
  private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();

  /** Counts its tasks in the middle of an array, so that no other thread writes near the count. */
  private static final class Worker extends Thread {
    private static final int MIDDLE = 16;
    private final AtomicLongArray cell = new AtomicLongArray(2 * MIDDLE);

    Worker(Runnable body) {
      super(body);
      setDaemon(true);
    }

    static void count() {
      AtomicLongArray own = ((Worker) currentThread()).cell;
      own.setRelease(MIDDLE, own.getPlain(MIDDLE) + 1);
    }

    long counted() {
      return cell.get(MIDDLE);
    }
  }

  /** Processor time is that of the Java threads, which leaves out the collector and the compiler. */
  private static final class Meter {
    private final long cpu = cpuTime();
    private final long start = System.nanoTime();

    private static long cpuTime() {
      return Arrays.stream(THREADS.getAllThreadIds()).map(id -> Math.max(0, THREADS.getThreadCpuTime(id))).sum();
    }

    double seconds() {
      return (System.nanoTime() - start) / 1e9;
    }

    Map<String, Double> per(long operations) {
      double wall = System.nanoTime() - start;
      double spent = cpuTime() - cpu;
      return new HashMap<>(
          Map.of("ns", wall / operations, "cpu_ns", spent / operations, "cpu_percent", 100 * spent / wall));
    }
  }

  private interface Round {
    void run(int count) throws Exception;
  }

  private final Properties given = new Properties();
  private final List<Worker> workers = new CopyOnWriteArrayList<>();
  private final int tasks;
  private final ThreadPoolExecutor pool;
  private long awaited;
  private long cancelled;

  private OpenJdk(String request) throws IOException {
    given.load(new StringReader(request.replace(' ', '\n')));
    tasks = number("tasks");
    int threads = number("workers");
    pool = given.containsKey("queue")
        ? new ThreadPoolExecutor(threads, threads, 0, TimeUnit.SECONDS, makeQueue(), this::makeWorker)
        : new ScheduledThreadPoolExecutor(threads, this::makeWorker);
    pool.prestartAllCoreThreads();
  }

  public static void main(String[] arguments) throws Exception {
    var input = new BufferedReader(new InputStreamReader(System.in));
    for (String request = input.readLine(); request != null; request = input.readLine()) {
      new OpenJdk(request).sample().forEach((name, value) -> System.out.print(name + " " + value + " "));
      System.out.println();
    }
  }

  private int number(String name) {
    return Integer.parseInt(given.getProperty(name));
  }

  private BlockingQueue<Runnable> makeQueue() {
    return switch (given.getProperty("queue")) {
      case "LinkedBlockingQueue" -> new LinkedBlockingQueue<>();
      case "LinkedTransferQueue" -> new LinkedTransferQueue<>();
      case "ArrayBlockingQueue" -> new ArrayBlockingQueue<>(tasks + 100_000); // Never full.
      default -> throw new IllegalArgumentException("no queue named " + given.getProperty("queue"));
    };
  }

  private Thread makeWorker(Runnable body) {
    var worker = new Worker(body);
    workers.add(worker);
    return worker;
  }

  private Map<String, Double> sample() throws Exception {
    Map<String, Double> figures = switch (given.getProperty("workload")) {
      case "empty" -> flood(Worker::count);
      case "work" -> flood(workingTask(number("work_ns")));
      case "chains" -> timeRounds(this::chains);
      case "round-trip" -> timeRounds(this::roundTrips);
      case "trickle" -> trickle();
      case "timers" -> scheduleAndCancel((ScheduledThreadPoolExecutor) pool);
      case "lateness" -> lateness((ScheduledThreadPoolExecutor) pool);
      default -> throw new IllegalArgumentException("no workload named " + given.getProperty("workload"));
    };
    pool.shutdownNow();
    if (!pool.awaitTermination(1, TimeUnit.MINUTES)) throw new IllegalStateException("the pool did not stop");
    verify();
    return figures;
  }

  private long counted() {
    long sum = cancelled;
    for (Worker worker : workers) sum += worker.counted();
    return sum;
  }

  private void verify() {
    if (counted() != awaited) throw new IllegalStateException("ran " + counted() + " tasks of " + awaited);
  }

  private void await(long more) {
    awaited += more;
    long start = System.nanoTime();
    while (counted() < awaited) {
      if (System.nanoTime() - start > 60_000 * MILLISECOND) verify();
      LockSupport.parkNanos(10_000);
    }
  }

  private void complete(Round round, int count) throws Exception {
    round.run(count);
    await(count);
  }

  private Map<String, Double> timeRounds(Round round) throws Exception {
    complete(round, Math.max(1, Math.min(tasks / 4, 20_000)));
    double seconds = Double.parseDouble(given.getProperty("seconds"));
    var spent = new Meter();
    long operations = 0;
    do {
      complete(round, tasks);
      operations += tasks;
    } while (spent.seconds() < seconds);
    return spent.per(operations);
  }

  private static int shareOf(int total, int parts, int index) {
    return total / parts + (index < total % parts ? 1 : 0);
  }

  private static double median(long[] samples) {
    Arrays.sort(samples);
    return samples[(samples.length - 1) / 2];
  }

  private static Runnable workingTask(long length) {
    return () -> {
      long start = System.nanoTime();
      while (System.nanoTime() - start < length) {}
      Worker.count();
    };
  }

  private void produce(Runnable task, int count) {
    for (int left = count; left != 0; --left) pool.execute(task);
  }

  private Map<String, Double> flood(Runnable task) throws Exception {
    int producers = number("producers");
    ExecutorService others = Executors.newFixedThreadPool(producers, Worker::new);
    Map<String, Double> figures = timeRounds(count -> {
      var produced = new CountDownLatch(producers - 1);
      for (int producer = 1; producer < producers; ++producer) {
        int share = shareOf(count, producers, producer);
        others.execute(() -> {
          produce(task, share);
          produced.countDown();
        });
      }
      produce(task, shareOf(count, producers, 0));
      produced.await();
      pool.submit(() -> {}).get();
    });
    others.shutdown();
    return figures;
  }

  private void link(CountDownLatch ended, int left) {
    if (left == 0) {
      ended.countDown();
      return;
    }
    Worker.count();
    pool.execute(() -> link(ended, left - 1));
  }

  private void chains(int count) throws InterruptedException {
    int chains = number("chains");
    var ended = new CountDownLatch(chains);
    for (int chain = 0; chain < chains; ++chain) {
      int length = shareOf(count, chains, chain);
      pool.execute(() -> link(ended, length));
    }
    ended.await();
  }

  private void roundTrips(int count) throws Exception {
    for (int index = 0; index < count; ++index) {
      int sent = index;
      Future<Integer> result = pool.submit(() -> {
        Worker.count();
        return sent;
      });
      if (result.get() != sent) throw new IllegalStateException("a task's result came back wrong");
    }
  }

  private long[] drip(int count, long period) {
    var latencies = new long[count];
    long next = System.nanoTime();
    for (int index = 0; index < count; ++index) {
      next += period;
      while (next - System.nanoTime() > 0) LockSupport.parkNanos(next - System.nanoTime());
      int slot = index;
      long posted = System.nanoTime();
      pool.execute(() -> {
        latencies[slot] = System.nanoTime() - posted;
        Worker.count();
      });
    }
    await(count);
    return latencies;
  }

  private Map<String, Double> trickle() {
    drip(50 * tasks, 2_000); // Often enough for the compiler to notice.
    var spent = new Meter();
    long[] latencies = drip(tasks, MILLISECOND);
    Map<String, Double> figures = spent.per(tasks);
    figures.put("latency_ns", median(latencies));
    return figures;
  }

  private static double liveBytes() {
    System.gc();
    return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
  }

  private Map<String, Double> scheduleAndCancel(ScheduledThreadPoolExecutor timers) throws Exception {
    timers.setRemoveOnCancelPolicy(true);
    var random = new SplittableRandom(1);
    IntFunction<Future<?>> schedule =
        slot -> timers.schedule(() -> {}, random.nextLong(HOUR, 2 * HOUR), TimeUnit.NANOSECONDS);
    double bytesBefore = liveBytes();
    var slots = new Future<?>[number("pending")];
    Arrays.setAll(slots, schedule);
    double bytesEach = (liveBytes() - bytesBefore) / slots.length;

    IntConsumer replace = slot -> {
      if (slots[slot].cancel(false)) ++cancelled;
      slots[slot] = schedule.apply(slot);
    };
    Map<String, Double> figures = timeRounds(count -> {
      int oldest = (int) (cancelled % slots.length);
      for (int left = count; left != 0; --left) {
        replace.accept(oldest);
        if (++oldest == slots.length) oldest = 0;
      }
    });
    Map<String, Double> newest = timeRounds(count -> {
      for (int left = count; left != 0; --left) replace.accept(0);
    });
    figures.put("newest_ns", newest.get("ns"));
    figures.put("bytes_each", bytesEach);
    return figures;
  }

  private long[] repeat(ScheduledThreadPoolExecutor timers, int count, long period) throws InterruptedException {
    var late = new long[count];
    var left = new CountDownLatch(count);
    Runnable run = () -> {
      int index = count - (int) left.getCount();
      if (index == count) return;
      late[index] = System.nanoTime();
      Worker.count();
      left.countDown();
    };
    long earliest = System.nanoTime() + period;
    var series = timers.scheduleAtFixedRate(run, period, period, TimeUnit.NANOSECONDS);
    long next = series.getDelay(TimeUnit.NANOSECONDS) + System.nanoTime();
    long first = earliest + Math.floorMod(next - earliest, period);
    left.await();
    series.cancel(false);
    await(count);
    Arrays.setAll(late, index -> late[index] - (first + index * period));
    return late;
  }

  private Map<String, Double> lateness(ScheduledThreadPoolExecutor timers) throws InterruptedException {
    repeat(timers, 50 * tasks, 2_000); // Often enough for the compiler to notice.
    var spent = new Meter();
    long[] late = repeat(timers, tasks, MILLISECOND);
    Map<String, Double> figures = spent.per(tasks);
    figures.put("latency_ns", median(late));
    return figures;
  }
}
