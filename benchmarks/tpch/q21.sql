-- One nation's suppliers who alone were late with an order that they shared with others.
SELECT s_name, count(*) AS delays
FROM 'supplier.parquet', 'lineitem.parquet' l1, 'orders.parquet', 'nation.parquet'
WHERE s_suppkey = l1.l_suppkey AND o_orderkey = l1.l_orderkey AND s_nationkey = n_nationkey
  AND n_name = 'SAUDI ARABIA' AND o_orderstatus = 'F' AND l1.l_receiptdate > l1.l_commitdate
  AND EXISTS (
      SELECT * FROM 'lineitem.parquet' l2
      WHERE l2.l_orderkey = l1.l_orderkey AND l2.l_suppkey <> l1.l_suppkey)
  AND NOT EXISTS (
      SELECT * FROM 'lineitem.parquet' l3
      WHERE l3.l_orderkey = l1.l_orderkey AND l3.l_suppkey <> l1.l_suppkey AND l3.l_receiptdate > l3.l_commitdate)
GROUP BY s_name
ORDER BY delays DESC, s_name
LIMIT 100;
