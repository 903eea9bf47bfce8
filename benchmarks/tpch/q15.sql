-- The supplier with the most revenue in a quarter.
WITH earnings (earner, revenue) AS (
    SELECT l_suppkey, sum(l_extendedprice * (1 - l_discount))
    FROM 'lineitem.parquet'
    WHERE l_shipdate >= DATE '1996-01-01' AND l_shipdate < DATE '1996-01-01' + INTERVAL 3 MONTH
    GROUP BY l_suppkey
)
SELECT s_suppkey, s_name, s_address, s_phone, revenue
FROM 'supplier.parquet', earnings
WHERE s_suppkey = earner AND revenue = (SELECT max(revenue) FROM earnings)
ORDER BY s_suppkey;
