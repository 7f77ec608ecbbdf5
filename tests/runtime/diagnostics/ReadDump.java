import java.io.File;
import org.graalvm.visualvm.lib.jfluid.heap.Heap;
import org.graalvm.visualvm.lib.jfluid.heap.HeapFactory;
import org.graalvm.visualvm.lib.jfluid.heap.Instance;
import org.graalvm.visualvm.lib.jfluid.heap.PrimitiveArrayInstance;

/** Prints what VisualVM's heap library finds in the dump that diagnostics_test writes. */
public final class ReadDump {
  private static Object getElements(Object array) {
    return ((PrimitiveArrayInstance) array).getValues();
  }

  public static void main(String[] arguments) throws Exception {
    Heap heap = HeapFactory.createHeap(new File(arguments[0]));
    Instance leaf = heap.getJavaClassByName("app.Leaf").getInstances().get(0);
    Instance name = (Instance) leaf.getValueOfField("name");
    System.out.println(heap.getSummary().getTotalLiveInstances() + " objects");
    System.out.println(leaf.getValueOfField("id") + " " + leaf.getValueOfField("ratio"));
    System.out.println(getElements(leaf.getValueOfField("numbers")));
    System.out.println(getElements(name.getValueOfField("value")));
    System.out.println(leaf.getNearestGCRootPointer().getJavaClass().getName());
    System.out.println(leaf.getRetainedSize() > leaf.getSize());
  }
}
