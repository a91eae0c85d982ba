"""A report's history: its figures as they stood, with the id `ROW_ID|VALID_FROM`.

reader.py         which days it owes, and how it keeps in step with its report
day_versions.py   which rows of a day get a version, and what the ledger keeps
last_versions.py  what is known of each row's last version, from the ledger, the table or the report
figures.py        the hashes of a row's figures
dating.py         the `valid_from` of a version, also under a wrong clock
lines.py          a version as a row
"""
