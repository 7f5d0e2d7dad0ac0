-- A sample shop for MySQL and MariaDB, with invented, model-written data: foreign keys that
-- cascade, a generated column, and a table with no key and duplicate rows.
-- Set @orders (at most 100000) beforehand for another size.
SET NAMES utf8mb4;
SET @orders = COALESCE(@orders, 30000);
CREATE DATABASE shop CHARACTER SET utf8mb4;
USE shop;

CREATE TABLE customers (
    id     INT NOT NULL PRIMARY KEY,
    email  VARCHAR(100) NOT NULL UNIQUE,
    name   VARCHAR(100) NOT NULL,
    joined DATE NOT NULL
);

CREATE TABLE products (
    sku   VARCHAR(20) NOT NULL PRIMARY KEY,
    title VARCHAR(100) NOT NULL,
    price DECIMAL(8,2) NOT NULL,
    stock INT NOT NULL,
    specs JSON NOT NULL
);

CREATE TABLE orders (
    id          BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    customer_id INT NOT NULL,
    status      ENUM('new','paid','shipped') NOT NULL DEFAULT 'new',
    placed_at   TIMESTAMP(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3),
    CONSTRAINT order_customer FOREIGN KEY (customer_id) REFERENCES customers (id)
);

CREATE TABLE order_lines (
    order_id BIGINT NOT NULL,
    line     TINYINT UNSIGNED NOT NULL,
    sku      VARCHAR(20) NOT NULL,
    quantity SMALLINT NOT NULL,
    price    DECIMAL(8,2) NOT NULL,
    total    DECIMAL(12,2) AS (quantity * price) STORED,
    PRIMARY KEY (order_id, line),
    CONSTRAINT line_order FOREIGN KEY (order_id) REFERENCES orders (id) ON DELETE CASCADE,
    CONSTRAINT line_product FOREIGN KEY (sku) REFERENCES products (sku) ON UPDATE CASCADE
);

CREATE TABLE page_views (
    page     VARCHAR(40) NOT NULL,
    referrer VARCHAR(40)
);

CREATE TABLE digits (d INT NOT NULL);
INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
CREATE TABLE numbers (n INT NOT NULL PRIMARY KEY);
INSERT INTO numbers
SELECT 1 + a.d + 10 * b.d + 100 * c.d + 1000 * d.d + 10000 * e.d AS n
FROM digits a, digits b, digits c, digits d, digits e
HAVING n <= GREATEST(@orders, 1000);

INSERT INTO customers
SELECT n, CONCAT('customer', n, '@example.com'),
       CONCAT(ELT(1 + n % 4, 'Customer ', 'Käufer ', '顾客 ', 'Покупатель '), n),
       '2024-01-01' + INTERVAL n % 700 DAY
FROM numbers WHERE n <= 1000;

INSERT INTO products
SELECT CONCAT('SKU-', n),
       CONCAT(ELT(1 + n % 4, 'Teapot', 'Green tea 🍵', 'Cup', 'Kettle'), ' no. ', n),
       3 + n * 37 % 9000 / 100, 1000, JSON_OBJECT('grams', 50 + n, 'tags', JSON_ARRAY('tea', n % 7))
FROM numbers WHERE n <= 200;

INSERT INTO orders
SELECT n, 1 + n * 7 % 1000, 'shipped', '2025-01-01 00:00:00' + INTERVAL n * 5 MINUTE
FROM numbers WHERE n <= @orders;

INSERT INTO order_lines (order_id, line, sku, quantity, price)
SELECT n, d, CONCAT('SKU-', 1 + (n * 13 + d) % 200), 1 + n % 3, 3 + n * 37 % 9000 / 100
FROM numbers, digits WHERE n <= @orders AND d IN (1, 2);

INSERT INTO page_views
SELECT CONCAT('/products/', 1 + n % 200), IF(n % 3, NULL, 'newsletter')
FROM numbers WHERE n <= 1000;

DROP TABLE numbers, digits;
