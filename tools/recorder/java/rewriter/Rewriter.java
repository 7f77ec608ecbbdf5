import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodTooLargeException;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;

/**
 * Adds hooks to the class files that agent/rewriter.cc sends. Each message is a 4-byte length
 * followed by that many bytes. The first message is the class file of the hooks. Each request is
 * then answered by two messages: the rewritten class, and the names of the newly numbered fields.
 */
final class Rewriter {
  private static final byte[] UNCHANGED = {};

  private final Map<List<String>, Integer> fieldNumbers = new HashMap<>();
  private final ByteArrayOutputStream newFields = new ByteArrayOutputStream();

  public static void main(String[] arguments) {
    var in = new DataInputStream(new BufferedInputStream(System.in));
    var out = new DataOutputStream(
        new BufferedOutputStream(new FileOutputStream(FileDescriptor.out), 1 << 16));
    try (InputStream hooks = Rewriter.class.getClassLoader().getResourceAsStream(
             "hooks/java/lang/LifelineHooks.class")) {
      send(out, hooks.readAllBytes());
      for (var rewriter = new Rewriter();; rewriter.newFields.reset()) {
        out.flush();
        send(out, rewriter.rewrite(in.readNBytes(in.readInt())));
        send(out, rewriter.newFields.toByteArray());
      }
    } catch (IOException programEnded) {
      System.exit(0);
    }
  }

  private static void send(DataOutputStream out, byte[] message) throws IOException {
    out.writeInt(message.length);
    out.write(message);
  }

  int getFieldNumber(String owner, String name) {
    List<String> field = List.of(owner, name);
    Integer existing = fieldNumbers.putIfAbsent(field, fieldNumbers.size());
    if (existing != null) {
      return existing;
    }
    try {
      var names = new DataOutputStream(newFields);
      names.writeUTF(owner);
      names.writeUTF(name);
    } catch (IOException impossible) {
      throw new UncheckedIOException(impossible);
    }
    return fieldNumbers.size() - 1;
  }

  // If the hooks make a method exceed the JVM's 64 KB limit, it is rewritten without read hooks,
  // and then without any hooks. Snapshots repair the stores that are not hooked.
  private byte[] rewrite(byte[] classFile) {
    Map<String, Integer> overflows = new HashMap<>();
    while (true) {
      try {
        return rewrite(classFile, overflows);
      } catch (MethodTooLargeException tooLarge) {
        String method = tooLarge.getMethodName().concat(tooLarge.getDescriptor());
        if (overflows.merge(method, 1, Integer::sum) > 2) {
          return UNCHANGED;
        }
      } catch (RuntimeException malformedOrTooLarge) {
        return UNCHANGED; // The JVM reports a malformed class as it would without the recorder.
      }
    }
  }

  private byte[] rewrite(byte[] classFile, Map<String, Integer> overflows) {
    var reader = new ClassReader(classFile);
    var writer = new ClassWriter(reader, 0);
    reader.accept(new ClassVisitor(Opcodes.ASM9, writer) {
      @Override
      public MethodVisitor visitMethod(
          int access, String name, String descriptor, String signature, String[] exceptions) {
        MethodVisitor method = super.visitMethod(access, name, descriptor, signature, exceptions);
        int overflowed = overflows.getOrDefault(name.concat(descriptor), 0);
        return overflowed == 2 ? method : new HookInserter(method, Rewriter.this, overflowed == 0);
      }
    }, 0);
    return writer.toByteArray();
  }
}
