hivize stage 'hive.write source:"examples/sales.csv", target:"shop/sales/region"'
hivize sql 'select region, count(*) as sales from shop.sales group by region'

mkdir -p reports
hivize stage 'hive.run hql:"select * from shop.sales where region = \"@region\"", params:{region: north}' \
             'gsheet.write source:stage1, target:"reports/north"'
