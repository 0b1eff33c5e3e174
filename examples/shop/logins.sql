-- It may run any number of times.
SELECT 'CREATE ROLE ' || name FROM unnest('{shop,shop_a,shop_b}'::text[]) AS name WHERE to_regrole(name) IS NULL \gexec
SELECT 'CREATE DATABASE shop OWNER shop' WHERE NOT EXISTS (SELECT FROM pg_database WHERE datname = 'shop') \gexec

\getenv password_a PASSWORD_A
\getenv password_b PASSWORD_B
ALTER ROLE shop_a LOGIN PASSWORD :'password_a';
ALTER ROLE shop_b LOGIN PASSWORD :'password_b';

-- Whatever either login makes belongs to the role shop.
GRANT shop TO shop_a, shop_b;
ALTER ROLE shop_a SET role = shop;
ALTER ROLE shop_b SET role = shop;
