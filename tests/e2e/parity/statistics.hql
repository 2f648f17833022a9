-- Queries that an optimizer could answer from the statistics of a stored table's files.
SELECT min(s), max(s) FROM times;
SELECT max(s) FROM texts;
SELECT min(s), max(s) FROM spellings;
SELECT min(`date`), max(`date`) FROM sheet;
SELECT min(day), max(day), min(at), max(at), max(hits) FROM visits;
SELECT min(pay), max(pay), min(hired), max(hired), min(score), max(score) FROM staff;
SELECT count(*), count(dept), count(pay) FROM staff;
SELECT s FROM times WHERE s > '2020-02-29' ORDER BY s DESC LIMIT 3;
SELECT s FROM times WHERE s = (SELECT max(`date`) FROM sheet) OR s = (SELECT max(s) FROM times WHERE s < '2020-02-30');
SELECT count(*) FROM times a JOIN times b ON a.s > b.s;
