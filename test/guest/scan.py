"""usage: scan.py fill|search FILE: has SQLite fill a database, or search it for ever."""

import sqlite3
import sys

database = sqlite3.connect(sys.argv[2])
if sys.argv[1] == "fill":
    database.executescript("""
        pragma journal_mode = off;
        create table rows as
            with recursive n(i) as (select 1 union all select i + 1 from n where i < 30000)
            select i, printf('%2000d', i) as text from n;
    """)
    sys.exit()
database.execute("pragma mmap_size = 1000000000")
print("ready", flush=True)
while True:
    database.execute("select count(*) from rows where text like '%x%'").fetchall()
