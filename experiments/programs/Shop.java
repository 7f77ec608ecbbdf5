import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;
import org.mozilla.javascript.Context;
import org.mozilla.javascript.Function;
import org.mozilla.javascript.Scriptable;

/**
 * An application server that runs a web shop, written in JavaScript, on Rhino. Many visitors'
 * sessions grow side by side until each leaves. The arguments are the path of the script and the
 * number of requests.
 */
public final class Shop {
  private static final int VISITORS = 600;
  private static final int PRODUCTS = 2000;
  private static final int MEAN_VISIT = 60; // The mean number of requests in a session.
  private static final String[] WORDS = {"red", "steel", "garden", "lamp", "wool", "chair",
      "travel", "kettle", "oak", "desk", "glass", "rain", "boots", "cotton", "radio", "clock"};

  private static String nextRequest(Random random, int visitor) {
    // Squaring makes a few products popular.
    int product = (int) (Math.pow(random.nextDouble(), 2) * PRODUCTS);
    int choice = random.nextInt(100);
    String action = random.nextInt(MEAN_VISIT) == 0 ? "leave"
        : choice < 55                               ? "view"
        : choice < 75                               ? "search"
        : choice < 92                               ? "add"
        : choice < 97                               ? "remove"
                                                    : "checkout";
    return "{\"session\":\"s" + visitor + "\",\"action\":\"" + action + "\",\"product\":" + product
        + ",\"query\":\"" + WORDS[random.nextInt(WORDS.length)] + "\"}";
  }

  public static void main(String[] args) throws IOException {
    try (Context context = Context.enter()) {
      context.setLanguageVersion(Context.VERSION_ES6);
      Scriptable scope = context.initStandardObjects();
      context.evaluateString(scope, Files.readString(Path.of(args[0])), args[0], 1, null);
      Function open = (Function) scope.get("open", scope);
      open.call(context, scope, scope, new Object[] {PRODUCTS, String.join(" ", WORDS)});
      Function handle = (Function) scope.get("handle", scope);
      Random random = new Random(1);
      long sent = 0;
      for (int remaining = Integer.parseInt(args[1]); remaining > 0; remaining--) {
        Object[] request = {nextRequest(random, random.nextInt(VISITORS))};
        sent += Context.toString(handle.call(context, scope, scope, request)).length();
      }
      System.out.println("sent " + sent + " characters");
    }
  }
}
