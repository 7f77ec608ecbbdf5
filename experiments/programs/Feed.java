import com.google.gson.Gson;
import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import java.awt.BorderLayout;
import java.awt.Graphics2D;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import javax.swing.JLabel;
import javax.swing.JPanel;
import javax.swing.JTextArea;
import org.jsoup.Jsoup;
import org.jsoup.nodes.Document;
import org.jsoup.nodes.Element;

/**
 * Models the scrolling list of a news reader. Two loader threads parse HTML pages into stories, two
 * LRU caches hold them, and twelve recycled rows paint them. The arguments are a directory of HTML
 * pages and the number of swipes.
 */
public final class Feed {
  private static final int ROWS = 12;
  private static final int PREFETCH = 6;
  private static final int WIDTH = 360;
  private static final int ROW_HEIGHT = 64;

  static final class Link {
    String text;
    String target;
  }

  static final class Story {
    String title;
    List<String> paragraphs;
    List<Link> links;
  }

  static final class Row {
    final JPanel panel = new JPanel(new BorderLayout());
    final JLabel title = new JLabel();
    final JTextArea summary = new JTextArea();
    final JLabel footer = new JLabel();
    Story story;

    Row() {
      summary.setLineWrap(true);
      panel.add(title, BorderLayout.NORTH);
      panel.add(summary, BorderLayout.CENTER);
      panel.add(footer, BorderLayout.SOUTH);
      panel.setSize(WIDTH, ROW_HEIGHT);
    }

    void bind(Story next) {
      if (next == story)
        return;
      story = next;
      title.setText(story.title);
      summary.setText(story.paragraphs.isEmpty() ? "" : story.paragraphs.get(0));
      footer.setText(story.links.size() + " links");
      panel.doLayout();
    }
  }

  private final List<Path> pages;
  private final Gson gson = new Gson();
  private final Map<Integer, Document> documents = lruCache(200);
  private final Map<Integer, Story> stories = lruCache(400);
  private final Map<Integer, Future<Story>> loading = new HashMap<>();
  private final ExecutorService loaders = Executors.newFixedThreadPool(2);
  private final Row[] rows = Stream.generate(Row::new).limit(ROWS).toArray(Row[] ::new);
  private final BufferedImage screen =
      new BufferedImage(WIDTH, ROWS* ROW_HEIGHT, BufferedImage.TYPE_INT_RGB);

  private Feed(List<Path> pages) {
    this.pages = pages;
  }

  private static <V> Map<Integer, V> lruCache(int capacity) {
    return Collections.synchronizedMap(new LinkedHashMap<>(16, 0.75f, true) {
      @Override
      protected boolean removeEldestEntry(Map.Entry<Integer, V> eldest) {
        return size() > capacity;
      }
    });
  }

  private Story load(int position) throws IOException {
    Document document = documents.get(position);
    if (document == null) {
      document = Jsoup.parse(pages.get(position % pages.size()).toFile(), "UTF-8");
      documents.put(position, document);
    }
    JsonArray paragraphs = new JsonArray();
    for (Element paragraph : document.select("p")) paragraphs.add(paragraph.text());
    JsonArray links = new JsonArray();
    for (Element anchor : document.select("a[href]")) {
      JsonObject link = new JsonObject();
      link.addProperty("text", anchor.text());
      link.addProperty("target", anchor.attr("href"));
      links.add(link);
    }
    JsonObject json = new JsonObject();
    json.addProperty("title", document.title());
    json.add("paragraphs", paragraphs);
    json.add("links", links);
    return gson.fromJson(gson.toJson(json), Story.class);
  }

  private void request(int position) {
    if (stories.containsKey(position))
      return;
    loading.computeIfAbsent(position, key -> loaders.submit(() -> load(key)));
  }

  private void show(int top) throws Exception {
    for (int position = top; position < top + ROWS + PREFETCH; position++) request(position);
    Graphics2D canvas = screen.createGraphics();
    for (int position = top; position < top + ROWS; position++) {
      Future<Story> pending = loading.remove(position);
      if (pending != null)
        stories.put(position, pending.get());
      Row row = rows[position % ROWS];
      row.bind(stories.get(position));
      row.panel.paint(canvas);
      canvas.translate(0, ROW_HEIGHT);
    }
    canvas.dispose();
  }

  public static void main(String[] args) throws Exception {
    System.setProperty("java.awt.headless", "true");
    Random random = new Random(1);
    List<Path> pages = new ArrayList<>();
    try (Stream<Path> files = Files.list(Path.of(args[0]))) {
      files.filter(file -> file.toString().endsWith(".html")).sorted().forEach(pages::add);
    }
    Collections.shuffle(pages, random);
    Feed feed = new Feed(pages);
    int top = 0;
    for (int swipe = Integer.parseInt(args[1]); swipe > 0; swipe--) {
      int distance = 2 + random.nextInt(8);
      top = Math.max(0, random.nextInt(4) == 0 ? top - distance : top + distance);
      feed.show(top);
    }
    feed.loaders.shutdown();
    System.out.println("scrolled to story " + top);
  }
}
