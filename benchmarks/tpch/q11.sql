-- The parts that make up the most of Germany's stock. Dividing by the count suits the bound to any scale.
SELECT ps_partkey, sum(ps_supplycost * ps_availqty) AS worth
FROM 'partsupp.parquet', 'supplier.parquet', 'nation.parquet'
WHERE ps_suppkey = s_suppkey AND s_nationkey = n_nationkey AND n_name = 'GERMANY'
GROUP BY ps_partkey
HAVING sum(ps_supplycost * ps_availqty) > (
    SELECT sum(ps_supplycost * ps_availqty) * 3.2 / count(*)
    FROM 'partsupp.parquet', 'supplier.parquet', 'nation.parquet'
    WHERE ps_suppkey = s_suppkey AND s_nationkey = n_nationkey AND n_name = 'GERMANY')
ORDER BY worth DESC, ps_partkey;
