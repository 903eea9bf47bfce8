-- Trade between two nations, each way and by year.
SELECT seller, buyer, ship_year, sum(amount) AS revenue
FROM (
    SELECT n1.n_name AS seller, n2.n_name AS buyer, extract(year FROM l_shipdate) AS ship_year,
           l_extendedprice * (1 - l_discount) AS amount
    FROM 'supplier.parquet', 'lineitem.parquet', 'orders.parquet', 'customer.parquet',
         'nation.parquet' n1, 'nation.parquet' n2
    WHERE s_suppkey = l_suppkey AND o_orderkey = l_orderkey AND c_custkey = o_custkey
      AND s_nationkey = n1.n_nationkey AND c_nationkey = n2.n_nationkey
      AND ((n1.n_name = 'FRANCE' AND n2.n_name = 'GERMANY') OR (n1.n_name = 'GERMANY' AND n2.n_name = 'FRANCE'))
      AND l_shipdate BETWEEN DATE '1995-01-01' AND DATE '1996-12-31'
) AS trade
GROUP BY seller, buyer, ship_year
ORDER BY seller, buyer, ship_year;
