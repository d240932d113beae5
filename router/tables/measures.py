"""The column of figures that a question adds up, averages or ranks by."""

import re

from router.tables.marks import Mark
from router.tables.reading import Reading, Suits, is_number, nearest
from router.tables.schema import Reached

_MONEY = re.compile("[$€£¥₹元]")
_MONEY_WORDS = {"value", "amount", "worth"}


def named_measure(reading: Reading, cue: Mark, suits: Suits) -> Reached | None:
    around = [m for m in (*reading.after(cue), *reading.before(cue), cue) if m.cue != "sum"]
    plainly = [mark for mark in around if mark.share >= 0.5]
    if found := reading.first_column([*plainly, *around], suits):
        return found
    # In costs.csv, "cost" names both the table and its column.
    if found := reading.first_column([m for m in around if m.share == 1], suits, or_table=True):
        return found
    # "The average of those priced over 5" names it only in its condition.
    used = (each for mark in around if mark.is_used for each in mark.columns)
    again = next((each for each in used if each in reading.touched and suits(each)), None)
    return again if len(own_numbers(reading)) == 1 else None


def unnamed_measure(reading: Reading, sums: list[Mark]) -> Reached | None:
    """A column called Total, or the only money when the question is about money."""
    if named := [each for mark in sums for each in mark.columns if is_number(each)]:
        return reading.only(nearest(named), "total")
    money = [e for e in own_numbers(reading) if _MONEY.search(e.column.unit + e.column.name)]
    is_meant = any(_asks_for_money(reading, mark) for mark in reading.marks)
    return money[0] if is_meant and len(money) == 1 else None


def own_numbers(reading: Reading) -> list[Reached]:
    return [each for each in reading.reached if is_number(each) and not each.via]


def _asks_for_money(reading: Reading, mark: Mark) -> bool:
    """As "the average donation" and "sum the invoices" do. "Total invoices" may be a count."""
    if mark.cue == "how_much" or _MONEY_WORDS.intersection(mark.before):
        return True
    if mark.cue not in ("sum", "average") or any(each.cue == "count" for each in reading.marks):
        return False
    following = [each for each in reading.after(mark) if not each.values][:1]
    is_of_rows = any(reading.rows in each.tables for each in following)
    if mark.cue == "average":
        return is_of_rows
    is_verb = any(reading.rows in m.tables and m.text.endswith("ed") for m in reading.marks)
    is_plain_total = mark.text == "total" and not reading.beside(mark, 1).before
    return is_verb or (is_of_rows and not is_plain_total)
