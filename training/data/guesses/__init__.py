"""Every guess that training makes about a table. The user's options overrule those about columns.

These are made once, when the table is opened, and the rest of training obeys them:

- `rows`: which rows are headers or totals, and which are too recent to have an outcome.
- `roles`: which columns are the id, the time and the target.
- `kinds`: whether each other column is a number, a flag, a category, a date or a name.
- `markers`: what each column writes for "no value".

`leaks` needs the outcomes, so it waits for the split and sees the training rows only.

Unless its comment gives a measurement, each threshold here was chosen by judgement.
"""
