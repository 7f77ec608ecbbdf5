import java.lang.instrument.Instrumentation;
import java.lang.invoke.MethodHandles;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.objectweb.asm.ClassReader;

/** The program that record_test.cc records. The test counts its nested classes in the trace. */
public final class Subject {
  static class Base {
    static Object name; // Has the same name as an instance field of java.lang.Class.
    Object next;
  }

  static final class Link extends Base implements Cloneable {
    Object item;

    Link copy() throws CloneNotSupportedException {
      return (Link) clone();
    }
  }

  static final class Transient {}

  static final class Cloned {}

  static final class Captured {}

  static final class Weak {}

  static final class Soft {}

  static final class OnStack {}

  static final class Shared {}

  static final class Broken {
    static int value = Integer.parseInt("");
  }

  static Instrumentation instrumentation;
  static Object[] retained = new Object[16];
  static Object transientObject;
  static Object garbage;

  // Each stored reference is overwritten at once, so only a hook can observe it.
  static void storeInEveryWay() throws Throwable {
    Link link = new Link();
    link.next = new Transient();
    link.next = null;
    transientObject = new Transient();
    transientObject = null;
    Link.name = new Transient();
    Link.name = null;
    Object[] source = {new Transient()};
    Object[] target = new Object[1];
    System.arraycopy(source, 0, target, 0, 1);
    source[0] = target[0] = null;
    var handle = MethodHandles.lookup().findVarHandle(Link.class, "item", Object.class);
    handle.compareAndSet(link, (Object) null, (Object) new Transient());
    handle.setRelease(link, (Object) null);
    Link.class.getDeclaredField("item").set(link, new Transient());
    link.item = null;
    var atomic = new AtomicReferenceArray<Object>(3);
    atomic.getAndSet(2, new Transient());
    atomic.set(2, null);
  }

  static void retainObjects() throws Exception {
    Link original = new Link();
    original.item = new Cloned();
    retained[0] = original.copy();
    Captured captured = new Captured();
    retained[1] = (Supplier<Object>) () -> captured;
    retained[2] = new WeakReference<>(new Weak());
    retained[3] = new SoftReference<>(new Soft());
    retained[4] = "x".repeat(100_001);
    retained[5] = "λ".repeat(100_002);
  }

  static void runThreads() throws Exception {
    Thread[] threads = new Thread[8];
    for (int t = 0; t < threads.length; t++) {
      int slot = 8 + t;
      threads[t] = new Thread(() -> {
        for (int i = 0; i < 1000; i++) {
          Link link = new Link();
          link.item = new Shared();
          link.next = retained[slot];
          retained[slot] = link;
          garbage = new long[200];
        }
      });
      threads[t].start();
    }
    for (Thread thread : threads) thread.join();
  }

  // Without TLABs, these threads are nearly always in the JVM's allocator.
  static void churn() {
    for (int t = 0; t < 4; t++) {
      new Thread(() -> {
        for (int i = 0; i < 25_000; i++) garbage = new Transient[50];
      }).start();
    }
  }

  // As a -javaagent it runs before the recorder starts, and leaves a class in the error state.
  public static void premain(String options, Instrumentation instance) {
    instrumentation = instance;
    try {
      new Broken();
    } catch (ExceptionInInitializerError expected) {
      garbage = expected;
    }
  }

  public static void main(String[] arguments) throws Throwable {
    if (arguments[0].equals("churn")) {
      churn();
      return;
    }
    if (arguments[0].equals("retransform")) {
      instrumentation.retransformClasses(Class.forName("java.lang.LifelineHooks"), Subject.class);
      storeInEveryWay();
      // A snapshot needs more local references to these threads than JNI guarantees by default.
      for (int i = 0; i < 100; ++i) {
        Thread idleThread = new Thread(LockSupport::park);
        idleThread.setDaemon(true);
        idleThread.start();
      }
      System.out.println("done");
      return;
    }
    if (arguments[0].equals("shapes")) {
      Object onStack = new OnStack();
      storeInEveryWay();
      retainObjects();
      runThreads();
      System.out.println(ClassReader.owner() + " " + System.getenv("_JAVA_OPTIONS"));
      System.exit(3);
      System.out.println(onStack);
    }
    Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("shutdown hook")));
    if (arguments[0].equals("wait")) {
      Files.writeString(Path.of(arguments[1]), Long.toString(ProcessHandle.current().pid()));
      Thread.sleep(600_000);
    }
    while (arguments[0].equals("endless")) {
      garbage = new long[10_000];
      Thread.sleep(1);
    }
    while (true) garbage = new byte[1 << 29];
  }
}
