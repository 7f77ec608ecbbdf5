package org.objectweb.asm;

/** Simulates a program's own, incompatible copy of ASM. */
public final class ClassReader {
  public static String owner() {
    return "the program's ASM";
  }
}
