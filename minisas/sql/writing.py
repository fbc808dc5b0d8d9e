"""Writing to a table that exists: all the rows or none, under its indexes and constraints."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from minisas.context.context import Context
from minisas.model.errors import ProgramError, Unsupported
from minisas.model.schema import Schema
from minisas.model.table import Batch, Table
from minisas.relational.constraints import RowRules, failure
from minisas.relational.indexes import UniqueKeys
from minisas.storage.selection import Member
from minisas.storage.views import member_type
from minisas.syntax.clauses import TableRef


@contextmanager
def changing(context: Context, ref: TableRef) -> Iterator[tuple[Member, Table]]:
    """The whole table, which no other session may write meanwhile."""
    member = context.catalog.member(ref)
    try:
        if member_type(member.library, member.name) == "VIEW":
            raise Unsupported("Changing a table through a view", ref.span)
        member.library.check_writable(member.name)
        with member.library.locked(member.name):
            yield member, context.catalog.table(member)
    except ProgramError as error:
        raise error.at(ref.span) from None


def checked(
    context: Context, member: Member, schema: Schema, batches: Iterable[Batch], existing: Table | None = None
) -> Iterator[Batch]:
    """The batches, unless one breaks a constraint or repeats a unique key, also one of the `existing` rows."""
    keys, rules = UniqueKeys(schema, member.name), RowRules(schema, context)
    if existing:
        keys.load(existing)
    for batch in batches:
        rules.enforce(batch, str(member))
        keys.admit(batch)
        for index in keys.rejected:
            owner = next((each for each in schema.constraints if each.name == index), None)
            repeated = f"Duplicate values not allowed on index {index} for file {member.name}."
            raise ProgramError(failure(owner, str(member)) if owner else repeated)
        yield batch


def rewrite(member: Member, schema: Schema, batches: Iterable[Batch]) -> None:
    with member.library.create(member.name, schema) as writer:
        writer.write_all(batch for batch in batches if batch.rows)
        writer.commit()


def rows_were(rows: int) -> str:
    return "1 row was" if rows == 1 else f"{rows or 'No'} rows were"
