-- A quarter's orders of which some line came late, by priority.
SELECT o_orderpriority, count(*) AS late_orders
FROM 'orders.parquet'
WHERE o_orderdate >= DATE '1993-07-01' AND o_orderdate < DATE '1993-07-01' + INTERVAL 3 MONTH
  AND EXISTS (SELECT * FROM 'lineitem.parquet' WHERE l_orderkey = o_orderkey AND l_commitdate < l_receiptdate)
GROUP BY o_orderpriority
ORDER BY o_orderpriority;
