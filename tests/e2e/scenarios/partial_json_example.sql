-- exercises: PARTIAL_JSON updates, after the example in canal's notes on MySQL 8. Same results on 8.0.33, 8.4.2 and
--   9.6.0.
-- expect: Step 1: no event, the value is unchanged.
-- expect: Step 2: INSERT $.k3 "k3". Step 3: REPLACE $.k3 [1, 2].
-- expect: Step 4: no event, k4 does not exist yet. Step 5: INSERT $.k4 [1, 2].
-- expect: Step 7: REPLACE $[1] "v2".
-- expect: Step 8: two diffs, INSERT $[2] "v2" and INSERT $[3] "v2" (printed by mysqlbinlog as one JSON_ARRAY_INSERT).
-- expect: Step 9: REPLACE $.k1 "v2". Step 10: REMOVE $.k4.
-- expect: Final rows: 1 = {"k1": "v2", "k2": 10, "k3": [1, 2]}, 2 = ["a", "v2", "v2", "v2"].
-- needs: MySQL 8.0.3 or later
-- logged-rows: insert=2 update=7 delete=0
-- final-rows: `doc`=2
-- checked-on: MySQL 8.4.2
-- also-runs-on: 8.0.33, 9.6.0
SET NAMES utf8mb4;
DROP DATABASE IF EXISTS partial_json_example;
CREATE DATABASE partial_json_example CHARACTER SET utf8mb4;
USE partial_json_example;
SET SESSION binlog_row_value_options='PARTIAL_JSON';
CREATE TABLE doc (id BIGINT PRIMARY KEY, body JSON);
INSERT INTO doc VALUES (1,'{"k1": "v1", "k2": 10}');
UPDATE doc SET body=JSON_SET(body,'$.k1','v1') WHERE id=1; -- 1
UPDATE doc SET body=JSON_SET(body,'$.k3','k3') WHERE id=1; -- 2
UPDATE doc SET body=JSON_REPLACE(body,'$.k3',JSON_ARRAY(1,2)) WHERE id=1; -- 3
UPDATE doc SET body=JSON_REMOVE(body,'$.k4') WHERE id=1; -- 4
UPDATE doc SET body=JSON_SET(body,'$.k4',JSON_ARRAY(1,2)) WHERE id=1; -- 5
INSERT INTO doc VALUES (2,'["a", {"b": [1, 2]}]'); -- 6
UPDATE doc SET body=JSON_SET(body,'$[1]','v2') WHERE id=2; -- 7
UPDATE doc SET body=JSON_SET(body,'$[2]','v2','$[3]','v2') WHERE id=2; -- 8
UPDATE doc SET body=JSON_SET(body,'$.k1','v2') WHERE id=1; -- 9
UPDATE doc SET body=JSON_REMOVE(body,'$.k4') WHERE id=1; -- 10
