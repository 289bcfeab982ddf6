-- The shop group: a name and then a query, in which shop.py fills the braces.
-- one-hour
SELECT count(*) AS n, sum(paid) AS total FROM visits WHERE seen >= TIMESTAMP '{hour}' AND seen < TIMESTAMP '{next_hour}'
-- one-customer
SELECT seen, visit, product, paid FROM visits WHERE customer = 7919 * (5000 + {turn})
-- visit-prefix
SELECT seen, visit, country FROM visits WHERE visit LIKE 'ab{turn}%'
-- distinct-customers
SELECT country, count(DISTINCT customer) AS customers FROM visits WHERE product > {turn} GROUP BY country
-- top-products
SELECT product, count(*) AS n FROM visits WHERE NOT robot AND millis > {turn} GROUP BY product ORDER BY n DESC, product LIMIT 20
-- longest-visits
SELECT visit, count(*) AS n, max(seen) AS ended FROM visits WHERE product > {turn} GROUP BY visit ORDER BY n DESC, visit LIMIT 10
-- by-hour
SELECT extract(hour FROM seen) AS hour_of_day, count(*) AS n, count(paid) AS sales FROM visits WHERE country = '{country}' GROUP BY 1
-- phrases
SELECT lower(phrase) AS asked, count(*) AS n FROM visits WHERE phrase LIKE '%{word}%' GROUP BY 1
-- slowest
SELECT seen, visit, millis FROM visits WHERE country = '{country}' ORDER BY millis DESC, seen LIMIT 100
-- median-time
SELECT country, median(millis::float8) AS middle FROM visits WHERE part <> {day} GROUP BY country
-- brand-revenue
SELECT brand, sum(paid) AS total FROM visits JOIN products USING (product) WHERE paid > {turn} GROUP BY brand ORDER BY total DESC, brand LIMIT 10
-- views-by-title
SELECT title, count(*) AS n FROM visits JOIN products USING (product) WHERE title LIKE '{word}%' GROUP BY title
-- never-sold
SELECT count(*) AS n FROM products WHERE product NOT IN (SELECT product FROM visits WHERE paid > {turn})
-- returning
SELECT count(*) AS n FROM (SELECT customer FROM visits WHERE customer IS NOT NULL AND product > {turn} GROUP BY customer HAVING min(part) < max(part)) AS repeated
-- first-pages
SELECT product, count(*) AS n FROM (SELECT product, row_number() OVER (PARTITION BY visit ORDER BY seen) AS place FROM visits WHERE part = {day}) AS pages WHERE place = 1 GROUP BY product
-- running-revenue
SELECT seen, sum(paid) OVER (PARTITION BY country ORDER BY seen) AS so_far FROM visits WHERE paid > {turn}
-- by-device
SELECT visits.device.kind AS kind, avg(visits.device.width) AS width, count(*) AS n FROM visits WHERE millis > {turn} GROUP BY 1
-- by-tag
SELECT tag, count(*) AS n FROM (SELECT unnest(tags) AS tag FROM visits WHERE country <> '{country}') AS tagged GROUP BY tag
-- funnel
SELECT part, sum(CASE WHEN phrase IS NOT NULL THEN 1 ELSE 0 END) AS searches, sum(CASE WHEN paid > {turn} THEN 1 ELSE 0 END) AS sales, avg(coalesce(millis, 0)::float8) AS millis FROM visits WHERE NOT robot GROUP BY part
-- export-day
SELECT seen, visit, customer, country, phrase, paid, robot FROM visits WHERE part = {day}
