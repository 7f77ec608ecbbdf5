import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import javax.tools.FileObject;
import javax.tools.ForwardingJavaFileManager;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileManager;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.ToolProvider;

/**
 * Models a build server: javac repeatedly compiles a renamed copy of the JDK's java.util.regex in
 * one process. The arguments are the path of the JDK's src.zip and the number of builds.
 */
public final class Compile {
  private static final String SOURCE_DIRECTORY = "java.base/java/util/regex";
  private static final List<String> OPTIONS = List.of("-proc:none", "-nowarn", "-g",
      "--add-exports", "java.base/jdk.internal.util=ALL-UNNAMED", "--add-exports",
      "java.base/jdk.internal.util.regex=ALL-UNNAMED", "--add-exports",
      "java.base/sun.text=ALL-UNNAMED");

  private static JavaFileObject source(Path file) throws IOException {
    String text = Files.readString(file).replace("java.util.regex", "copy.regex");
    URI name = URI.create("string:///" + file.getFileName());
    return new SimpleJavaFileObject(name, JavaFileObject.Kind.SOURCE) {
      @Override
      public CharSequence getCharContent(boolean ignoreEncodingErrors) {
        return text;
      }
    };
  }

  private static JavaFileManager discardingOutput(JavaFileManager files) {
    return new ForwardingJavaFileManager<>(files) {
      @Override
      public JavaFileObject getJavaFileForOutput(
          Location location, String name, JavaFileObject.Kind kind, FileObject sibling) {
        return new SimpleJavaFileObject(URI.create("null:///" + name), kind) {
          @Override
          public OutputStream openOutputStream() {
            return OutputStream.nullOutputStream();
          }
        };
      }
    };
  }

  public static void main(String[] args) throws IOException {
    List<JavaFileObject> sources = new ArrayList<>();
    try (FileSystem zip = FileSystems.newFileSystem(Path.of(args[0]));
        Stream<Path> files = Files.list(zip.getPath(SOURCE_DIRECTORY))) {
      for (Path file : files.sorted().toList()) sources.add(source(file));
    }
    JavaCompiler javac = ToolProvider.getSystemJavaCompiler();
    try (JavaFileManager files = discardingOutput(javac.getStandardFileManager(null, null, null))) {
      for (int remaining = Integer.parseInt(args[1]); remaining > 0; remaining--) {
        if (!javac.getTask(null, files, null, OPTIONS, null, sources).call())
          System.exit(1);
      }
    }
    System.out.println("compiled " + sources.size() + " files");
  }
}
