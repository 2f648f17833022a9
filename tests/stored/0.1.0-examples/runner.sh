hivize setup                # Writes config/ and an example Runner, runner/.
hivize run runner --check   # Validates each row, and shows when it is next due.
hivize run runner           # Runs what is due.
cat runner/totals.csv
cp runner/sales.csv good.csv
echo '2024-03-04,lamp,two,19.90' >> runner/sales.csv
hivize run runner --job load || cat runner/load_stage1.err.csv   # 'two' does not fit the type int.
cp good.csv runner/sales.csv
hivize run runner --job load   # Removes the error's tab.
hivize run runner              # Runs report, which comes after load.
