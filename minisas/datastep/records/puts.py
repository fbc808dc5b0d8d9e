"""The code of FILE, PUT, PUTLOG and ERROR."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial

from minisas.datastep.arrays import Element
from minisas.datastep.control import Control
from minisas.datastep.expressions import Stored
from minisas.datastep.program import Emit, Part, Step, StepCode
from minisas.datastep.records import composing as c
from minisas.datastep.records.external import Current, file_key
from minisas.datastep.records.inputs import Inputs
from minisas.datastep.records.outfiles import Outfile
from minisas.datastep.records.windows import MOST_LINES
from minisas.formats.codec import Writer
from minisas.formats.digits import write_best
from minisas.model.errors import ProgramError, Unsupported
from minisas.model.kernel import strip
from minisas.model.options import MAX
from minisas.model.schema import CHAR, NUM, FormatSpec
from minisas.model.source import Span
from minisas.model.values import encode
from minisas.native.conversions import write_formatted
from minisas.native.ir import FLOAT, View, integer, number
from minisas.native.machine import ERROR, Machine
from minisas.native.nodes import Node
from minisas.syntax.datastep import Jump
from minisas.syntax.expressions import Expr
from minisas.syntax.options import Option, OptionList
from minisas.syntax.records import Fields, FileStatement, Move, Style, Text, Transfer
from minisas.syntax.variables import Name

_PUTS = "it has a PUT statement"


class Puts(Part):
    """Each iteration starts by writing to the log."""

    def __init__(self, step: Step) -> None:
        super().__init__(step)
        self.files: dict[str, Outfile] = {}
        self.log: Outfile | None = None
        self.most_items = 0  # in one statement
        self.has_windows = False  # a statement moves between lines with #
        self._page_checks: list[object] = []  # the block after each
        self.holds = False  # a statement leaves its line open
        step.writes_records = True
        step.flow.in_session(_PUTS)

    def file(self, name: Option) -> Outfile:
        self.log = self.log or self.files.setdefault("LOG", Outfile(Option("LOG", name.span), self.step))
        if file_key(name) not in self.files:
            self.files[file_key(name)] = Outfile(name, self.step)
        return self.files[file_key(name)]

    def bound(self) -> None:
        inputs = self.step.parts.get(Inputs)
        infiles = inputs.files.values() if isinstance(inputs, Inputs) else ()
        read = {file.fileref().path for file in infiles if file.is_external and not file.path}
        for file in self.files.values():
            file.settle()
            file.has_window = self.has_windows
            if file.header:
                self.step.part(Control).links += self._page_checks
            if file.is_external and not file.path and (path := file.fileref().path) and path in read:
                raise Unsupported("Updating a file in place", file.span, "write to another file")
        # Threads need whole lines that do not depend on those before, and gain nothing on lines for the log alone.
        are_whole = not (self.holds or self.has_windows or self.step.all_shown)
        files = self.files.values()
        if not (are_whole and all(file.is_plain for file in files) and any(file.is_external for file in files)):
            self.step.flow.sequential(_PUTS)

    def lay_out(self, g: StepCode) -> None:
        for file in self.files.values():
            file.lay_out(g)
        self.current = Current(g, list(self.files.values()))

    def begin_row(self, g: StepCode) -> None:
        self.current.choose(g, self.files["LOG"])
        for file in self.files.values():
            if file.has_window and 1 < file.open_lines < MAX:
                g.callback(partial(lambda file, machine: file.window.release(), file))

    def _running(self, machine: Machine) -> Outfile:
        return list(self.files.values())[self.current.index(machine)]

    def start(self, machine: Machine) -> None:
        for file in self.files.values():
            file.start(machine, self.most_items)

    def stopped(self, machine: Machine) -> None:
        for file in self.files.values():
            file.finish(machine)

    def close(self) -> None:
        for file in self.files.values():
            file.close()

    def call(self, g: StepCode, kernel: Callable[..., None], *arguments: object) -> None:
        current = self.current
        state = View(current.at(g), integer(c.WORDS))
        g.kernel(kernel, state, current.view(g, c.BUFFER), current.view(g, c.ENDING), *arguments)

    def listed(self, g: StepCode, name: bytes | View, text: View, is_number: bool, quoted: bool = False) -> None:
        self.call(g, c.put_listed, self.current.view(g, c.DELIMITER), name, g.kernel(strip, text), is_number, quoted)

    def unless_appended(self, g: StepCode, kernel: Callable[..., bool], *value: object) -> AbstractContextManager[None]:
        """Try the quick way, which suits most values. The code written meanwhile is for the others."""
        current = self.current
        views = View(current.at(g), integer(c.WORDS)), current.view(g, c.BUFFER), current.view(g, c.DELIMITER)
        return g.b.when(g.b.negate(g.kernel(kernel, *views, *value)))

    def text(self, item: Text, g: StepCode) -> None:
        if item.columns:
            self.current.put(g, c.COLUMN, item.columns[0] - 1)
        width = item.columns[1] - item.columns[0] + 1 if item.columns else len(item.value)
        self.call(g, c.put_text, item.value[:width].ljust(width))

    def move(self, move: Move, amount: Node | None, g: StepCode) -> None:
        b, current = g.b, self.current
        if amount is None and self.has_windows:
            g.callback(lambda machine: self._running(machine).window.next_line())
        elif amount is None:
            self.call(g, c.end_line)
        elif move.how == "#":
            word = g.stash(g.bounded(amount.number(g)))

            def go(machine: Machine) -> None:
                if machine.ints[word] > MOST_LINES:
                    raise ProgramError(f"The line pointer cannot move beyond line {MOST_LINES}.", move.span)
                self._running(machine).window.go_to(max(0, machine.ints[word] - 1))

            g.callback(go)
        else:
            column = b.op("add", g.bounded(amount.number(g)), current.get(g, c.COLUMN) if move.how == "+" else -1)
            current.put(g, c.COLUMN, b.maximum(column, integer(0)))

    def new_page(self, g: StepCode) -> None:
        if self.has_windows:
            g.callback(lambda machine: self._running(machine).window.release())
        with g.b.when(g.b.compare("ne", self.current.get(g, c.LENGTH), 0)):
            self.call(g, c.end_line)
        for file in self.files.values():
            if file.key == "PRINT" or file.counts_lines:
                with g.b.when(self.current.is_(g, file)):
                    self.flush(g)
                    g.callback(file.end_page)

    def page_check(self) -> Emit:
        """Code to stand before what may be the first text of a page, which runs the statements of HEADER=."""
        self._page_checks.append(back := object())

        def emit(g: StepCode) -> None:
            counting = [file for file in self.files.values() if file.counts_lines]
            for file in counting:
                with g.b.when(self.current.is_(g, file)):
                    begins = g.b.compare("ne", g.callback(file.begin_page), 0)
                    if file.header:
                        with g.b.when(begins):
                            self.step.part(Control).link(back, file.header.span, g)
                            g.b.jump(g.label(file.header.text.upper()))
            if counting:
                g.b.place(g.label(back))

        return emit

    def flush(self, g: StepCode) -> None:
        with g.b.when(g.b.compare("sgt", self.current.get(g, c.START), self.current.get(g, c.THRESHOLD))):
            g.callback(lambda machine: self._running(machine).flush(machine), aloof=True)

    def end_statement(self, hold: bool, g: StepCode) -> None:
        if not self.has_windows:
            if not hold:
                self.call(g, c.end_line)
                self.current.put(g, c.LINE, 0)
            self.flush(g)
        elif not hold:
            g.callback(lambda machine: self._running(machine).end_statement(machine))
        self.current.put(g, c.HELD, int(hold))
        for file in self.files.values():
            if "LINESLEFT" in file.variables:
                g.callback(file.show_lines_left)
            for option, field in (("COLUMN", c.COLUMN), ("LINE", c.LINE)):
                if variable := file.variables.get(option):
                    place = g.b.op("add", g.get(file.word + field), 1)
                    variable.slot.address(g).store(g, g.b.cast("sitofp", place, FLOAT))


def bind_file(node: FileStatement, step: Step) -> Emit:
    puts = step.part(Puts)
    file = puts.file(node.options[0])
    file.add_options(OptionList(node.options[1:], "the FILE statement"))
    step.file_choices += file.is_plain
    if label := file.header:
        step.part(Control).jumps.append(Jump("LINK", label.value or label.span, label.text.upper()))

    def emit(g: StepCode) -> None:
        puts.current.choose(g, file)
        file.emit_choice(g)
        if "LINESLEFT" in file.variables:
            g.callback(file.show_lines_left)

    return emit


def bind_put(node: Transfer, step: Step) -> Emit:
    puts, emits = step.part(Puts), list[Emit]()
    log, hold = puts.file(Option("LOG", node.span)), bool(node.hold)
    if node.keyword == "PUT" and not _starts_page(node):
        emits.append(puts.page_check())
    for written in node.items:
        special = written.subjects[0] if isinstance(written, Fields) and not written.grouped else None
        if isinstance(special, Name) and special.key in (
            "_ALL_",
            "_INFILE_",
            "_PAGE_",
            "_BLANKPAGE_",
            "OVERPRINT",
            "_ODS_",
        ):
            assert isinstance(written, Fields)
            if special.key != "_INFILE_" or written.styles[0][1] == Style():
                emits.append(_special(special, puts))
                emits += [puts.page_check()] if special.key == "_PAGE_" else []
                hold |= special.key == "_PAGE_" and written is node.items[-1]
                continue
        for item in written.paired(step.subjects(written.subjects)) if isinstance(written, Fields) else [written]:
            if isinstance(item, Text):
                emits.append(partial(puts.text, item))
            elif isinstance(item, Move):
                puts.has_windows |= item.how == "#"
                emits.append(partial(puts.move, item, step.bind_as(item.amount, NUM) if item.amount else None))
            else:
                subject, style = item
                emits.append(_Field(step.reading(step.variable_or_element(subject)), style, subject, puts).emit)
    puts.holds |= hold

    def emit(g: StepCode) -> None:
        puts.most_items = max(puts.most_items, len(emits) + len(step.pdv))
        chosen = None if node.keyword == "PUT" else g.get(puts.current.word)
        if node.keyword != "PUT":
            puts.current.choose(g, log)
        for emit_item in emits:
            emit_item(g)
            g.release_scratch()
        if node.keyword == "ERROR":
            g.put(ERROR, number(1.0))
        if node.items or node.keyword != "ERROR":
            puts.end_statement(hold, g)
        if chosen is not None:
            g.put(puts.current.word, chosen)

    return emit


def _starts_page(node: Transfer) -> bool:
    first = next(iter(node.items), None)
    return isinstance(first, Fields) and first.span.text.upper() == "_PAGE_"


def _special(name: Name, puts: Puts) -> Emit:
    step = puts.step
    if name.key in ("OVERPRINT", "_ODS_"):
        raise Unsupported(f"{name.key} in a PUT statement", name.span)
    if name.key == "_INFILE_":
        inputs = step.part(Inputs)
        return lambda g: puts.call(g, c.put_text, inputs.line(g))
    if name.key != "_ALL_":
        return puts.new_page
    step.all_shown = True

    def emit(g: StepCode) -> None:
        for variable in step.pdv.shown():
            _Field(Stored(variable), Style(frozenset("=")), name, puts).emit(g)
            g.release_scratch()

    return emit


class _Field:
    def __init__(self, node: Stored | Element, style: Style, subject: Expr, puts: Puts) -> None:
        self.node, self.style, self.span, self.puts = node, style, subject.span, puts
        self.length = puts.step.bind_as(style.length, NUM) if style.length else None
        if style.format and style.format.type is CHAR and node.type is NUM:
            raise ProgramError(f"Variable {self.span.text} has already been defined as numeric.", self.span)

    def _writer(self, span: Span) -> Writer | None:
        """The variable's own format serves list output, wherever the FORMAT statement stands."""
        node, style = self.node, self.style
        spec = style.format or (node.variable.column.format if isinstance(node, Stored) else None)
        if style.columns:
            width = style.columns[1] - style.columns[0] + 1
            own = spec._replace(width=width) if spec else FormatSpec("BEST" if node.type is NUM else "$", width)
            spec = own if style.decimals is None else FormatSpec("", width, style.decimals)
        if spec is None and node.type is CHAR:
            return None
        return self.puts.step.writer(spec or FormatSpec("BEST", 12), node, span)

    def emit(self, g: StepCode) -> None:
        node, style, puts = self.node, self.style, self.puts
        if self.length and style.format:
            text = node.text(g)
            most = g.b.minimum(text.length, integer(style.format.width or node.length))
            size = g.b.maximum(integer(0), g.b.minimum(most, g.b.to_int(self.length.number(g))))
            puts.call(g, c.put_text, View(text.pointer, size))
            return
        writer = self._writer(self.span)
        if writer and writer.code is write_best and writer.width == 12 and style == Style():
            with puts.unless_appended(g, c.append_number, x := node.value(g)):
                puts.listed(g, b"", write_formatted(g, writer, x), True)
            return
        text = write_formatted(g, writer, node.value(g), style.align) if writer else node.trimmed(g)
        if style.columns:
            puts.current.put(g, c.COLUMN, style.columns[0] - 1)
        if (style.columns or style.format) and not style.signs & {":", "~", "="}:
            puts.call(g, c.put_text, text)
        elif style.signs & {"~", "="}:
            puts.listed(g, self._name(g) if "=" in style.signs else b"", text, node.type is NUM, "~" in style.signs)
        else:
            with puts.unless_appended(g, c.append_text, text, node.type is NUM):
                puts.listed(g, b"", text, node.type is NUM)

    def _name(self, g: StepCode) -> bytes | View:
        node = self.node
        if isinstance(node, Stored):
            return encode(f"{node.variable.name}=")
        offset, word = g.scratch_offset(256), g.stash(node.offset(g))

        def name(machine: Machine) -> int:
            text = encode(f"{node.array.element_name(machine.ints[word])}=")[:256]
            machine.scratch[offset : offset + len(text)] = text
            return len(text)

        return g.scratch_at(offset, g.callback(name))
