hivize sql -f - <<'END'
CREATE TABLE sales (items string, total string) PARTITIONED BY (day string);
INSERT INTO sales PARTITION (day = '2024-03-01') VALUES ('tea,rice', '7.5'), ('tea', '2');
SELECT item, sum(total) AS total
FROM sales LATERAL VIEW explode(split(items, ',')) i AS item
WHERE month(day) = 3 GROUP BY item ORDER BY item;
END
