"""Spark SQL's side of sql.py, on two cores: pyspark_sql.py SCRATCH FILE...

Runs each file's query on the Parquet files of the current directory. For each it prints a line of JSON, with
the seconds that it took in the open session and its rows as text.
"""

import importlib
import json
import os
import re
import sys
import time
from pathlib import Path

# By name, so that the type checker does not need it.
pyspark = importlib.import_module("pyspark")
pyspark_sql = importlib.import_module("pyspark.sql")

TABLE = re.compile(r"'(\w+)\.parquet'")


def main(scratch: str, *files: str) -> None:
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    settings = {
        "spark.master": "local[2]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "8g",
        "spark.driver.extraJavaOptions": f"-Dlog4j2.configurationFile={Path(__file__).with_name('log4j2.properties')}",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.local.dir": scratch,
        "spark.sql.warehouse.dir": f"{scratch}/warehouse",
        # The default of 200 is meant for a cluster.
        "spark.sql.shuffle.partitions": "8",
    }
    builder = pyspark_sql.SparkSession.builder.config(conf=pyspark.SparkConf().setAll(settings.items()))
    with builder.getOrCreate() as spark:
        for file in files:
            query, start = Path(file).read_text(), time.perf_counter()
            for name in set(TABLE.findall(query)):
                spark.read.parquet(os.path.abspath(f"{name}.parquet")).createOrReplaceTempView(name)
            rows = spark.sql(TABLE.sub(r"\1", query)).collect()
            texts = [["" if cell is None else str(cell) for cell in row] for row in rows]
            print(json.dumps({"seconds": time.perf_counter() - start, "rows": texts}))


if __name__ == "__main__":
    main(*sys.argv[1:])
