"""Loads an Arrow table, answers a query within 2%, and stops another once it has seen enough."""

import pyarrow as pa
import pyarrow.compute as pc

import circa

ROWS = 2_000_000

shop = pc.floor(pc.multiply(pc.random(ROWS, initializer=1), 3)).cast(pa.int8())
price = pc.round(pc.exp(pc.multiply(pc.random(ROWS, initializer=2), 5)), 2)

db = circa.connect()
db.load("sales", pa.table({"shop": shop, "price": price}))

result = db.sql(
    "SELECT shop, avg(price) AS price FROM sales GROUP BY shop ORDER BY shop ERROR WITHIN 2%"
)
print(result)

# Is the revenue from items over 100 above ten million? Stop as soon as the interval says.
for estimate in db.stream("SELECT sum(price) FROM sales WHERE price > ?", parameters=[100]):
    ((_, low, high),) = estimate.rows
    if low is not None and not low <= 10_000_000 <= high:
        print("yes" if low > 10_000_000 else "no", f"after {estimate.info['rows_read']:,} rows")
        break
