"""A kernel's statements, and the function that holds them."""

import ast
import linecache
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from types import CodeType

from minisas.model.kernel import Kernel
from minisas.native import ir
from minisas.native.fingerprint import symbol_of
from minisas.native.ir import BOOL, INT, Operand
from minisas.native.shapes import KernelError, machine_types, shape_of, signature
from minisas.native.translator import operators
from minisas.native.translator.expressions import Expressions
from minisas.native.translator.frame import NOTHING, Frame, Refusal, Typed, scalar, tuple_of

# LLVM would turn some calls of pow into exp10 or a multiplication, whose last bit may differ from Python's.
TRAITS = '"no-builtin-pow"'


def define_kernel(module: ir.Module, kernel: Kernel) -> str:
    """Add the kernel's function and those it calls to `module`, unless they are there, and give its name."""
    name, declared = f"{symbol_of(kernel)}.body", signature(kernel)
    if name not in module.functions:
        result = ir.packed_type([*machine_types(declared.result), BOOL])
        traits = TRAITS + (" alwaysinline" if kernel.__dict__["kernel"] == "inline" else "")
        b = module.function(name, result, machine_types(declared.parameters), "internal", traits)
        _Statements(Frame(b, define_kernel), kernel).function(_definition(kernel.__code__))
    return name


@cache
def _parsed(path: str) -> dict[CodeType, ast.FunctionDef]:
    """Looking functions up by their code makes sure that the file has not changed since Python ran it."""
    tree = ast.parse("".join(linecache.getlines(path)))
    functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
    by_line = {min([node.lineno, *(mark.lineno for mark in node.decorator_list)]): node for node in functions}
    codes = [compile(tree, path, "exec", dont_inherit=True)]
    for code in codes:  # which grows on the way
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
    return {code: by_line[code.co_firstlineno] for code in codes if code.co_firstlineno in by_line}


def _definition(code: CodeType) -> ast.FunctionDef:
    if code not in _parsed(code.co_filename):
        raise KernelError(f"{code.co_filename}: the source of {code.co_name} is gone or has changed")
    return _parsed(code.co_filename)[code]


class _Statements(Expressions):
    def __init__(self, frame: Frame, kernel: Kernel) -> None:
        super().__init__(frame, kernel)
        self._signature = signature(kernel)
        self._loops: list[tuple[str, str]] = []  # where `continue` and `break` go
        # With one exit, and the results apart until then, LLVM takes the test of the flag out of inlined kernels.
        self._exit, self._types = self.b.label(), [*machine_types(self._signature.result), BOOL]
        self._results = [self.b.local(type) for type in self._types]

    def function(self, definition: ast.FunctionDef) -> None:
        b, f = self.b, self.f
        parameters = Typed(self._signature.parameters, b.parameters)
        f.know_lengths(parameters)
        for name, value in zip(self._signature.names, parameters.members(), strict=True):
            self._set(name, value)
        self._block(definition.body[ast.get_docstring(definition) is not None :])
        if self._signature.result == ():
            self._return(NOTHING)
        b.place(f.fault)  # also for running off the end without a result
        b.module.declarations["minisas.fault"] = "@minisas.fault = external global ptr"
        name = f"{self._kernel.__module__}.{self._kernel.__name__}\0"
        b.store(b.module.constant(name.encode()), Operand(ir.POINTER, "@minisas.fault"))
        b.place(f.failed)
        self._leave([*(Operand(type, "zeroinitializer") for type in self._types[:-1]), ir.TRUE])
        b.place(self._exit)
        b.give(b.pack(list(map(b.load, self._types, self._results))))

    def _block(self, nodes: Sequence[ast.stmt]) -> None:
        for node in nodes:
            try:
                self._statement(node)
            except Refusal as refusal:
                raise KernelError(f"{self._kernel.__code__.co_filename}:{node.lineno}: {refusal}") from None

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign(targets, source):
                value = self.value(source)
                for target in targets:
                    self._assign(target, value)
            case ast.AnnAssign(target, annotation, ast.expr() as source):
                self._assign(target, self.f.convert(self.value(source), shape_of(self.evaluate(annotation))))
            case ast.AugAssign():
                self._update(node)
            case ast.If(test, body, otherwise):
                for holds in self.b.either(self.condition(test)):
                    self._block(body if holds else otherwise)
            case ast.While(test):
                for done in self._loop(node, lambda: None):
                    self.b.jump_if(self.b.negate(self.condition(test)), done)
            case ast.For():
                self._for(node)
            case ast.Continue() | ast.Break():
                self.b.jump(self._loops[-1][isinstance(node, ast.Break)])
            case ast.Return(result):
                self._return(self.value(result) if result else NOTHING)
            case ast.Expr(expression):
                self.value(expression)
            case ast.Pass():
                pass
            case _:
                raise Refusal(f"`{ast.unparse(node).splitlines()[0]}` is not in the subset")

    def _return(self, value: Typed) -> None:
        self._leave([*self.f.convert(value, self._signature.result).parts, ir.FALSE])

    def _leave(self, parts: Sequence[Operand]) -> None:
        for part, place in zip(parts, self._results, strict=True):
            self.b.store(part, place)
        self.b.jump(self._exit)

    def _set(self, name: str, value: Typed) -> None:
        if name not in self.variables:
            self.variables[name] = Typed(value.shape, [self.b.zeroed_local(part.type) for part in value.parts])
        variable = self.variables[name]
        for part, place in zip(self.f.convert(value, variable.shape).parts, variable.parts, strict=True):
            self.b.store(part, place)

    def _assign(self, target: ast.expr, value: Typed) -> None:
        match target:
            case ast.Name("_"):
                pass
            case ast.Name(name):
                self._set(name, value)
            case ast.Tuple(targets) if len(targets) == len(value.members()):
                for inner, member in zip(targets, value.members(), strict=True):
                    self._assign(inner, member)
            case ast.Subscript(_, ast.Slice()):
                self.f.overwrite(self.value(target), value)
            case ast.Subscript(container, index):
                vector = self.value(container)
                self.f.write(self.f.place(vector, self.index(index)), vector.element, value)
            case _:
                raise Refusal(f"{value.shape} cannot be assigned to `{ast.unparse(target)}`")

    def _update(self, node: ast.AugAssign) -> None:
        f = self.f
        if isinstance(node.target, ast.Subscript):
            vector = self.value(node.target.value)
            place = f.place(vector, self.index(node.target.slice))
            updated = operators.binary(f, node.op, f.read(place, vector.element), self.value(node.value))
            f.write(place, vector.element, updated)
        else:
            self._assign(node.target, operators.binary(f, node.op, self.value(node.target), self.value(node.value)))

    def _loop(self, node: ast.While | ast.For, advance: Callable[[], None]) -> Iterator[str]:
        """Yields once, at the head of the loop, the label to go to when it has run out."""
        b = self.b
        head, onward, done, after = (b.label() for _ in range(4))
        b.place(head)
        yield done
        self._loops.append((onward, after))
        self._block(node.body)
        self._loops.pop()
        b.place(onward)
        advance()
        b.jump(head)
        b.place(done)
        self._block(node.orelse)
        b.place(after)

    def _for(self, node: ast.For) -> None:
        b, (start, stop, step, item) = self.b, self._sequence(node.iter)
        counter = b.local(INT)
        b.store(start, counter)
        add = "add nsw" if step.text in ("1", "-1") else "add"  # single steps cannot pass the end and overflow
        for done in self._loop(node, lambda: b.store(b.op(add, b.load(INT, counter), step), counter)):
            index = b.load(INT, counter)
            past = b.select(b.compare("sgt", step, 0), b.compare("sge", index, stop), b.compare("sle", index, stop))
            b.jump_if(past, done)
            self._assign(node.target, item(index))

    def _sequence(self, node: ast.expr) -> tuple[Operand, Operand, Operand, Callable[[Operand], Typed]]:
        """The start, stop and step of a loop's counter, and the item that each count stands for."""
        f, zero, one = self.f, ir.integer(0), ir.integer(1)
        match node:
            case ast.Call(ast.Name("range"), [stop], []):
                return zero, self.integer(stop), one, scalar
            case ast.Call(ast.Name("range"), [start, stop, *step], []):
                return self.integer(start), self.integer(stop), self.integer(step[0]) if step else one, scalar
            case ast.Call(ast.Name("enumerate"), [inner, *first], []) if not ast.unparse(inner).startswith("range("):
                _, length, _, item = self._sequence(inner)
                offset = self.integer(first[0]) if first else zero
                return zero, length, one, lambda i: tuple_of([scalar(self.b.op("add", i, offset)), item(i)])
        vector = self.vector(node)
        return zero, vector.parts[-1], one, lambda i: f.read(f.place(vector, i, checked=False), vector.element)
