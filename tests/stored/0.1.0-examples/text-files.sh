hivize convert examples/orders.csv guessed
hivize convert examples/orders.csv typed --schema examples/orders-schema.csv
