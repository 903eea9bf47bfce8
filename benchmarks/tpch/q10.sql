-- The customers who sent back the most of a quarter's orders.
SELECT c_custkey, c_name, sum(l_extendedprice * (1 - l_discount)) AS lost,
       c_acctbal, n_name, c_address, c_phone, c_comment
FROM 'customer.parquet', 'orders.parquet', 'lineitem.parquet', 'nation.parquet'
WHERE c_custkey = o_custkey AND l_orderkey = o_orderkey AND c_nationkey = n_nationkey
  AND o_orderdate >= DATE '1993-10-01' AND o_orderdate < DATE '1993-10-01' + INTERVAL 3 MONTH
  AND l_returnflag = 'R'
GROUP BY c_custkey, c_name, c_acctbal, c_phone, n_name, c_address, c_comment
ORDER BY lost DESC, c_custkey
LIMIT 20;
