-- How many customers have no plain order, one, two and so on.
SELECT order_count, count(*) AS customers
FROM (
    SELECT c_custkey, count(o_orderkey)
    FROM 'customer.parquet' LEFT OUTER JOIN 'orders.parquet'
         ON c_custkey = o_custkey AND o_comment NOT LIKE '%special%requests%'
    GROUP BY c_custkey
) AS counted (c_custkey, order_count)
GROUP BY order_count
ORDER BY customers DESC, order_count DESC;
