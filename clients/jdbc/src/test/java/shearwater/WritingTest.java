package shearwater;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.math.BigDecimal;
import java.sql.Date;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Types;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class WritingTest extends Connected {
  @BeforeEach
  @Override
  void connect() throws SQLException {
    connection = DriverManager.getConnection("jdbc:arrow-flight-sql://" + setting("TEST_WRITABLE") + "?useEncryption=false");
  }

  int update(String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      return statement.executeUpdate(sql);
    }
  }

  @Test
  void eachWayOfExecutingWritesOnce() throws SQLException {
    assertEquals(0, update("CREATE TABLE once (n integer)"));
    assertEquals(2, update("INSERT INTO once VALUES (1), (2)"));
    try (Statement statement = connection.createStatement()) {
      assertFalse(statement.execute("INSERT INTO once VALUES (3)"));
      assertEquals(1, statement.getUpdateCount());
    }
    connection.prepareStatement("INSERT INTO once VALUES (0)").close();
    try (PreparedStatement plain = connection.prepareStatement("INSERT INTO once VALUES (4)");
        PreparedStatement bound = connection.prepareStatement("INSERT INTO once VALUES (?)")) {
      assertEquals(1, plain.executeUpdate());
      bound.setInt(1, 5);
      assertEquals(1, bound.executeUpdate());
      bound.setInt(1, 6);
      bound.execute(); // as a query, in this version of the driver
    }
    assertRows(query("SELECT n FROM once ORDER BY n"), "1", "2", "3", "4", "5", "6");
    assertEquals(2, update("DELETE FROM once WHERE n > 4"));
  }

  @Test
  void aBatchIsAllOrNothing() throws SQLException {
    update("CREATE TABLE batched (n smallint, name text, price numeric(5,2), ratio real, day date)");
    try (PreparedStatement insert = connection.prepareStatement("INSERT INTO batched VALUES (?, ?, ?, ?, ?)")) {
      insert.executeBatch();
      addRows(insert, 12_000);
      assertArrayEquals(new int[] {12_000}, insert.executeBatch());
      addRows(insert, 33_000);
      assertFails("out of range", insert::executeBatch);
    }
    assertRows(query("SELECT count(*), count(name), sum(price), max(ratio), max(day)::text FROM batched"), "12000|0|15000.00|0.1|2024-02-29");
  }

  /** The driver sends its last batch again when it has no rows. */
  @Test
  void aBatchOfNoneDoublesNothing() throws SQLException {
    update("CREATE TABLE resent (n smallint, name text, price numeric(5,2), ratio real, day date)");
    String sql = "INSERT INTO resent VALUES (?, ?, ?, ?, ?)";
    try (PreparedStatement insert = connection.prepareStatement(sql);
        PreparedStatement other = connection.prepareStatement(sql);
        PreparedStatement delete = connection.prepareStatement("DELETE FROM resent WHERE n = ?")) {
      for (int n = 0; n < 2; n++) {
        delete.setInt(1, n);
        delete.addBatch();
      }
      delete.executeBatch();
      for (int count : new int[] {1000, 3}) {
        addRows(insert, count);
        insert.executeBatch();
        assertFails("only after addBatch()", insert::executeBatch);
        assertFails("only after addBatch()", insert::executeBatch);
      }
      assertFails("only after addBatch()", delete::executeBatch);
      addRows(other, 3);
      other.executeBatch();
      other.executeUpdate();
      other.executeUpdate();
    }
    assertRows(query("SELECT count(*) FROM resent"), "1008");
  }

  static void addRows(PreparedStatement insert, int count) throws SQLException {
    for (int n = 0; n < count; n++) {
      insert.setInt(1, n);
      insert.setNull(2, Types.VARCHAR);
      insert.setBigDecimal(3, new BigDecimal("1.25"));
      insert.setFloat(4, 0.1f);
      insert.setDate(5, Date.valueOf("2024-02-29"));
      insert.addBatch();
    }
  }

  @Test
  void metadataKnowsViewsAndWriting() throws SQLException {
    update("CREATE VIEW answer AS SELECT 42 AS n");
    assertRows(rows(connection.getMetaData().getTables(null, "public", "%", new String[] {"VIEW"}), "TABLE_NAME", "TABLE_TYPE"), "answer|VIEW");
    assertRows(rows(connection.getMetaData().getColumns(null, null, "answer", "%"), "COLUMN_NAME"), "n");
    assertFalse(connection.getMetaData().isReadOnly());
    assertTrue(connection.getMetaData().supportsBatchUpdates());
  }
}
