convert-to-hive examples/scans/list-2026-09-30.log hive --root /data/project
convert-to-hive examples/scans/positional.list homes --root /home --acq 2026-09-30 --show-fields size,mtime,uid
