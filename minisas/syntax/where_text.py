"""A WHERE clause as the log shows it. SAS writes back the parsed expression, tidied, and not the program's text."""

from minisas.model.values import decode, order_key
from minisas.syntax import expressions as ast
from minisas.syntax.expressions import Expr
from minisas.syntax.parser import quote
from minisas.syntax.variables import Name

_SIGNS = {"EQ": "=", "NE": " not = ", "LT": "<", "LE": "<=", "GT": ">", "GE": ">="}
_WORDS = {"LIKE": "like", "CONTAINS": "contains", "SOUNDS_LIKE": "=*"}
_CONSTANTS = (ast.Number, ast.String, ast.DateLiteral)


def logged(node: Expr) -> str:
    match node:
        case ast.String(value):
            return quote(decode(value).rstrip(" ") or " ")
        case ast.DateLiteral(text, kind):
            return quote(text.upper()) + kind
        case ast.Number(value) if value == value:
            return f"{value:.12g}".upper()
        case ast.Binary("AND" | "OR" as operator):
            return _connected(_merged(_operands(node, operator), operator), operator)
        case ast.Binary(operator, left, right):
            return _operand(left) + {"MIN": "><"}.get(operator, operator) + _operand(right)
        case ast.Comparison():
            operator, left, right, _, truncated = _variable_first(node)
            return _operand(left) + _SIGNS[operator] + ":" * truncated + _operand(right)
        case ast.Between(operand, low, high):
            return f"({_operand(operand)}>={_operand(low)} and {_operand(operand)}<={_operand(high)})"
        case ast.Unary("NOT", operand):
            return _test(operand, "not ") or f"not {_operand(operand)}"
        case ast.Unary(operator, operand):
            return operator + _operand(operand)
        case ast.Call(name, arguments) if not _test(node):
            return f"{name}({', '.join(logged(argument) if argument else '' for argument in arguments)})"
    return _test(node) or "".join(node.span.text.split())


def _test(node: Expr, negation: str = "") -> str:
    """For the operators that are words, and that take their NOT inside."""
    match node:
        case ast.Membership(operand, values, _, truncated):
            if all(isinstance(value, ast.Number | ast.String) for value in values):
                values = tuple(sorted(values, key=lambda constant: order_key(constant.value)))  # type: ignore[attr-defined]
            listed = list(dict.fromkeys(map(logged, values)))
            if len(listed) == 1 and isinstance(values[0], _CONSTANTS):
                return logged(ast.Comparison("NE" if negation else "EQ", operand, values[0], node.span, truncated))
            return f"{_operand(operand)} {negation}in{':' * truncated} ({', '.join(listed)})"
        case ast.TextTest(operator, operand, pattern, _, escape):
            tail = f" escape {quote(decode(escape))}" if escape else ""
            return f"{_operand(operand)} {negation}{_WORDS[operator]} {_operand(pattern)}{tail}"
        case ast.Call("MISSING", (operand,)) if operand and node.span == operand.span:
            return f"{_operand(operand)} is {negation}null"
    return ""


def _operand(node: Expr) -> str:
    alone = isinstance(node, ast.Membership) and len(node.values) == 1 and isinstance(node.values[0], _CONSTANTS)
    return f"({logged(node)})" if alone or isinstance(node, ast.Binary | ast.Comparison | ast.Unary) else logged(node)


def _variable_first(test: ast.Comparison) -> ast.Comparison:
    if isinstance(test.left, _CONSTANTS) and not isinstance(test.right, _CONSTANTS):
        return test._replace(operator=ast.MIRRORED[test.operator], left=test.right, right=test.left)
    return test


def _operands(node: Expr, operator: str) -> list[Expr]:
    if isinstance(node, ast.Binary) and node.operator == operator:
        return _operands(node.left, operator) + _operands(node.right, operator)
    return [_variable_first(node) if isinstance(node, ast.Comparison) else node]


def _subject(node: object, *operators: str) -> str | None:
    """The variable that a comparison with one of these operators holds against a constant."""
    if isinstance(node, ast.Comparison) and node.operator in operators and not node.truncated:
        return node.left.key if isinstance(node.left, Name) and isinstance(node.right, _CONSTANTS) else None
    return None


def _merged(operands: list[Expr], operator: str) -> list[Expr | str]:
    """`x=1 or x=2` becomes a list, and `x>1 and x<2` a range."""
    merged: list[Expr | str] = []
    places: dict[str | None, int] = {}
    for node in operands:
        opens = _subject(node, *(["EQ"] if operator == "OR" else ["GT", "GE"]))
        closes = opens if operator == "OR" else _subject(node, "LT", "LE")
        if closes and closes in places:
            assert isinstance(node, ast.Comparison)
            merged[places[closes]] = _joined(merged[places[closes]], node)
            if operator == "AND":
                del places[closes]
        else:
            places[opens] = len(merged)
            merged.append(node)
    return merged


def _joined(earlier: Expr | str, test: ast.Comparison) -> Expr | str:
    if isinstance(earlier, ast.Membership):
        return earlier._replace(values=(*earlier.values, test.right))
    assert isinstance(earlier, ast.Comparison)
    if test.operator == "EQ":
        return ast.Membership(earlier.left, (earlier.right, test.right), earlier.span)
    return f"({logged(earlier)} and {logged(test)})"


def _connected(operands: list[Expr | str], operator: str) -> str:
    texts = (node if isinstance(node, str) else _part(node) for node in operands)
    return f" {operator.lower()} ".join(texts)


def _part(node: Expr) -> str:
    """A connective that has merged into one test needs no brackets of its own."""
    if isinstance(node, ast.Binary) and node.operator in ("AND", "OR"):
        parts = _merged(_operands(node, node.operator), node.operator)
        text = _connected(parts, node.operator)
        return text if len(parts) == 1 else f"({text})"
    return _operand(node)
