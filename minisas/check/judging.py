"""Grouping a program's statements into steps, as the interpreter would, and judging what the parsers say of them."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

from minisas.check.findings import STAND_IN, Findings
from minisas.check.names import Names
from minisas.check.rehearsal import Rehearsal
from minisas.check.unfolding import Body, Hidden, Written
from minisas.datastep.step import DataStep
from minisas.macro.includes import INCLUDE
from minisas.model.errors import SYNTAX_ERROR, ProgramError, Unsupported
from minisas.model.source import Statement
from minisas.session.interpreter import DATALINES, OUTSIDE_STEPS, run_fault
from minisas.session.statements import find_global
from minisas.session.steps import Work, begin
from minisas.syntax.datastep import Stmt
from minisas.syntax.options import UnknownOptions
from minisas.syntax.parser import out_of_order

# `Names` finds all of these, where binding stops at the first error of a statement.
_NAMED = re.compile(r"The (function|subroutine|format|informat|option \S+ of an input table)\b")
_BLOCKS = ("FORK", "RSUBMIT")
_HOSTS_OF_FRAGMENTS = ("proc sql", "data")


class _Step:
    def __init__(self, opening: Statement, work: Work | None) -> None:
        self.opening = opening
        self.work = work  # None if it could not begin
        self.shaky = False  # some of the statements that are seen may be left out, or repeated
        self.incomplete = False  # it may have statements that are not seen, or may have ended at one


class Judge:
    """For one file, or one macro's body."""

    def __init__(self, rehearsal: Rehearsal, names: Names, findings: Findings, embedded: bool) -> None:
        """`embedded` text may be a part of a step that begins elsewhere."""
        self._rehearsal, self._names, self._findings = rehearsal, names, findings
        self._embedded = self._adrift = embedded  # adrift: a step may be open that was not seen to begin
        self._step: _Step | None = None
        self._blocks: list[Statement] = []

    def read(self, items: Iterable[Written | Hidden | Body]) -> None:
        for item in items:
            if isinstance(item, Body):
                Judge(self._rehearsal, self._names, self._findings, embedded=True).read(item.items)
            elif isinstance(item, Hidden):
                self._lose_track(item.is_call)
            elif INCLUDE.match(item.statement.text):
                self._lose_track()
            elif item.statement.keyword == "ENDSAS" and not self._adrift and not item.statement.rest.text.strip():
                break
            else:
                self._count(item, self._statement(item))
        if self._embedded:
            self._lose_track(incomplete=False)
        self._end_step()
        for opening in self._blocks:
            problem = f"{opening.keyword} has no matching END{opening.keyword} statement."
            self._findings.add("error", problem, opening.span)

    def _lose_track(self, incomplete: bool = True) -> None:
        self._adrift = True
        if self._step:
            self._step.shaky = True
            self._step.incomplete |= incomplete

    def _count(self, written: Written, unchecked: str | None) -> None:
        self._findings.statements["not" if unchecked is not None else "partly" if written.vague else "fully"] += 1
        if unchecked:
            self._findings.add("unseen", unchecked, written.statement.whole)
            self._lose_track()

    def _statement(self, written: Written) -> str | None:
        """Why it could not be checked, if so: empty where that has been reported already."""
        statement, step = written.statement, self._step
        keyword = statement.keyword
        if step and step.work and step.work.claims(statement):
            return self._add(step, written)
        if keyword in ("DATA", "PROC") and not (step and not step.work and re.match(r"\s*[=\[]", statement.rest.text)):
            return self._begin(written)
        if keyword in ("RUN", "QUIT", *DATALINES):
            return self._boundary(written)
        if step and not step.work:
            return ""  # even a global statement's keyword may mean something else in a procedure that is not known
        if found := find_global(statement):
            if found.boundary:
                self._end_step()
            return self._global(written)
        if step:
            return self._add(step, written)
        if self._adrift or written.vague:
            return self._fragment(written)
        self._findings.add_error(out_of_order(statement, OUTSIDE_STEPS), statement.span)
        return None

    def _begin(self, written: Written) -> str | None:
        self._end_step()
        statement, self._adrift = written.statement, self._embedded
        self._step = step = _Step(statement, None)
        errors: list[ProgramError] = []
        try:
            step.work = begin(statement, errors.append)
        except ProgramError as error:
            errors.append(error)
        if step.work is None and statement.keyword == "DATA":
            step.work = begin(Statement("data"))
        elif step.work:
            self._check_names(step.work, written)
        return self._judge(errors, written)

    def _boundary(self, written: Written) -> str | None:
        statement, step = written.statement, self._step
        if step and step.work and statement.keyword in ("RUN", "QUIT") and (error := run_fault(statement)):
            self._judge([error], written)
        # A procedure that is not known may well go on after RUN.
        if not (step and statement.keyword == "RUN" and (step.work is None or step.work.until_quit)):
            self._end_step()
            self._adrift = self._embedded
        elif step.work is None:
            self._step, self._adrift = None, True
        return None

    def _global(self, written: Written) -> str | None:
        statement = written.statement
        if statement.keyword in _BLOCKS:
            self._blocks.append(statement)
        elif self._blocks and statement.keyword == f"END{self._blocks[-1].keyword}":
            self._blocks.pop()
            return None
        errors = self._rehearsal.global_statement(statement)
        return self._judge([e for e in errors if isinstance(e, Unsupported) or e.code == SYNTAX_ERROR], written)

    def _add(self, step: _Step, written: Written) -> str | None:
        assert step.work is not None
        if STAND_IN in written.statement.keyword or re.search(rf"(?i)\barray\s+\w*{STAND_IN}", written.statement.text):
            self._lose_track()
        errors = self._rehearsal.attempt(partial(step.work.add, written.statement))
        if not isinstance(step.work, DataStep):
            self._check_names(step.work, written)
        if any(_depends_on_others(error, step) for error in errors):
            return "A statement whose place in its step depends on macro code"
        return self._judge(errors, written)

    def _check_names(self, work: Work, written: Written) -> None:
        is_sql = getattr(work, "name", "") == "SQL"
        self._names.check(work, written.statement.span, is_sql)

    def _fragment(self, written: Written) -> str | None:
        """A statement outside any step that is seen."""
        for host in _HOSTS_OF_FRAGMENTS:
            step = _Step(written.statement, work := begin(Statement(host)))
            if not self._rehearsal.attempt(partial(work.add, written.statement)):
                self._step = step
                self._lose_track()
                if not isinstance(work, DataStep):
                    self._check_names(work, written)
                self._end_step()
                return None
        return "A statement outside any step that is seen"

    def _judge(self, errors: Iterable[ProgramError], written: Written) -> str | None:
        unchecked = None
        for error in _one_by_one(errors):
            if _is_about_stand_in(error) or (written.vague and not isinstance(error, Unsupported)):
                unchecked = "A statement that macro code builds"
            else:
                self._findings.add_error(error, written.statement.span)
        return unchecked

    def _end_step(self) -> None:
        step, self._step = self._step, None
        if step is None or not isinstance(work := step.work, DataStep):
            return
        if not step.shaky:
            self._judge(self._rehearsal.attempt(work.parser.finish), Written(step.opening, False))
        body = _closed(work)
        self._names.check(body, step.opening.span, arrays_known=not step.incomplete)
        for error in _one_by_one(self._rehearsal.bind(work, body)):
            if isinstance(error, Unsupported) and not _is_about_stand_in(error) and not _NAMED.match(error.feature):
                self._findings.add_error(error, step.opening.span)


def _closed(work: DataStep) -> list[Stmt]:
    """Its statements, as if every open group had its END."""
    while True:
        with suppress(ProgramError):
            return work.parser.finish()
        work.parser.add(Statement("end"))


def _one_by_one(errors: Iterable[ProgramError]) -> Iterator[ProgramError]:
    for error in errors:
        if isinstance(error, UnknownOptions):
            yield from (UnknownOptions([option], error.owner, error.known) for option in error.options)
        else:
            yield error


def _is_about_stand_in(error: ProgramError) -> bool:
    at_fault = error.problem if isinstance(error, Unsupported) or not error.span else error.problem + error.span.text
    return STAND_IN in at_fault.upper()


def _depends_on_others(error: ProgramError, step: _Step) -> bool:
    if isinstance(error, Unsupported):
        return step.incomplete and bool(re.fullmatch(r"The \w+ statement of PROC \w+", error.feature))
    return step.shaky and not error.problem.startswith("Syntax error")
