import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.lang.ref.Reference;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;

/** Writes a synthetic heap dump of about 1 GB, to time `lifeline inspect` on. */
public final class MakeDump {
  private static final class Node {
    Node first;
    Node second;
  }

  private static Object strings() {
    Map<String, int[]> map = new HashMap<>();
    for (int i = 0; i < 5_200_000; i++) {
      map.put("key number " + i, new int[i % 16]);
    }
    return map;
  }

  /** Builds the parser's worst case: tiny objects whose references have no locality. */
  private static Object tangle() {
    Node[] nodes = new Node[21_000_000];
    java.util.Arrays.setAll(nodes, i -> new Node());
    Random random = new Random(1);
    for (Node node : nodes) {
      node.first = nodes[random.nextInt(nodes.length)];
      node.second = nodes[random.nextInt(nodes.length)];
    }
    return nodes;
  }

  /** The arguments are the kind of heap, "strings" or "tangle", and the output path. */
  public static void main(String[] arguments) throws Exception {
    Object heap = arguments[0].equals("strings") ? strings() : tangle();
    ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class)
        .dumpHeap(arguments[1], false);
    Reference.reachabilityFence(heap);
  }
}
