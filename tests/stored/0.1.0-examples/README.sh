convert-to-hive examples/scans/list-2026-09-29.log scans --root /data/project
convert-to-hive examples/scans/list-2026-09-30.log scans --root /data/project
hivize churn scans
hivize report scans -o storage.html
hivize setup
hivize run runner
hivize sql 'select * from example.sales limit 5'
