// A peer of speed.py; peers.py has its settings.
// SparkJob wordcount|terasort INPUT OUTPUT   (settings come as -Dspark.* properties)
import static org.apache.spark.sql.functions.*;
import org.apache.hadoop.fs.FileSystem;
import org.apache.spark.sql.*;

public class SparkJob {
  public static void main(String[] a) throws Exception {
    SparkSession spark = SparkSession.builder().appName(a[0]).getOrCreate();
    FileSystem.getLocal(spark.sparkContext().hadoopConfiguration()).setWriteChecksum(false);
    Dataset<Row> lines = spark.read().text(a[1]);
    if (a[0].equals("wordcount"))
      lines.select(explode(split(col("value"), " ")).as("w")).groupBy("w").count()
          .select(concat_ws("\t", col("w"), col("count"))).write().text(a[2]);
    else // the key is the line's prefix, so ordering by line is ordering by key
      lines.sort("value").write().option("lineSep", "\r\n").text(a[2]);
    spark.stop();
  }
}
