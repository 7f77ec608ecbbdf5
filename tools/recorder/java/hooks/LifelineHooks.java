package java.lang;

import jdk.internal.misc.Unsafe;
import jdk.internal.vm.annotation.DontInline;
import jdk.internal.vm.annotation.ForceInline;
import jdk.internal.vm.annotation.Hidden;

/**
 * The hooks that rewritten code calls after each reference store and before reads. They append the
 * records that agent/access_log.h defines. The class is in java.lang so that every module and class
 * loader can access it. It never allocates, and its frames are hidden from stack traces.
 */
public final class LifelineHooks {
  private static final Unsafe UNSAFE = Unsafe.getUnsafe();
  private static final long CURSOR = getConstant(0);
  private static final long RECORDS = getConstant(1);
  private static final long RECORD_MASK = getConstant(2) - 1;
  private static final long HEAP_TOP = getConstant(3);
  private static final int READ = 1 << 31;
  private static final int MAX_READ_PERIOD = 512;
  // Each thread counts its reads in Thread.stackSize, which is unused once the thread has started.
  // A shared counter would cause cache line contention.
  private static final long READ_COUNT_OFFSET = UNSAFE.objectFieldOffset(Thread.class, "stackSize");

  private LifelineHooks() {}

  private static native long getConstant(int index);

  @Hidden
  @DontInline
  public static void store(Object holder, Object value, int location) {
    long record = RECORDS + 16 * (UNSAFE.getAndAddLong(null, CURSOR, 1) & RECORD_MASK);
    // Epsilon has no barriers, so at an address outside the heap this writes the compressed oop.
    UNSAFE.putReference(null, record + 4, value);
    UNSAFE.putInt(null, record + 8, location);
    UNSAFE.putInt(null, record + 12, (int) (UNSAFE.getLong(null, HEAP_TOP) >>> 3));
    UNSAFE.putReference(null, record, holder);
  }

  @Hidden
  @ForceInline
  public static void storeElement(Object[] array, int index) {
    store(array, array[index], index);
  }

  @Hidden
  @ForceInline
  public static void read(Object holder) {
    readElement(holder, 0);
  }

  @Hidden
  @ForceInline
  public static void readElement(Object array, int index) {
    Thread thread = Thread.currentThread();
    int count = UNSAFE.getInt(thread, READ_COUNT_OFFSET) + 1;
    UNSAFE.putInt(thread, READ_COUNT_OFFSET, count);
    if ((count & (MAX_READ_PERIOD - 1)) == 0) {
      sampleRead(array, index);
    }
  }

  // The sampling period is random, so that it cannot synchronize with a loop of the program.
  @Hidden
  @DontInline
  private static void sampleRead(Object holder, int index) {
    long random = UNSAFE.getLong(null, CURSOR) * 0x9e3779b97f4a7c15L;
    UNSAFE.putInt(Thread.currentThread(), READ_COUNT_OFFSET, (int) (random >>> 55));
    store(holder, null, READ | index);
  }

  @Hidden
  @ForceInline
  public static void arraycopy(Object source, int from, Object target, int to, int length) {
    System.arraycopy(source, from, target, to, length);
    if (target instanceof Object[]) {
      storeElements((Object[]) target, to, length, source == target && from < to);
    }
  }

  // Logs the stores in an order that is valid for an element-by-element overlapping copy.
  @Hidden
  @DontInline
  private static void storeElements(Object[] array, int first, int length, boolean backwards) {
    for (int i = 0; i < length; i++) {
      storeElement(array, first + (backwards ? length - 1 - i : i));
    }
  }

  @Hidden
  private static void storeAt(Object holder, long offset, Object value) {
    long index = (offset - Unsafe.ARRAY_OBJECT_BASE_OFFSET) >> 2;
    store(holder, value, (int) (holder instanceof Object[] ? index : offset));
  }

  // VarHandles, reflection, atomics and Unsafe's other stores all call one of these five.

  @Hidden
  public static void putReference(Unsafe unsafe, Object holder, long offset, Object value) {
    unsafe.putReference(holder, offset, value);
    storeAt(holder, offset, value);
  }

  @Hidden
  public static void putReferenceVolatile(Unsafe unsafe, Object holder, long offset, Object value) {
    unsafe.putReferenceVolatile(holder, offset, value);
    storeAt(holder, offset, value);
  }

  @Hidden
  public static boolean compareAndSetReference(
      Unsafe unsafe, Object holder, long offset, Object expected, Object value) {
    boolean stored = unsafe.compareAndSetReference(holder, offset, expected, value);
    if (stored) {
      storeAt(holder, offset, value);
    }
    return stored;
  }

  @Hidden
  public static Object compareAndExchangeReference(
      Unsafe unsafe, Object holder, long offset, Object expected, Object value) {
    Object previous = unsafe.compareAndExchangeReference(holder, offset, expected, value);
    if (previous == expected) {
      storeAt(holder, offset, value);
    }
    return previous;
  }

  @Hidden
  public static Object getAndSetReference(Unsafe unsafe, Object holder, long offset, Object value) {
    Object previous;
    do {
      previous = unsafe.getReferenceVolatile(holder, offset);
    } while (!compareAndSetReference(unsafe, holder, offset, previous, value));
    return previous;
  }
}
