-- Well-off customers who have never ordered, by their telephone's country code.
SELECT country_code, count(*) AS customers, sum(c_acctbal) AS balance
FROM (
    SELECT substring(c_phone FROM 1 FOR 2) AS country_code, c_acctbal
    FROM 'customer.parquet'
    WHERE substring(c_phone FROM 1 FOR 2) IN ('13', '17', '18', '23', '29', '30', '31')
      AND c_acctbal > (
          SELECT avg(c_acctbal)
          FROM 'customer.parquet'
          WHERE c_acctbal > 0.00 AND substring(c_phone FROM 1 FOR 2) IN ('13', '17', '18', '23', '29', '30', '31'))
      AND NOT EXISTS (SELECT * FROM 'orders.parquet' WHERE o_custkey = c_custkey)
) AS prospects
GROUP BY country_code
ORDER BY country_code;
