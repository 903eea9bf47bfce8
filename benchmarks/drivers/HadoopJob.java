// A peer of speed.py; peers.py has its settings.
// HadoopJob [-D key=value]... wordcount|terasort INPUT OUTPUT
import java.io.*;
import java.util.Arrays;
import org.apache.hadoop.conf.*;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.*;
import org.apache.hadoop.mapreduce.*;
import org.apache.hadoop.mapreduce.lib.input.*;
import org.apache.hadoop.mapreduce.lib.output.*;
import org.apache.hadoop.mapreduce.lib.reduce.IntSumReducer;
import org.apache.hadoop.util.*;

public class HadoopJob extends Configured implements Tool {
  public static class Words extends Mapper<LongWritable, Text, Text, IntWritable> {
    final Text word = new Text();
    final IntWritable one = new IntWritable(1);

    protected void map(LongWritable k, Text line, Context c) throws IOException, InterruptedException {
      byte[] b = line.getBytes();
      for (int n = line.getLength(), s = 0, i = 0; i <= n; i++) {
        if (i < n && b[i] != ' ') continue;
        if (i > s) {
          word.set(b, s, i - s);
          c.write(word, one);
        }
        s = i + 1;
      }
    }
  }

  public static class Records extends Mapper<LongWritable, BytesWritable, Text, Text> {
    final Text key = new Text(), value = new Text();

    protected void map(LongWritable k, BytesWritable r, Context c) throws IOException, InterruptedException {
      key.set(r.getBytes(), 0, 10);
      value.set(r.getBytes(), 10, 90);
      c.write(key, value);
    }
  }

  /** Total order over two reducers, cut at the sampled median key. */
  public static class Halves extends Partitioner<Text, Text> implements Configurable {
    Configuration conf;
    Text cut;

    public void setConf(Configuration c) { conf = c; cut = new Text(StringUtils.hexStringToByte(c.get("cut"))); }
    public Configuration getConf() { return conf; }
    public int getPartition(Text k, Text v, int n) { return k.compareTo(cut) < 0 ? 0 : 1; }
  }

  public static class RawOutput extends FileOutputFormat<Text, Text> {
    public RecordWriter<Text, Text> getRecordWriter(TaskAttemptContext c) throws IOException {
      Path p = getDefaultWorkFile(c, "");
      OutputStream out = p.getFileSystem(c.getConfiguration()).create(p);
      return new RecordWriter<>() {
        public void write(Text k, Text v) throws IOException {
          out.write(k.getBytes(), 0, k.getLength());
          out.write(v.getBytes(), 0, v.getLength());
        }
        public void close(TaskAttemptContext c) throws IOException { out.close(); }
      };
    }
  }

  static String medianKey(String file) throws IOException {
    try (RandomAccessFile f = new RandomAccessFile(file, "r")) {
      byte[][] keys = new byte[1000][10];
      for (int i = 0; i < keys.length; i++) {
        f.seek(f.length() / 100 * i / keys.length * 100);
        f.readFully(keys[i]);
      }
      Arrays.sort(keys, Arrays::compareUnsigned);
      return StringUtils.byteToHexString(keys[keys.length / 2]);
    }
  }

  public int run(String[] a) throws Exception {
    FileSystem.getLocal(getConf()).setWriteChecksum(false); // no .crc side files
    FileSystem.getLocal(getConf()).setVerifyChecksum(false);
    Job job = Job.getInstance(getConf());
    job.setNumReduceTasks(2);
    job.setOutputKeyClass(Text.class);
    if (a[0].equals("wordcount")) {
      job.setMapperClass(Words.class);
      job.setCombinerClass(IntSumReducer.class);
      job.setReducerClass(IntSumReducer.class);
      job.setOutputValueClass(IntWritable.class);
    } else {
      job.getConfiguration().set("cut", medianKey(a[1]));
      FixedLengthInputFormat.setRecordLength(job.getConfiguration(), 100);
      job.setInputFormatClass(FixedLengthInputFormat.class);
      job.setMapperClass(Records.class);
      job.setPartitionerClass(Halves.class);
      job.setOutputValueClass(Text.class);
      job.setOutputFormatClass(RawOutput.class);
    }
    FileInputFormat.addInputPath(job, new Path(a[1]));
    FileOutputFormat.setOutputPath(job, new Path(a[2]));
    return job.waitForCompletion(false) ? 0 : 1;
  }

  public static void main(String[] a) throws Exception { System.exit(ToolRunner.run(new HadoopJob(), a)); }
}
