"""PySpark's side of python_jobs.py, on two cores.

pyspark_job.py count|pairs FILE DIRECTORY    writes each word and its count
"""

import importlib
import os
import sys
from pathlib import Path

# By name, so that the type checker does not need it.
pyspark = importlib.import_module("pyspark")


def main(job: str, source: str, output: Path) -> None:
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "4g",
        "spark.driver.extraJavaOptions": f"-Dlog4j2.configurationFile={Path(__file__).with_name('log4j2.properties')}",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.local.dir": str(output.parent),
        "spark.python.worker.memory": "2g",
        "spark.shuffle.compress": "false",
        # One split for each core, in which the words are combined the most.
        "spark.hadoop.fs.local.block.size": str(os.path.getsize(source) // 2 + 100),
    }
    with pyspark.SparkContext("local[2]", job, conf=pyspark.SparkConf().setAll(settings.items())) as spark:
        words = spark.textFile(source).flatMap(lambda line: line.split())
        if job == "pairs":
            counts = words.map(lambda word: (word, 1)).reduceByKey(lambda a, b: a + b)
            counts.map(lambda pair: f"{pair[0]}\t{pair[1]}").saveAsTextFile(str(output))
        else:
            output.mkdir()
            with (output / "part-0").open("w") as part:
                part.writelines(f"{word}\t{count}\n" for word, count in words.countByValue().items())


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
