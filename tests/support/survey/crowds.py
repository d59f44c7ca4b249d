"""Large databases in seconds, made by cloning the participants that one already holds."""

from sqlalchemy import Text, cast, func, insert, literal, select, true, update

from rightreason.db.connection import tables
from rightreason.db.connection.database import Database


def multiply(folder, times, database=None):
    """Make everyone `times` people, each with the same answers and a place of their own."""
    people, places = tables.participants, tables.places
    with Database.open(folder, database, bulk=True) as opened, opened.writing() as connection:
        span = connection.scalar(select(func.max(tables.cohorts.c.arrivals)))
        copies = select(literal(1).label("n")).cte("copies", recursive=True, nesting=True)
        copies = copies.union_all(select(copies.c.n + 1).where(copies.c.n < times - 1))
        numbers = select(copies.c.n).subquery()
        shift, suffix = numbers.c.n * span, "-" + cast(numbers.c.n, Text)
        changes = {
            people: {
                "id": people.c.id + suffix,
                "token": people.c.token + suffix,
                "number": people.c.number + shift,
                "place": people.c.place + shift,
            },
            tables.submissions: {"participant": tables.submissions.c.participant + suffix},
            places: {"place": places.c.place + shift},
        }
        for table, changed in changes.items() if times > 1 else ():
            rows = select(*(changed.get(column.name, column) for column in table.c))
            rows = rows.select_from(table.join(numbers, true()))
            connection.execute(insert(table).from_select(table.c.keys(), rows))
        connection.execute(update(tables.arms).values(holders=tables.arms.c.holders * times))
        connection.execute(update(tables.cohorts).values(arrivals=span * times))
