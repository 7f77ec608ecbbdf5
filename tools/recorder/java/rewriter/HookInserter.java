import java.util.Set;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;

/**
 * Inserts calls to LifelineHooks into one method. It adds no branches and no local variables, so
 * the stack map frames stay valid, and the original instruction throws the same exceptions.
 */
final class HookInserter extends MethodVisitor implements Opcodes {
  private static final String HOOKS = "java/lang/LifelineHooks";
  private static final String UNSAFE = "jdk/internal/misc/Unsafe";
  private static final Set<String> UNSAFE_STORES = Set.of("putReference", "putReferenceVolatile",
      "compareAndSetReference", "compareAndExchangeReference", "getAndSetReference");
  private static final int NUMBERED_FIELD = 1 << 30;
  private static final int EXTRA_STACK = 4;

  private final Rewriter rewriter;
  private final boolean hookReads;
  private boolean lastLoadWasThis;
  private boolean hookedReadOfThis;

  HookInserter(MethodVisitor next, Rewriter rewriter, boolean hookReads) {
    super(ASM9, next);
    this.rewriter = rewriter;
    this.hookReads = hookReads;
  }

  @Override
  public void visitVarInsn(int opcode, int variable) {
    lastLoadWasThis = opcode == ALOAD && variable == 0;
    super.visitVarInsn(opcode, variable);
  }

  @Override
  public void visitFieldInsn(int opcode, String owner, String name, String descriptor) {
    if (opcode == GETFIELD) {
      hookFieldRead();
    }
    lastLoadWasThis = false;
    boolean isReference = descriptor.charAt(0) == 'L' || descriptor.charAt(0) == '[';
    if (!isReference || opcode == GETFIELD || opcode == GETSTATIC) {
      super.visitFieldInsn(opcode, owner, name, descriptor);
      return;
    }
    super.visitInsn(opcode == PUTFIELD ? DUP2 : DUP);
    super.visitFieldInsn(opcode, owner, name, descriptor);
    if (opcode == PUTSTATIC) {
      super.visitLdcInsn(Type.getObjectType(owner));
      super.visitInsn(SWAP);
    }
    super.visitLdcInsn(NUMBERED_FIELD | rewriter.getFieldNumber(owner, name));
    callHook("store", "(Ljava/lang/Object;Ljava/lang/Object;I)V");
  }

  // Only a method's first read of `this` is hooked. The others touch the same page, and are by far
  // the most common reads.
  private void hookFieldRead() {
    if (!hookReads || (lastLoadWasThis && hookedReadOfThis)) {
      return;
    }
    hookedReadOfThis |= lastLoadWasThis;
    super.visitInsn(DUP);
    callHook("read", "(Ljava/lang/Object;)V");
  }

  @Override
  public void visitInsn(int opcode) {
    lastLoadWasThis = false;
    if (hookReads && opcode >= IALOAD && opcode <= SALOAD) {
      super.visitInsn(DUP2);
      callHook("readElement", "(Ljava/lang/Object;I)V");
    }
    if (opcode != AASTORE) {
      super.visitInsn(opcode);
      return;
    }
    // Turns the operand stack (array, index, value) into (array, index, array, index, value).
    for (int shuffle : new int[] {DUP_X2, POP, DUP2_X1, DUP2_X1, POP2}) {
      super.visitInsn(shuffle);
    }
    super.visitInsn(AASTORE);
    callHook("storeElement", "([Ljava/lang/Object;I)V");
  }

  @Override
  public void visitMethodInsn(
      int opcode, String owner, String name, String descriptor, boolean isInterface) {
    lastLoadWasThis = false;
    if (owner.equals("java/lang/System") && name.equals("arraycopy")) {
      callHook(name, descriptor);
    } else if (owner.equals(UNSAFE) && UNSAFE_STORES.contains(name)) {
      callHook(name, "(Ljdk/internal/misc/Unsafe;".concat(descriptor.substring(1)));
    } else {
      super.visitMethodInsn(opcode, owner, name, descriptor, isInterface);
    }
  }

  @Override
  public void visitMaxs(int stack, int locals) {
    super.visitMaxs(stack + EXTRA_STACK, locals);
  }

  private void callHook(String name, String descriptor) {
    super.visitMethodInsn(INVOKESTATIC, HOOKS, name, descriptor, false);
  }
}
