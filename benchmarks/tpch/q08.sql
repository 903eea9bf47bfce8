-- Brazil's share of America's market for one type of part, by year.
SELECT order_year, sum(CASE WHEN seller = 'BRAZIL' THEN amount ELSE 0 END) / sum(amount) AS market_share
FROM (
    SELECT extract(year FROM o_orderdate) AS order_year, l_extendedprice * (1 - l_discount) AS amount,
           n2.n_name AS seller
    FROM 'part.parquet', 'supplier.parquet', 'lineitem.parquet', 'orders.parquet', 'customer.parquet',
         'nation.parquet' n1, 'nation.parquet' n2, 'region.parquet'
    WHERE p_partkey = l_partkey AND s_suppkey = l_suppkey AND l_orderkey = o_orderkey AND o_custkey = c_custkey
      AND c_nationkey = n1.n_nationkey AND n1.n_regionkey = r_regionkey AND s_nationkey = n2.n_nationkey
      AND r_name = 'AMERICA' AND p_type = 'ECONOMY ANODIZED STEEL'
      AND o_orderdate BETWEEN DATE '1995-01-01' AND DATE '1996-12-31'
) AS sales
GROUP BY order_year
ORDER BY order_year;
