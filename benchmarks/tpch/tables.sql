-- Writes eight tables of TPC-H's shape as Parquet. They are not TPC-H's data. DuckDB runs this file after
--     SET VARIABLE scale = 0.01; SET VARIABLE directory = 'an/existing/directory';
-- Scale 1 has 6 million rows of lineitem. Each value is a function of its row's number.

CREATE TEMP MACRO scaled(at_one) AS greatest(round(at_one * getvariable('scale')), 4)::BIGINT;
CREATE TEMP MACRO path_of(name) AS getvariable('directory') || '/' || name || '.parquet';

-- A whole number from low to high. Each thing that is drawn has its own stream, from 0 to 63.
CREATE TEMP MACRO draw(n, stream, low, high) AS
    low + (hash(n::BIGINT * 64 + stream) % (high - low + 1)::UBIGINT)::BIGINT;
CREATE TEMP MACRO one_of(n, stream, choices) AS choices[draw(n, stream, 1, len(choices))];
CREATE TEMP MACRO hundredths(whole) AS (whole::DECIMAL(13, 0) * 0.01)::DECIMAL(15, 2);
CREATE TEMP MACRO numbered(word, n) AS word || '#' || lpad(n::VARCHAR, 9, '0');

-- A comment is a piece of one long text. About 1% of the orders' have "special" and then "requests".
SET VARIABLE words = string_split(
    'special requests parcels crates invoices pallets ledgers couriers refunds balances freight tariffs '
    'arrive linger settle travel gather wander vanish return stack drift wait. move. '
    'late heavy sealed fragile routine overdue spare prompt bulky partial '
    'slowly rarely neatly promptly, gladly somehow the the among beside after under', ' ');
SET VARIABLE prose = (
    SELECT left(string_agg(one_of(n, 0, getvariable('words')), ' ' ORDER BY n), 250000) FROM range(45000) t(n));
SET VARIABLE letters = (SELECT string_agg(to_base64(unhex(md5(n::VARCHAR)))[:20], '' ORDER BY n) FROM range(12500) t(n));
CREATE TEMP MACRO piece(whole, n, stream, shortest, longest) AS
    substring(whole, draw(n, stream, 1, 249000), draw(n, stream + 1, shortest, longest));
CREATE TEMP MACRO remark(n, stream, shortest, longest) AS piece(getvariable('prose'), n, stream, shortest, longest);
CREATE TEMP MACRO address(n, stream) AS piece(getvariable('letters'), n, stream, 10, 40);
CREATE TEMP MACRO phone(n, stream, nation) AS
    concat_ws('-', nation + 10, draw(n, stream, 100, 999), draw(n, stream + 1, 100, 999), draw(n, stream + 2, 1000, 9999));

COPY (
    SELECT n::INTEGER AS r_regionkey,
           ['AFRICA', 'AMERICA', 'ASIA', 'EUROPE', 'MIDDLE EAST'][n + 1] AS r_name,
           remark(n, 1, 31, 115) AS r_comment
    FROM range(5) t(n)
) TO (path_of('region')) (FORMAT parquet);

COPY (
    SELECT n::INTEGER AS n_nationkey,
           ['ALGERIA', 'ARGENTINA', 'CHINA', 'FRANCE', 'EGYPT',
            'ETHIOPIA', 'BRAZIL', 'INDIA', 'GERMANY', 'IRAN',
            'KENYA', 'CANADA', 'INDONESIA', 'ROMANIA', 'IRAQ',
            'MOROCCO', 'PERU', 'JAPAN', 'RUSSIA', 'JORDAN',
            'MOZAMBIQUE', 'UNITED STATES', 'VIETNAM', 'UNITED KINGDOM', 'SAUDI ARABIA'][n + 1] AS n_name,
           (n % 5)::INTEGER AS n_regionkey,
           remark(n, 3, 31, 114) AS n_comment
    FROM range(25) t(n)
) TO (path_of('nation')) (FORMAT parquet);

COPY (
    SELECT n AS s_suppkey,
           numbered('Supplier', n) AS s_name,
           address(n, 5) AS s_address,
           draw(n, 7, 0, 24)::INTEGER AS s_nationkey,
           phone(n, 8, s_nationkey) AS s_phone,
           hundredths(draw(n, 11, -99999, 999999)) AS s_acctbal,
           CASE n % 2000
               WHEN 58 THEN remark(n, 12, 5, 40) || 'Customer ' || remark(n, 14, 1, 40) || 'Complaints'
               WHEN 85 THEN remark(n, 12, 5, 40) || 'Customer ' || remark(n, 14, 1, 40) || 'Recommends'
               ELSE remark(n, 12, 25, 100)
           END AS s_comment
    FROM range(1, scaled(10000) + 1) t(n)
) TO (path_of('supplier')) (FORMAT parquet);

COPY (
    SELECT n AS c_custkey,
           numbered('Customer', n) AS c_name,
           address(n, 16) AS c_address,
           draw(n, 18, 0, 24)::INTEGER AS c_nationkey,
           phone(n, 19, c_nationkey) AS c_phone,
           hundredths(draw(n, 22, -99999, 999999)) AS c_acctbal,
           one_of(n, 23, ['AUTOMOBILE', 'BUILDING', 'FURNITURE', 'HOUSEHOLD', 'MACHINERY']) AS c_mktsegment,
           remark(n, 24, 29, 116) AS c_comment
    FROM range(1, scaled(150000) + 1) t(n)
) TO (path_of('customer')) (FORMAT parquet);

SET VARIABLE colours = string_split(
    'amber apricot aqua ash auburn azure beige black blue brass brick bronze brown buff burgundy canary caramel '
    'carmine celadon cerise charcoal cherry chestnut cinnamon claret cobalt copper coral cream crimson cyan denim '
    'ebony emerald fawn flax forest fuchsia garnet ginger gold granite graphite green grey hazel heather honey '
    'indigo ivory jade khaki lavender lemon lilac lime magenta mahogany maroon mauve mint moss mustard navy ochre '
    'olive orange peach pearl pewter pink plum purple red rose ruby russet saffron sage salmon sand scarlet sepia '
    'silver slate tan taupe teal umber violet white yellow', ' ');
CREATE TEMP MACRO colour(n, place) AS one_of(n * 5 + place, 26, getvariable('colours'));
CREATE TEMP MACRO cents_of_part(part) AS 90000 + part // 10 % 20001 + 100 * (part % 1000);

COPY (
    SELECT n AS p_partkey,
           concat_ws(' ', colour(n, 0), colour(n, 1), colour(n, 2), colour(n, 3), colour(n, 4)) AS p_name,
           'Manufacturer#' || draw(n, 27, 1, 5) AS p_mfgr,
           'Brand#' || draw(n, 27, 1, 5) || draw(n, 28, 1, 5) AS p_brand,
           concat_ws(' ', one_of(n, 29, ['ECONOMY', 'LARGE', 'MEDIUM', 'PROMO', 'SMALL', 'STANDARD']),
                          one_of(n, 30, ['ANODIZED', 'BRUSHED', 'BURNISHED', 'PLATED', 'POLISHED']),
                          one_of(n, 31, ['BRASS', 'COPPER', 'NICKEL', 'STEEL', 'TIN'])) AS p_type,
           draw(n, 32, 1, 50)::INTEGER AS p_size,
           concat_ws(' ', one_of(n, 33, ['JUMBO', 'LG', 'MED', 'SM', 'WRAP']),
                          one_of(n, 34, ['BAG', 'BOX', 'CAN', 'CASE', 'DRUM', 'JAR', 'PACK', 'PKG'])) AS p_container,
           hundredths(cents_of_part(n)) AS p_retailprice,
           remark(n, 35, 5, 22) AS p_comment
    FROM range(1, scaled(200000) + 1) t(n)
) TO (path_of('part')) (FORMAT parquet);

-- A part has four suppliers, numbered from 0. They differ, since a step is at most a third of the way round.
CREATE TEMP MACRO supplier_step(part) AS
    scaled(10000) // 4 + (part - 1) // scaled(10000) % greatest(scaled(10000) // 12, 1);
CREATE TEMP MACRO supplier_of(part, which) AS (part + which * supplier_step(part)) % scaled(10000) + 1;

COPY (
    SELECT n // 4 + 1 AS ps_partkey,
           supplier_of(ps_partkey, n % 4) AS ps_suppkey,
           draw(n, 37, 1, 9999) AS ps_availqty,
           hundredths(draw(n, 38, 100, 100000)) AS ps_supplycost,
           remark(n, 39, 49, 198) AS ps_comment
    FROM range(4 * scaled(200000)) t(n)
) TO (path_of('partsupp')) (FORMAT parquet);

-- Order n has the lines 8n + 1 to at most 8n + 7. Several threads can read a table, but only one a range.
CREATE TEMP TABLE order_numbers AS FROM range(scaled(1500000)) t(n);
CREATE TEMP MACRO lines_of(n) AS range(8 * n + 1, 8 * n + 1 + draw(n, 41, 1, 7));
CREATE TEMP MACRO order_key(n) AS n // 8 * 32 + n % 8 + 1;
CREATE TEMP MACRO order_date(n) AS DATE '1992-01-01' + draw(n, 42, 0, 2405)::INTEGER;
CREATE TEMP MACRO today() AS DATE '1995-06-17';
CREATE TEMP MACRO part_of(line) AS draw(line, 43, 1, scaled(200000));
CREATE TEMP MACRO quantity(line) AS draw(line, 61, 1, 50);
CREATE TEMP MACRO discount(line) AS draw(line, 45, 0, 10);
CREATE TEMP MACRO tax(line) AS draw(line, 46, 0, 8);
CREATE TEMP MACRO days_to_ship(line) AS draw(line, 47, 1, 121)::INTEGER;
CREATE TEMP MACRO cents_charged(line) AS
    quantity(line) * cents_of_part(part_of(line)) * (100 - discount(line)) * (100 + tax(line)) // 10000;
-- No third customer has an order.
CREATE TEMP MACRO buyer(which) AS which + which // 2 + 1;

COPY (
    SELECT order_key(n) AS o_orderkey,
           buyer(draw(n, 48, 0, scaled(150000) - scaled(150000) // 3 - 1)) AS o_custkey,
           CASE WHEN day + list_max(delays) <= today() THEN 'F'
                WHEN day + list_min(delays) > today() THEN 'O'
                ELSE 'P'
           END AS o_orderstatus,
           hundredths(list_sum([cents_charged(line) FOR line IN lines])::BIGINT) AS o_totalprice,
           day AS o_orderdate,
           one_of(n, 49, ['1-URGENT', '2-HIGH', '3-MEDIUM', '4-NOT SPECIFIED', '5-LOW']) AS o_orderpriority,
           numbered('Clerk', draw(n, 50, 1, scaled(1000))) AS o_clerk,
           0 AS o_shippriority,
           remark(n, 51, 19, 78) AS o_comment
    FROM (SELECT *, [days_to_ship(line) FOR line IN lines] AS delays
          FROM (SELECT n, order_date(n) AS day, lines_of(n) AS lines FROM order_numbers))
) TO (path_of('orders')) (FORMAT parquet);

COPY (
    SELECT l_orderkey,
           part AS l_partkey,
           supplier_of(part, draw(line, 53, 0, 3)) AS l_suppkey,
           line % 8 AS l_linenumber,
           quantity(line)::DECIMAL(15, 2) AS l_quantity,
           hundredths(quantity(line) * cents_of_part(part)) AS l_extendedprice,
           hundredths(discount(line)) AS l_discount,
           hundredths(tax(line)) AS l_tax,
           CASE WHEN received > today() THEN 'N' ELSE one_of(line, 54, ['A', 'R']) END AS l_returnflag,
           CASE WHEN shipped > today() THEN 'O' ELSE 'F' END AS l_linestatus,
           shipped AS l_shipdate,
           day + draw(line, 55, 30, 90)::INTEGER AS l_commitdate,
           received AS l_receiptdate,
           one_of(line, 56, ['COLLECT COD', 'DELIVER IN PERSON', 'NONE', 'TAKE BACK RETURN']) AS l_shipinstruct,
           one_of(line, 57, ['AIR', 'FOB', 'MAIL', 'RAIL', 'REG AIR', 'SHIP', 'TRUCK']) AS l_shipmode,
           remark(line, 58, 10, 43) AS l_comment
    FROM (SELECT *, part_of(line) AS part, day + days_to_ship(line) AS shipped,
                 shipped + draw(line, 60, 1, 30)::INTEGER AS received
          FROM (SELECT order_key(n) AS l_orderkey, order_date(n) AS day, unnest(lines_of(n)) AS line FROM order_numbers))
) TO (path_of('lineitem')) (FORMAT parquet);

DROP TABLE order_numbers;
