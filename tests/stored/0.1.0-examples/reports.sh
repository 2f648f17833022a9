for log in examples/scans/*.log; do convert-to-hive "$log" hive --root /data/project; done
hivize churn hive
hivize churn hive --files --tld climate
hivize report hive -o storage.html
