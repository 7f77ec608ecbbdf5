import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;

/**
 * Runs TPC-B-style transfers and a queue of orders on an in-memory H2 database. The argument is the
 * number of transactions.
 */
public final class Bank {
  private static final int BRANCHES = 10;
  private static final int TELLERS = 100;
  private static final int ACCOUNTS = 70_000;
  private static final int OPEN_ORDERS = 10_000;

  private final Connection connection;
  private final Map<String, PreparedStatement> statements = new HashMap<>();
  private final Random random = new Random(1);
  private int nextOrder;

  private Bank(Connection connection) throws SQLException {
    this.connection = connection;
    try (Statement sql = connection.createStatement()) {
      create(sql, "branches", BRANCHES);
      create(sql, "tellers", TELLERS);
      create(sql, "accounts", ACCOUNTS);
      sql.execute(
          "CREATE TABLE orders(id INT PRIMARY KEY, account INT, amount BIGINT, note VARCHAR)");
      sql.execute("CREATE INDEX ON orders(account)");
    }
    connection.setAutoCommit(false);
    while (nextOrder < OPEN_ORDERS) placeOrder(random.nextInt(ACCOUNTS), random.nextInt(5000));
    connection.commit();
  }

  private void create(Statement sql, String table, int rows) throws SQLException {
    sql.execute("CREATE TABLE " + table + "(id INT PRIMARY KEY, branch INT, balance BIGINT,"
        + " name VARCHAR) AS SELECT X, MOD(X, " + BRANCHES + "), 10000 + X, CONCAT('" + table
        + " number ', X, ', opened at the counter of branch ', MOD(X, " + BRANCHES
        + ")) FROM SYSTEM_RANGE(0, " + (rows - 1) + ")");
  }

  private PreparedStatement bind(String sql, Object... values) throws SQLException {
    PreparedStatement statement = statements.get(sql);
    if (statement == null)
      statements.put(sql, statement = connection.prepareStatement(sql));
    for (int i = 0; i < values.length; i++) statement.setObject(i + 1, values[i]);
    return statement;
  }

  private void placeOrder(int account, long amount) throws SQLException {
    bind("INSERT INTO orders VALUES(?, ?, ?, ?)", nextOrder++, account, amount,
        "transfer of " + amount + " for account " + account)
        .executeUpdate();
  }

  private long transact() throws SQLException {
    int account = random.nextInt(ACCOUNTS);
    int teller = random.nextInt(TELLERS);
    long amount = random.nextInt(10_000) - 5000;
    bind("UPDATE accounts SET balance = balance + ? WHERE id = ?", amount, account).executeUpdate();
    bind("UPDATE tellers SET balance = balance + ? WHERE id = ?", amount, teller).executeUpdate();
    bind("UPDATE branches SET balance = balance + ? WHERE id = ?", amount, teller % BRANCHES)
        .executeUpdate();
    bind("DELETE FROM orders WHERE id = ?", nextOrder - OPEN_ORDERS).executeUpdate();
    placeOrder(account, amount);
    try (
        ResultSet row = bind("SELECT balance FROM accounts WHERE id = ?", account).executeQuery()) {
      row.next();
      long balance = row.getLong(1);
      connection.commit();
      return balance;
    }
  }

  public static void main(String[] args) throws SQLException {
    try (Connection connection = DriverManager.getConnection("jdbc:h2:mem:bank")) {
      Bank bank = new Bank(connection);
      long total = 0;
      for (int remaining = Integer.parseInt(args[0]); remaining > 0; remaining--)
        total += bank.transact();
      System.out.println("balances read: " + total);
    }
  }
}
