-- Model-written: every feature that `dbweir schema` converts. It loads on each version of MySQL and
-- MariaDB, and the comments with a version hold what only some of them have.
CREATE DATABASE depot CHARACTER SET utf8mb4;
USE depot;
SET time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES';

CREATE TABLE supplier (
  id INT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY,
  name VARCHAR(40) NOT NULL COMMENT 'It''s the name; as \\ printed',
  code CHAR(4) CHARACTER SET latin1 COLLATE latin1_bin NOT NULL DEFAULT 'none',
  city VARCHAR(30) CHARACTER SET utf8 DEFAULT NULL,
  boss INT UNSIGNED,
  active TINYINT(1) NOT NULL DEFAULT 1,
  changed TIMESTAMP(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3) ON UPDATE CURRENT_TIMESTAMP(3),
  UNIQUE KEY by_name (name),
  KEY by_city (city(5), id DESC),
  CONSTRAINT reports_to FOREIGN KEY (boss) REFERENCES supplier (id) ON DELETE SET NULL
) AUTO_INCREMENT = 500 COMMENT 'Who sells to us';

CREATE TABLE part (
  id BIGINT UNSIGNED NOT NULL AUTO_INCREMENT,
  supplier_id INT UNSIGNED NOT NULL,
  title VARCHAR(60) COLLATE utf8mb4_bin NOT NULL DEFAULT '',
  size ENUM('small', 'medium', 'large') NOT NULL DEFAULT 'medium',
  tags SET('new', 'red', 'old') DEFAULT 'new,old',
  price DECIMAL(8,2) NOT NULL DEFAULT -1.5,
  stock SMALLINT,
  weight DOUBLE DEFAULT 2.5e3,
  added DATETIME(6) NOT NULL DEFAULT '2031-01-31 08:00:00.25',
  sold DATE,
  notes TEXT,
  facts JSON,
  worth DECIMAL(14,2) AS (price * stock) STORED,
  label VARCHAR(80) AS (CONCAT(title, '#', supplier_id)) VIRTUAL,
  shout VARCHAR(60) AS (UPPER(title)) VIRTUAL,
  PRIMARY KEY (id),
  KEY by_name (title, size),
  UNIQUE KEY by_notes (notes(10)),
  CONSTRAINT from_supplier FOREIGN KEY (supplier_id) REFERENCES supplier (id)
    ON DELETE CASCADE ON UPDATE RESTRICT,
  CONSTRAINT sane_price CHECK (price > -2 AND (stock IS NULL OR stock BETWEEN -5 AND 30000))
);
/*!80013 ALTER TABLE part ADD KEY by_length ((CHAR_LENGTH(title) + 1)) */;
/*!80016 ALTER TABLE part ADD CONSTRAINT wish CHECK (stock > 1000) NOT ENFORCED */;
/*!80023 ALTER TABLE part ADD secret INT DEFAULT 7 INVISIBLE, ALTER INDEX by_name INVISIBLE */;
/*M! ALTER TABLE part ADD secret INT DEFAULT 7 INVISIBLE, ADD CHECK (supplier_id > 0) */;
/*M! ALTER TABLE supplier ADD CHECK (active < 9) */;

CREATE TABLE every_type (
  a TINYINT, b TINYINT UNSIGNED, c SMALLINT UNSIGNED, d MEDIUMINT, e INT(6) ZEROFILL, f BIGINT,
  g BIGINT UNSIGNED, h DECIMAL(65,30), i FLOAT DEFAULT 0.5, j BIT(1) DEFAULT b'1',
  k BIT(12) DEFAULT b'101', l BIT(64), m YEAR DEFAULT 2031, n TIME(2) DEFAULT '-838:59:58.5',
  o BINARY(4) DEFAULT 'a', p VARBINARY(9), q LONGBLOB, r MEDIUMTEXT, s POINT, t TIMESTAMP NULL,
  xmin INT, `Mixed "Case" ``name``` INT
);
/*!80013 ALTER TABLE every_type ADD u VARCHAR(40) DEFAULT (CONCAT('a', 1 + 2)), ADD v TEXT DEFAULT ('it') */;
/*M! ALTER TABLE every_type ADD u VARCHAR(40) DEFAULT CONCAT('a', 1 + 2), ADD v TEXT DEFAULT 'it',
  ADD w UUID, ADD x INET6, ADD y INET4, ADD z BLOB COMPRESSED */;

CREATE TABLE article (id INT PRIMARY KEY, body TEXT, FULLTEXT KEY words (body)) ENGINE = MyISAM;

CREATE TABLE reading (taken DATE NOT NULL, id INT NOT NULL, PRIMARY KEY (taken, id))
PARTITION BY RANGE (YEAR(taken)) (
  PARTITION old VALUES LESS THAN (2030), PARTITION recent VALUES LESS THAN (2032),
  PARTITION rest VALUES LESS THAN MAXVALUE);
CREATE TABLE shelf (zone INT, id INT) PARTITION BY LIST (zone) (
  PARTITION low VALUES IN (-1, 1, NULL), PARTITION high VALUES IN (2, 3));
CREATE TABLE bin (id INT PRIMARY KEY) PARTITION BY HASH (id) PARTITIONS 3;

-- Too long for PostgreSQL, and alike in their first 63 bytes.
CREATE TABLE `склад_готовой_продукции_и_запасных_частей_1` (
  id INT PRIMARY KEY,
  `количество_на_складе_на_конец_месяца_1` INT, `количество_на_складе_на_конец_месяца_2` INT);
CREATE TABLE `склад_готовой_продукции_и_запасных_частей_2` (id INT PRIMARY KEY);
-- What an index of `part` might be called.
CREATE TABLE part_by_name (id INT PRIMARY KEY);

INSERT INTO supplier (id, name, code, city, boss, active, changed) VALUES
  (1, 'Acme', 'ac', 'Oslo', NULL, 1, '2031-01-31 08:00:00.125'),
  (2, 'bolt & Co', 'Bé', 'OSLO', 1, 0, '2024-02-29 23:59:59'),
  (3, 'Cog', 'AC', NULL, 1, 2, '1999-12-31 00:00:01.5'),
  (4, 'dyna', 'dy', 'Lima', 3, 1, '2030-06-15 12:30:45');
INSERT INTO part (id, supplier_id, title, size, tags, price, stock, weight, added, sold, notes, facts) VALUES
  (1, 1, 'Nut, hex, M4', 'small', 'new', 0.05, 30000, 0.25, '2031-01-31 08:00:00.25', '2031-03-31',
   'first', '{"colour": "red", "sizes": [4, 5], "gone": null}'),
  (2, 1, 'bolt', 'large', 'red,old', 12.35, -3, 2.5, '2024-02-29 23:59:59', '2025-02-28', NULL,
   '{"colour": "Blue", "sizes": []}'),
  (3, 2, ' Zahnrad ü 😀 ', 'medium', '', 999999.99, NULL, NULL, '1999-12-31 00:00:01', NULL,
   '12.5 kg', NULL),
  (4, 3, '', 'large', NULL, -1.5, 0, -7.75, '2030-06-15 12:30:45.999999', '2030-06-14', '', '[1]'),
  (18446744073709551000, 3, 'Bolt', 'small', 'old', 7, 7, 1e10, '2031-12-28 00:00:00', '2032-01-04',
   'x', '{"colour": 3}');
INSERT INTO every_type (a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, xmin) VALUES
  (-128, 255, 65535, -8388608, 4294967295, -9223372036854775808, 18446744073709551615,
   12345678901234567890123456789012345.123456789012345678901234567891, 0.25, 0, 4095,
   18446744073709551615, 1901, '838:59:59', x'00ff', x'005c27', x'ff', 'tëxt', POINT(1, 2),
   '2038-01-19 03:14:07', 1);
INSERT INTO every_type () VALUES ();
/*M! UPDATE every_type SET w = '123e4567-e89b-12d3-a456-426614174000', x = '2001:db8::1',
  y = '192.0.2.7', z = 'zz' WHERE a IS NOT NULL */;
INSERT INTO article VALUES (1, 'some words');
INSERT INTO reading VALUES ('2029-12-31', 1), ('2030-01-01', 2), ('2031-12-31', 3), ('2032-01-01', 4);
INSERT INTO shelf VALUES (NULL, 1), (-1, 2), (3, 3);
INSERT INTO bin VALUES (1), (2), (3), (4);
INSERT INTO `склад_готовой_продукции_и_запасных_частей_1` VALUES (1, 2, 3);

-- In the order of their names, each needs the next.
CREATE VIEW c_stocked AS SELECT id, supplier_id, title, worth FROM part WHERE stock > 0 WITH CHECK OPTION;
CREATE VIEW b_totals (supplier, total) AS
  SELECT s.name, SUM(c.worth) FROM supplier s LEFT JOIN c_stocked c ON c.supplier_id = s.id GROUP BY s.id;
CREATE SQL SECURITY INVOKER VIEW a_best AS SELECT * FROM b_totals ORDER BY total DESC LIMIT 1;
CREATE VIEW long_names AS
  SELECT `количество_на_складе_на_конец_месяца_1`, `количество_на_складе_на_конец_месяца_2`
  FROM `склад_готовой_продукции_и_запасных_частей_1`;

DELIMITER //
CREATE FUNCTION twice(n INT) RETURNS INT DETERMINISTIC BEGIN /* it's; kept */ RETURN n * 2; END//
CREATE PROCEDURE restock(n INT) BEGIN UPDATE part SET stock = n; SELECT '//;'; END//
CREATE TRIGGER shift BEFORE INSERT ON bin FOR EACH ROW BEGIN SET NEW.id = NEW.id + 100; END//
CREATE EVENT sweep ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01 00:00:00' DO DELETE FROM bin//
DELIMITER ;
CREATE VIEW doubled AS SELECT twice(id) AS n FROM bin;
