import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.jgrapht.Graph;
import org.jgrapht.GraphPath;
import org.jgrapht.Graphs;
import org.jgrapht.alg.shortestpath.BidirectionalDijkstraShortestPath;
import org.jgrapht.graph.DefaultWeightedEdge;
import org.jgrapht.graph.SimpleWeightedGraph;

/**
 * A dispatcher on JGraphT: it routes a fleet over a city's streets while traffic changes and
 * roadworks close and reopen them. The argument is the number of trips.
 */
public final class Routes {
  private static final int SIDE = 220; // Junctions along each side of the city.
  private static final int REACH = 25; // The maximum length of a trip along each axis, in blocks.
  private static final int VEHICLES = 2000;
  private static final int ROADWORKS = 300;

  record Junction(int x, int y) {}

  record Closure(Junction from, Junction to) {}

  private final Graph<Junction, DefaultWeightedEdge> streets =
      new SimpleWeightedGraph<>(DefaultWeightedEdge.class);
  private final Junction[][] junctions = new Junction[SIDE][SIDE];
  private final List<GraphPath<Junction, DefaultWeightedEdge>> fleet = new ArrayList<>();
  private final List<Closure> closures = new ArrayList<>();
  private final Random random = new Random(1);

  private Routes() {
    for (int x = 0; x < SIDE; x++) {
      for (int y = 0; y < SIDE; y++) {
        streets.addVertex(junctions[x][y] = new Junction(x, y));
        if (x > 0)
          open(junctions[x - 1][y], junctions[x][y]);
        if (y > 0)
          open(junctions[x][y - 1], junctions[x][y]);
      }
    }
  }

  private double travelSeconds() {
    return 20 + 60 * random.nextDouble();
  }

  private void open(Junction from, Junction to) {
    Graphs.addEdge(streets, from, to, travelSeconds());
  }

  private Junction anywhere() {
    return junctions[random.nextInt(SIDE)][random.nextInt(SIDE)];
  }

  private int near(int coordinate) {
    return Math.max(0, Math.min(SIDE - 1, coordinate + random.nextInt(2 * REACH + 1) - REACH));
  }

  private void moveRoadworks() {
    Junction from = anywhere();
    List<Junction> neighbours = Graphs.neighborListOf(streets, from);
    if (neighbours.size() < 3)
      return;
    Junction to = neighbours.get(random.nextInt(neighbours.size()));
    streets.removeEdge(from, to);
    closures.add(new Closure(from, to));
    if (closures.size() > ROADWORKS) {
      Closure finished = closures.remove(random.nextInt(closures.size()));
      open(finished.from(), finished.to());
    }
  }

  private double dispatch() {
    Junction from = anywhere();
    Junction to = junctions[near(from.x())][near(from.y())];
    var route = BidirectionalDijkstraShortestPath.findPathBetween(streets, from, to);
    if (route == null)
      return 0;
    for (DefaultWeightedEdge street : route.getEdgeList()) {
      streets.setEdgeWeight(street, (streets.getEdgeWeight(street) + travelSeconds()) / 2);
    }
    if (fleet.size() < VEHICLES) {
      fleet.add(route);
    } else {
      fleet.set(random.nextInt(VEHICLES), route);
    }
    return route.getWeight();
  }

  public static void main(String[] args) {
    Routes city = new Routes();
    double seconds = 0;
    for (int remaining = Integer.parseInt(args[0]); remaining > 0; remaining--) {
      city.moveRoadworks();
      seconds += city.dispatch();
    }
    System.out.println("drove for " + Math.round(seconds / 3600) + " hours");
  }
}
