convert-to-hive examples/scans/list-2026-09-29.log hive --root /data/project
convert-to-hive examples/scans/list-2026-09-30.log hive --dry-run
convert-to-hive examples/scans/list-2026-09-30.log hive --batch --wait
hivize status hive
cat >daily-scan.sh <<'END'
#!/bin/sh
set -e
day=${1:-$(date +%F)}
convert-to-hive "examples/scans/list-$day.log" hive --root /data/project --batch --wait --no-clobber
hivize report hive -o storage.html
hivize status hive
END
sh daily-scan.sh 2026-09-30
