"""A table in any form: its chunks, its ids, and the record rules applied by column."""
