-- Canada's suppliers who hold more of a forest part than half of what they shipped in a year.
SELECT s_name, s_address
FROM 'supplier.parquet', 'nation.parquet'
WHERE s_nationkey = n_nationkey AND n_name = 'CANADA'
  AND s_suppkey IN (
      SELECT ps_suppkey
      FROM 'partsupp.parquet'
      WHERE ps_partkey IN (SELECT p_partkey FROM 'part.parquet' WHERE p_name LIKE 'forest%')
        AND ps_availqty > (
            SELECT 0.5 * sum(l_quantity)
            FROM 'lineitem.parquet'
            WHERE l_partkey = ps_partkey AND l_suppkey = ps_suppkey
              AND l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1994-01-01' + INTERVAL 1 YEAR))
ORDER BY s_name;
