hivize convert examples/sales.csv sales --partition-by region,'year=year(day)' --sort-by day
hivize verify sales
hivize convert examples/sales.csv sales --partition-by region,'year=year(day)' --sort-by day --if-exists replace
