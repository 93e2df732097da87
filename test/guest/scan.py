"""Has SQLite fill the database that is named, and then search it for ever through a mapping."""

import sqlite3
import sys

database = sqlite3.connect(sys.argv[1])
database.executescript("""
    pragma journal_mode = off;
    pragma mmap_size = 1000000000;
    create table rows as
        with recursive n(i) as (select 1 union all select i + 1 from n where i < 30000)
        select i, printf('%2000d', i) as text from n;
""")
print("ready", flush=True)
while True:
    database.execute("select count(*) from rows where instr(text, 'x')").fetchall()
