import com.sun.management.OperatingSystemMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Ports gcbench, binary-trees and splay from tools/inputs/workloads/ to Java, statement for
 * statement. The arguments are the workload, the scale, and the bytes to allocate, which only splay
 * uses. It warms up, prints "start", runs once, and prints the measurements as one line of JSON.
 */
public final class Peers {
  private static final int SHORT_RUNS = 16;
  // The size of one entry in ART's object layout, which is what `lifeline run --length` counts.
  private static final long SPLAY_ENTRY_BYTES = 4624;

  // Whatever is stored here escapes, so the JIT cannot drop its allocation.
  static Object sink;

  interface Workload {
    /** Builds the starting heap, untimed. */
    default void prepare() {}

    void run();
  }

  static int log2(double scale) {
    return (int) Math.round(Math.log(scale) / Math.log(2));
  }

  static long treeSize(int depth) {
    return (2L << depth) - 1;
  }

  record GcBench(int depth, int arrayLength) implements Workload {
    static final class Node {
      Node left;
      Node right;
      int i;
      int j;

      Node(Node left, Node right) {
        this.left = left;
        this.right = right;
      }

      Node() {}
    }

    static void populate(int depth, Node node) {
      if (depth == 0)
        return;
      node.left = new Node();
      node.right = new Node();
      populate(depth - 1, node.left);
      populate(depth - 1, node.right);
    }

    static Node topDown(int depth) {
      Node root = new Node();
      populate(depth, root);
      return root;
    }

    static Node bottomUp(int depth) {
      return depth == 0 ? new Node() : new Node(bottomUp(depth - 1), bottomUp(depth - 1));
    }

    static void drop(Node tree) {
      sink = tree;
      sink = null;
    }

    static void construct(int depth, long trees) {
      for (long i = 0; i < trees; i++) drop(topDown(depth));
      for (long i = 0; i < trees; i++) drop(bottomUp(depth));
    }

    @Override
    public void run() {
      drop(bottomUp(depth + 2));
      Node longLived = topDown(depth);
      double[] array = new double[arrayLength];
      for (int i = 0; i < arrayLength / 2; i++) array[i] = 1.0 / i;
      for (int d = 4; d <= depth; d += 2) construct(d, 2 * treeSize(depth + 2) / treeSize(d));
      sink = new Object[] {longLived, array};
    }
  }

  record BinaryTrees(int depth) implements Workload {
    record Node(Node left, Node right) {}

    static Node bottomUp(int depth) {
      return depth == 0 ? new Node(null, null) : new Node(bottomUp(depth - 1), bottomUp(depth - 1));
    }

    static int count(Node node) {
      return node.left == null ? 1 : 1 + count(node.left) + count(node.right);
    }

    static void check(Node tree, int depth) {
      if (count(tree) != treeSize(depth))
        throw new AssertionError("a tree lost nodes");
    }

    @Override
    public void run() {
      check(bottomUp(depth + 1), depth + 1);
      Node longLived = bottomUp(depth);
      for (int d = 4; d <= depth; d += 2) {
        for (long i = 1L << (depth - d + 4); i > 0; i--) check(bottomUp(d), d);
      }
      check(longLived, depth);
    }
  }

  static final class Splay implements Workload {
    static final class Node {
      Node left;
      Node right;
      Object value;
      long key;
    }

    record Pair(Object left, Object right) {}

    private final int size;
    private final long replacements;
    // An ART string is one object, so a byte array matches it better than a String does.
    private final byte[] text =
        "String for key 0123456789abcdef in leaf node".getBytes(StandardCharsets.US_ASCII);
    private final Node dummy = new Node();
    private Node root;
    private long seed = 1;

    Splay(int size, long replacements) {
      this.size = size;
      this.replacements = replacements;
    }

    private long nextKey() {
      long z = seed += 0x9e3779b97f4a7c15L;
      z = (z ^ (z >>> 30)) * 0xbf58476d1ce4e5b9L;
      z = (z ^ (z >>> 27)) * 0x94d049bb133111ebL;
      return z ^ (z >>> 31);
    }

    private Pair payload(int depth) {
      if (depth == 0)
        return new Pair(new int[] {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, text.clone());
      return new Pair(payload(depth - 1), payload(depth - 1));
    }

    private void splay(long key) {
      Node left = dummy;
      Node right = dummy;
      Node current = root;
      while (key != current.key) {
        if (key < current.key) {
          if (current.left == null)
            break;
          if (key < current.left.key) {
            Node child = current.left;
            current.left = child.right;
            child.right = current;
            current = child;
            if (current.left == null)
              break;
          }
          right = right.left = current;
          current = current.left;
        } else {
          if (current.right == null)
            break;
          if (key > current.right.key) {
            Node child = current.right;
            current.right = child.left;
            child.left = current;
            current = child;
            if (current.right == null)
              break;
          }
          left = left.right = current;
          current = current.right;
        }
      }
      left.right = current.left;
      right.left = current.right;
      current.left = dummy.right;
      current.right = dummy.left;
      dummy.left = dummy.right = null;
      root = current;
    }

    private long insert() {
      long key = nextKey();
      for (int i = 0; i < 16; i++) text[15 + i] = (byte) ('a' + (key >>> 4 * i & 15));
      Pair value = payload(5);
      Node node = new Node();
      node.key = key;
      node.value = value;
      if (root != null) {
        splay(key);
        if (key > root.key) {
          node.left = root;
          node.right = root.right;
          root.right = null;
        } else {
          node.right = root;
          node.left = root.left;
          root.left = null;
        }
      }
      root = node;
      return key;
    }

    private void replace() {
      long key = insert();
      for (Node node = root.left; node != null; node = node.right) key = node.key;
      splay(key);
      Node right = root.right;
      root = root.left;
      if (root == null) {
        root = right;
      } else {
        splay(key);
        root.right = right;
      }
    }

    @Override
    public void prepare() {
      for (int i = 0; i < size; i++) insert();
    }

    @Override
    public void run() {
      for (long i = 0; i < replacements; i++) replace();
    }
  }

  static Workload create(String name, double scale, long replacements) {
    int shift = log2(scale);
    return switch (name) {
      case "gcbench" -> new GcBench(16 + shift, (int) Math.scalb(500_000.0, shift));
      case "binary-trees" -> new BinaryTrees(18 + shift);
      case "splay" -> new Splay((int) (8000 * scale), replacements);
      default -> throw new IllegalArgumentException("no workload is called " + name);
    };
  }

  static void warmUp(String name, double scale, long replacements) {
    // The short runs make the JIT compile every method. The final, full-size run lets the
    // collector's adaptive sizing converge.
    for (int i = 0; i <= SHORT_RUNS; i++) {
      int divisor = i < SHORT_RUNS ? 64 : 1;
      Workload workload = create(name, scale / divisor, replacements / divisor);
      workload.prepare();
      workload.run();
      sink = null;
    }
  }

  static long peakRssBytes() throws IOException {
    String status = Files.readString(Path.of("/proc/self/status"));
    return 1024 * Long.parseLong(status.replaceAll("(?s).*VmHWM:\\s*(\\d+).*", "$1"));
  }

  public static void main(String[] args) throws IOException {
    double scale = Double.parseDouble(args[1]);
    long replacements = (Long.parseLong(args[2]) - 1) / SPLAY_ENTRY_BYTES + 1;
    var system = (OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
    warmUp(args[0], scale, replacements);
    Workload workload = create(args[0], scale, replacements);
    workload.prepare();
    System.gc();
    System.out.println("start");
    long cpu = system.getProcessCpuTime();
    long wall = System.nanoTime();
    workload.run();
    wall = System.nanoTime() - wall;
    cpu = system.getProcessCpuTime() - cpu;
    System.out.println("{\"wall_ms\": " + wall / 1e6 + ", \"cpu_ms\": " + cpu / 1e6
        + ", \"peak_rss_bytes\": " + peakRssBytes() + "}");
  }
}
