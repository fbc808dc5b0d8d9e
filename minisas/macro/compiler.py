"""Compiling macro statements, and the text between them, to instructions."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from minisas.macro.definitions import Define, Signature
from minisas.macro.expressions import Expression, Inline, MacroCall, Quoted, Term
from minisas.macro.instructions import (
    Branch,
    Command,
    Fail,
    Gap,
    Goto,
    Jump,
    Let,
    Lines,
    LoopNext,
    LoopStart,
    Return,
    Text,
)
from minisas.macro.machine import End, Instruction
from minisas.macro.scanner import COMMANDS, PARAMETER, PUT, RESERVED, STATEMENT, TO_EQUALS, Mode, Scanner, Unclosed
from minisas.macro.symbols import NAME, variable_name
from minisas.model.errors import ProgramError
from minisas.model.source import Source, Span

COMMENT_START = r"\*|(?i:comment)\s+(?![\s=\[{(+:])"
_COMMENT = re.compile(rf"(?:{COMMENT_START})[^;]*;")
# Up to a semicolon that is not in a string, where every string ends on its own line.
BALANCED = re.compile(r"""(?:'[^'\n]*'|"[^"\n]*"|[^;'"])*+;""")
_MACRO_COMMENT = re.compile(r"""%\*(?:'[^'\n]*'|"[^"\n]*"|[^;])*+;""")
_LABEL = re.compile(rf"%({NAME})[ \t]*:")
_DATALINES = re.compile(r"\s*(?:datalines|cards|lines|parmcards)(4?)\s*;", re.IGNORECASE)
_STRAYS = {"END": "%DO", "MEND": "%MACRO", "THEN": "%IF", "ELSE": "%IF"}
_OPEN_CODE = -1


class Compiler(Scanner):
    def __init__(self, source: Source, fragment: bool = False, in_string: bool = False) -> None:
        super().__init__(source, fragment, in_string)
        self.code: list[Instruction] = []
        self.in_macro = False  # loops are allowed
        self.cut_short = False  # the end of the text stood in for a macro statement's semicolon
        self._labels: dict[str, int] | None = None  # only in a macro's body
        self._errors: list[ProgramError] | None = None  # of the macro being defined
        self._level = _OPEN_CODE
        self._starts = not fragment  # a SAS statement seems to begin here
        self._after_statement = False
        self._action_end = -1  # of the latest text after %THEN or %ELSE

    @property
    def done(self) -> bool:
        return self.at >= len(self.text)

    def whole(self, as_body: bool = False) -> list[Instruction]:
        self.in_macro = True
        if as_body:
            self._labels, self._level = {}, 0
        while not self.done:
            if as_body:
                self.item()
            else:
                self.open_item()
        return [*self.code, End(self.span(self.at))]

    def open_item(self, at_start: bool | None = None) -> None:
        """An item of open code, where nothing in a comment statement is resolved and its quotes do not count.

        A reader knows whether it is `at_start` of a SAS statement; otherwise the text so far decides.
        """
        if self._starts if at_start is None else at_start:
            self._starts = True
            while match := _COMMENT.match(self.text, self.after_space()):
                self.at = match.end()
        self.item()

    def item(self) -> None:
        """Compile one macro statement, reference, call or stretch of text. A mistake becomes an instruction."""
        start, size = self.at, len(self.code)
        try:
            self._item()
            if self.done and self.string is not None and not self.fragment:
                raise self.unclosed("quote", self.string)
        except Unclosed as error:
            if self._level != _OPEN_CODE and self._errors is not None:
                raise
            self.code[size:] = [Fail(self.span(start), error)]
            self.at = len(self.text)
        except ProgramError as error:
            error.at(self.span(start))
            self.code[size:] = [Fail(self.span(start), error)]
            if self._errors is not None:
                self._errors.append(error)
            if self.at == start or self.text[self.at - 1] != ";":
                self.at = self.text.find(";", self.at) + 1 or len(self.text)

    def _item(self, to_semicolon: bool = False) -> None:
        start = self.at
        layout, flat = self.constant(STATEMENT)
        if not to_semicolon and self.take(";"):
            self._text(start, layout + ";", flat + ";")
            self._sas_statement_ended(layout)
        elif layout:
            self._text(start, layout, flat)
        elif keyword := self.keyword():
            self._statement(keyword)
        elif label := self._label():
            assert self._labels is not None
            self._labels[label[1].upper()] = len(self.code)
            self.at, self._after_statement = label.end(), True
        elif self.peek() in ("&", "%"):
            self.code.append(term := self.term())
            self._starts, self._after_statement = self._starts and isinstance(term, MacroCall | Quoted), False

    def _label(self) -> re.Match[str] | None:
        return _LABEL.match(self.text, self.at) if self._labels is not None and self.string is None else None

    def _text(self, start: int, layout: str, flat: str) -> None:
        end = self.at
        if self._level != _OPEN_CODE and self.string is None:
            if self._after_statement and layout[0].isspace():
                weak = layout.isspace() and bool(self.keyword()) and start != self._action_end
                self.code.append(Gap(self.span(start), weak))
                layout, flat = layout.lstrip(), flat.lstrip()
                start = end - len(layout)
            if layout[-1:].isspace() and (self.keyword() or self._label()):
                layout, flat = layout.rstrip(), flat.rstrip()
        if layout:
            self.code.append(Text(self.span(start, start + len(layout)), layout, flat, self._starts, self._level))
        if start + len(layout) < end:
            self.code.append(Gap(self.span(start)))
        self._starts, self._after_statement = self._starts and not layout.strip(), False

    def _sas_statement_ended(self, text: str) -> None:
        last = self.code[-1]
        if isinstance(last, Text) and last.starts and (match := _DATALINES.fullmatch(text + ";")):
            self.code.append(Lines(self.datalines(bool(match[1]))))
        self._starts = True
        self._skip_apostrophe_comments()

    def _skip_apostrophe_comments(self) -> None:
        """Forgive `* don't;` in a macro, where SAS would see the start of a string."""
        while self._level != _OPEN_CODE and (match := _COMMENT.match(self.text, self.after_space())):
            if BALANCED.match(self.text, match.start()):
                return
            self.at = match.end()

    def datalines(self, four: bool) -> Span:
        """From the next line up to the first that holds a semicolon, or that begins with four."""
        start = self.text.find("\n", self.at) + 1 or len(self.text)
        found = self.text.find("\n;;;;" if four else ";", start - four)
        self.at = len(self.text) if found < 0 else max(start, self.text.rfind("\n", 0, found + 1) + 1)
        return self.span(start)

    def _statement(self, keyword: str) -> None:
        self.repeat_failure(place := self.place())
        start = self.at
        self.at += len(keyword) + 1
        try:
            self._compile(keyword, start)
        except Unclosed as error:
            self.note_failure([place], error)
            raise
        self._after_statement = True
        if self._starts:
            self._skip_apostrophe_comments()

    def _compile(self, keyword: str, start: int) -> None:
        if keyword in COMMANDS:
            text = self._to_semicolon(PUT if keyword == "PUT" else STATEMENT)
            self.code.append(Command(self.span(start), keyword, text))
        elif keyword in _COMPILERS:
            _COMPILERS[keyword](self, start)
        elif keyword in _STRAYS:
            raise ProgramError(f"There is no matching {_STRAYS[keyword]} statement for the %{keyword}.")
        else:
            raise ProgramError(f"The %{keyword} keyword is not valid outside a %DO statement.")

    def inner_statement(self, keyword: str, how: Mode) -> str | Term:
        start = self.at
        simple = how in (STATEMENT, TO_EQUALS, PUT)
        in_string = self.string is not None
        if (simple and (keyword == "*" or in_string)) or (keyword == "*" and in_string):
            self.at += len(keyword) + 1
            return self.text[start : self.at]
        if simple:
            problem = f"Macro keyword {keyword} appears as text." if self.in_macro else ""
            hint = "a semicolon may be missing before it"
            span = self.span(start, start + len(keyword) + 1)
            raise ProgramError(problem or "Open code statement recursion detected.", span, hint)
        with self._separate_code() as code:
            self._statement(keyword)
        return Inline(self.span(start), code)

    @contextmanager
    def _separate_code(self) -> Iterator[list[Instruction]]:
        outer = self.code, self._labels, self._errors, self.in_macro, self._starts
        self.code, self._labels = [], None
        try:
            yield self.code
            self.code.append(End(self.span(self.at)))
        finally:
            self.code, self._labels, self._errors, self.in_macro, self._starts = outer

    @contextmanager
    def _nested(self, start: int) -> Iterator[None]:
        outer, self._level, self._after_statement = self._level, start, True
        try:
            yield
        finally:
            self._level = outer

    def _to_semicolon(self, how: Mode = STATEMENT) -> Expression:
        text = self.expression(how)
        self._semicolon()
        return text

    def _semicolon(self) -> None:
        self.skip_space()
        self.cut_short = self.done
        if not self.take(";") and not self.done:
            raise ProgramError("Expected semicolon not found.", self.span(self.at, self.at + 1))

    def _comment(self, start: int) -> None:
        match = _MACRO_COMMENT.match(self.text, start)
        if match is None:
            raise self.unclosed("comment", start, 2)
        self.at = match.end()

    def _let(self, start: int) -> None:
        name = self.expression(TO_EQUALS)
        if not self.take("="):
            self._semicolon()
            raise ProgramError("Expected equal sign not found in %LET statement.")
        value = self._to_semicolon()
        self.code.append(Let(self.span(start), name, value))

    def _if(self, start: int) -> None:
        branches, exits = [], []
        while True:  # a chain of %ELSE %IF may be longer than Python's stack is deep
            self.skip_space()
            branch = Branch("IF", self.expression(STATEMENT, ("THEN",)))
            if not self.take_keyword("THEN"):
                self._semicolon()
                raise ProgramError("Expected %THEN statement not found.")
            self.code.append(branch)
            branches.append(branch)
            self._action()
            otherwise = self._take_else()
            if otherwise:
                exits.append(Jump(branch.span))
                self.code.append(exits[-1])
            branch.target = len(self.code)
            if not otherwise or not self.take_keyword("IF"):
                break
        if otherwise:
            self._action()
        for jump in exits:
            jump.target = len(self.code)
        for branch in branches:
            branch.after = len(self.code)

    def _skip_macro_comments(self) -> None:
        self.skip_space()
        while match := _MACRO_COMMENT.match(self.text, self.at):
            self.at = match.end()
            self.skip_space()

    def _take_else(self) -> bool:
        before = self.at
        self._skip_macro_comments()
        if self.take_keyword("ELSE"):
            self.skip_space()
            return True
        self.at = before
        return False

    def _action(self) -> None:
        """After %THEN or %ELSE: one macro statement, or text whose semicolon is not part of it."""
        self.skip_space()
        with self._nested(self.at):
            if keyword := self.keyword():
                self._statement(keyword)
                return
            outer, self.string = self.string, None
            while not self.done and (self.string is not None or self.peek() != ";") and self.keyword() not in _STRAYS:
                self._item(to_semicolon=True)
            self.string = outer
            if not self.keyword():
                self._semicolon()
            self._action_end = self.at

    def _do(self, start: int) -> None:
        self.skip_space()
        top, allowed = len(self.code), self.in_macro or self.peek() == ";"
        if self.take(";"):
            self._group(start)
        elif self.take_keyword("WHILE"):
            self.code.append(test := self._loop_condition("WHILE", start))
            self._group(start)
            self._jump(Jump(test.span), top)
            test.target = test.after = len(self.code)
        elif self.take_keyword("UNTIL"):
            test = self._loop_condition("UNTIL", start)
            self._group(start)
            self._jump(test, top)
            test.after = len(self.code)
        else:
            self.code.append(loop := self._loop_bounds(start))
            self._group(start)
            self._jump(LoopNext(loop), top + 1)
            loop.target = len(self.code)
        if not allowed:
            raise ProgramError(
                "The %DO statement is not valid in open code.", self.span(start, start + 3), "loop inside a %MACRO"
            )

    def _jump(self, jump: Jump, target: int) -> None:
        jump.target = target
        self.code.append(jump)

    def _loop_condition(self, keyword: str, start: int) -> Branch:
        condition = self.parenthesised(f"%{keyword}", start)
        self._semicolon()
        return Branch(keyword, condition)

    def _loop_bounds(self, start: int) -> LoopStart:
        index = self.expression(TO_EQUALS)
        bounds = [self.expression(STATEMENT, ("TO",))] if self.take("=") else []
        if not bounds or not self.take_keyword("TO"):
            self._semicolon()
            raise ProgramError("Expected %TO not found in %DO statement.")
        bounds.append(self.expression(STATEMENT, ("BY",)))
        if self.take_keyword("BY"):
            bounds.append(self.expression(STATEMENT))
        self._semicolon()
        return LoopStart(self.span(start), index, bounds)

    def _group(self, start: int) -> None:
        self._items_until(("END", "MEND"), start)
        if not self.take_keyword("END"):
            error = Unclosed("macro", "There were 1 unclosed %DO statements.", self.span(start, start + 3))
            if self.done or self._errors is None:
                raise error
            self._errors.append(error)
        elif self.text.startswith(";", self.after_space()) or self.after_space() == len(self.text):
            self._semicolon()

    def _items_until(self, keywords: tuple[str, ...], start: int) -> None:
        with self._nested(start):
            self._skip_apostrophe_comments()
            while not self.done and self.keyword() not in keywords:
                self.item()

    def _goto(self, start: int) -> None:
        label = self._to_semicolon()
        if self._labels is None:
            raise ProgramError("The %GOTO statement is not valid in open code.")
        self.code.append(Goto(self.span(start), label, self._labels))

    def _go_to(self, start: int) -> None:
        self.skip_space()
        self.at += 2 * (self.text[self.at : self.at + 2].upper() == "TO")
        self._goto(start)

    def _return(self, start: int) -> None:
        self._semicolon()
        if self._labels is None:
            raise ProgramError("The %RETURN statement is not valid in open code.")
        self.code.append(Return(self.span(start)))

    def _macro(self, start: int) -> None:
        self.skip_space()
        name = self.name()
        heading = self.span(start)
        errors: list[ProgramError] = []
        if (word := (name.constant or "").upper()) in RESERVED:
            errors.append(ProgramError(f"Macro {word} has been given a reserved name.", heading))
        self.skip_space()
        signature = self._signature(errors) if self.take("(") else None
        define = Define(heading, name, signature, self._to_semicolon().literal)
        with self._separate_code() as define.code:
            self._labels, self._errors, self.in_macro, self._starts = {}, errors, True, True
            self._items_until(("MEND",), start)
        if not self.take_keyword("MEND"):
            raise Unclosed("macro", f"No matching %MEND statement for the macro {name.span.text.upper()}.", heading)
        define.end_name = (self._to_semicolon().constant or "").strip().upper()
        define.span, define.errors = self.span(start), errors
        self.code.append(define)

    def _signature(self, errors: list[ProgramError]) -> Signature:
        signature = Signature([], {})
        while True:
            self._skip_macro_comments()
            written = self.name().span
            self._skip_macro_comments()
            keyword = self.take("=")
            default = self.expression(PARAMETER)
            if written.text or keyword or default.constant != "":
                try:
                    _declare(signature, written.text + ("" if keyword else default.span.text), default, keyword)
                except ProgramError as error:
                    errors.append(error.at(written))
            if not self.take(","):
                self.take(")")
                return signature


def _declare(signature: Signature, written: str, default: Expression, keyword: bool) -> None:
    name = variable_name(written)
    if name in signature.positional or name in signature.keywords:
        raise ProgramError(f"The macro parameter {name} is declared more than once.")
    if keyword:
        signature.keywords[name] = default
    elif signature.keywords:
        raise ProgramError("All positional parameters must precede keyword parameters.")
    else:
        signature.positional.append(name)


_COMPILERS: dict[str, Callable[[Compiler, int], None]] = {
    "*": Compiler._comment,
    "DO": Compiler._do,
    "GO": Compiler._go_to,
    "GOTO": Compiler._goto,
    "IF": Compiler._if,
    "LET": Compiler._let,
    "MACRO": Compiler._macro,
    "RETURN": Compiler._return,
}
