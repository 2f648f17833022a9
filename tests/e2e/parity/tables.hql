-- The tables that the parity queries read. Each table is a name and a query.
staff: SELECT * FROM (VALUES
  (1, 'Ann', 'ops', cast(5200.50 as decimal(8,2)), date '2019-01-31', cast(null as int), 1.5D, true),
  (2, 'bob', 'ops', 3100.00, date '2020-02-29', 1, 2.25D, false),
  (3, 'Çelik', 'dev', 6100.75, date '2018-12-31', 1, cast(null as double), true),
  (4, 'Dee', 'dev', 6100.75, date '2021-07-04', 3, -0.5D, cast(null as boolean)),
  (5, 'eve', cast(null as string), null, cast(null as date), 3, 10D, false),
  (6, 'Fay', 'dev', 4000.01, date '2021-01-03', 9, 4D, true)
) t(id, name, dept, pay, hired, boss, score, active);

depts: SELECT * FROM (VALUES ('ops', 'Oslo'), ('dev', 'Lima'), ('law', 'Pune'), (cast(null as string), 'Nowhere')) t(dept, city);

-- As from a spreadsheet: all text.
sheet: SELECT * FROM (VALUES
  ('1', '10', '2.50', '2020-01-05', 'tea'),
  ('2', '9', '0.1', '2020-1-7', 'tea'),
  ('3', '007', 'n/a', '2020-02-01 13:05:09', 'rice'),
  ('4', '1.5', '1e2', '05/01/2020', 'rice'),
  ('5', '', '-3', '', 'salt'),
  ('6', cast(null as string), ' 4 ', cast(null as string), 'salt')
) t(id, qty, price, `date`, product);

-- Partitioned by its last column.
visits: SELECT * FROM (VALUES
  ('u1', timestamp '2020-03-01 08:00:00', 3L, '2020-03-01'),
  ('u1', timestamp '2020-03-01 09:30:15.25', 5L, '2020-03-01'),
  ('u2', timestamp '2020-03-01 23:59:59', cast(null as bigint), '2020-03-01'),
  ('u2', timestamp '2020-03-02 00:00:00', 7L, '2020-03-02'),
  ('u3', timestamp '2020-03-02 12:00:00', 7L, '2020-03-02'),
  ('u1', timestamp '2020-03-08 10:30:00', 4000000000L, '2020-03-08')
) t(`user`, at, hits, day);

posts: SELECT * FROM (VALUES
  (1, array('b', 'a', 'c'), map('x', 1, 'y', 2), named_struct('w', 3, 'h', 'tall')),
  (2, array('a', cast(null as string)), map('x', 5), named_struct('w', 4, 'h', cast(null as string))),
  (3, null, null, null)
) t(id, tags, counts, shape);

texts: SELECT * FROM (VALUES ('hello world'), ('  Padded  '), (''), (cast(null as string)), ('Straße ÉΣ İ'), ('a,b,,c,'),
  ('x_y%z'), ('a😀e\u0301'), ('v1.20.3')) t(s);

numbers: SELECT * FROM (VALUES (0, 0D, 0.000), (7, 2.5D, 2.500), (-7, -2.5D, -2.500), (15, 1.005D, 1.005), (-25, 0.125D, -0.125),
  (1250, 1234567.891D, 999.999), (cast(null as int), cast(null as double), null)) t(i, d, m);

spellings: SELECT explode(array('1', '+1', '-1', ' 12 ', '1.9', '-1.9', '1.', '.5', '1e2', '5e-3', '12345e-3', '1.25E1', '1_000', '1,000',
  '0x10', '+-1', '-+1', '--1', '.', '1.2.3', '1e', '1 2', '1d', '2f', 'abc', '12abc', '', '-', '300', '2147483648', '99999999999999999999', '0.05', '00501')) AS s;

times: SELECT explode(array('2020-01-31', '2020-02-29 23:59:59', '2021-1-3', '2019-12-30 01:02:03.456', '2020-06-15T12:00:00', '1969-12-31 23:59:58',
  ' 2020-03-01 ', '2020-02-30', '2020-13-01', '2020/01/02', '20200102', 'epoch', '', cast(null as string))) AS s;
