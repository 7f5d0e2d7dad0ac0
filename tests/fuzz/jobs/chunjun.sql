CREATE TABLE source (id int, name varchar) WITH (
    'connector' = 'oraclelogminer-x', -- The reader.
    'url' = 'jdbc:oracle:thin:@//127.0.0.1:1521/xe', 'username' = 'miner', 'password' = 'p',
    'table' = 'SHOP.ITEM', 'cat' = 'insert,delete', 'read-position' = 'all');
CREATE TABLE sink (id int, name varchar, PRIMARY KEY (id) NOT ENFORCED) WITH (
    'connector' = 'mysql-x', 'url' = 'jdbc:mysql://127.0.0.1:3306/copy?useSSL=false',
    'table-name' = 'item', 'username' = 'app', 'password' = 'p');
insert into sink select id, name from source u;
