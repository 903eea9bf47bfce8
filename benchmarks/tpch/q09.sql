-- The profit on green parts, by the supplier's nation and by year.
SELECT seller, order_year, sum(margin) AS profit
FROM (
    SELECT n_name AS seller, extract(year FROM o_orderdate) AS order_year,
           l_extendedprice * (1 - l_discount) - ps_supplycost * l_quantity AS margin
    FROM 'part.parquet', 'supplier.parquet', 'lineitem.parquet', 'partsupp.parquet', 'orders.parquet',
         'nation.parquet'
    WHERE s_suppkey = l_suppkey AND ps_suppkey = l_suppkey AND ps_partkey = l_partkey AND p_partkey = l_partkey
      AND o_orderkey = l_orderkey AND s_nationkey = n_nationkey AND p_name LIKE '%green%'
) AS sales
GROUP BY seller, order_year
ORDER BY seller, order_year DESC;
