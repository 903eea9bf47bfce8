-- The yearly revenue from unusually small lines of some parts.
SELECT sum(l_extendedprice) / 7.0 AS yearly
FROM 'lineitem.parquet', 'part.parquet'
WHERE p_partkey = l_partkey AND p_brand = 'Brand#23' AND p_container = 'MED BOX'
  AND l_quantity < (SELECT 0.2 * avg(l_quantity) FROM 'lineitem.parquet' WHERE l_partkey = p_partkey);
