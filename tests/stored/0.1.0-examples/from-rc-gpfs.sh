hivize convert examples/inventory.csv flat-2026-09-28
convert-to-hive flat-2026-09-28 hive
convert-to-hive examples/scans/list-2026-09-29.log hive --root /data/project --drop-new-columns
hivize churn hive
convert-to-hive examples/scans/list-2026-09-30.log hive --root /data/project --allow-schema-change
hivize convert hive new-hive --partition-by tld,acq --sort-by path
hivize verify new-hive
