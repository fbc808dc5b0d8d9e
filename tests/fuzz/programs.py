"""Programs to try: the cases of `tests/cases` with damage done to them, and odd values for everything built in."""

import re
from functools import cache
from pathlib import Path

import minisas
from minisas.formats.registry import formats, informats
from minisas.functions.registry import REQUIRED, Kind, functions, routines

CASES = Path(__file__).parent.parent / "cases"
# No program that could name a machine, a port or a database server is tried. The sandbox would refuse it as well. Nor
# is one that has SQLite itself open a file, which the sandbox would not see.
REMOTE = re.compile(
    r"\b(\w*host\w*|\w*server\w*|(cas)?port|grid|url|s?ftp|https?|socket|email|\w*signon|dsn|attach|vacuum"
    r"|postgres\w*|mysql|mariadb|singlestore|snow\w*|sasiosnf|odbc|duckdb)\b|://|\d+(\.\d+){3}",
    re.I,
)
TOKEN = re.compile(r"""[%&]?\w+|'[^'\n]{0,80}'|"[^"\n]{0,80}"|\s+|.""", re.S)

# Where a case may run, and how often. A fork server takes long to start.
PLACES = {
    "fork; PROGRAM\nendfork; waitfor;": 1,
    "libname db sqlite 'x.db'; options user=db; PROGRAM": 8,
    "libname db sqlite 'x.db' dbmstemp=yes connection=global; options user=db; PROGRAM": 8,
    "cas partitionrows=3; libname c cas; options user=c; PROGRAM": 12,
}
_MOST_DOUBLINGS = 8

_NUMBERS = """
. .A ._ 0 -0 1 -1 2 3 7 12 0.5 -7.5 0.999999999999 31 32 33 64 99 100 255 256 366 22000 32767 32768 65536 86400
-138061 -138062 2936547 6589336 1.9e9 2147483647 2147483648 -2147483649 4294967296 9007199254740993 1e15 1e18 9.3e18
-9.3e18 1e100 1.7e308 -1.7e308 1e-5 1e-300 5e-324
"""
NUMBERS = _NUMBERS.split()
TEXTS = [
    *(
        "''",
        "' '",
        "'a'",
        "'a b, \"c\" '",
        "'  ab'",
        "'\"'",
        "'C3'x",
        "'é日'",
        "'FF00'x",
        "'00'x",
        "'0A0D'x",
        "'%'",
        "'&'",
    ),
    *(
        "'k'",
        "'bmq'",
        "'tier'",
        "':n'",
        "'s'",
        "'c'",
        "'t'",
        "'f'",
        "'i'",
        "'o'",
        "'-'",
        "'1e999'",
        "'²'",
        "'../x'",
        "'('",
    ),
    *("'month3.2'", "'dtweekday23w'", "'year0'", "'hour'", "'act/act'", "'normal'", "'gamma'", "'table'", "'x'", "'f'"),
    *("'s/(a)/$9/'", "'/(a*)*b/'", "'/[/'", "'best32.'", "'$5.'", "'date0.'", "'8.99'", "'samples.class'", "'lib'"),
]
PIECES = [
    *";()=,.'\"%&*/$:@#?{}[]-+<>^|!~\\\0\n\x1a\ufeff\udcff\ue000\uf8ffé²٣ßİ",
    *(
        "/*",
        "*/",
        "--",
        "**",
        "||",
        "&&",
        "@@",
        "=:",
        "%*",
        "''n",
        "'a b'n",
        "'é'n",
        "''d",
        "'1'x",
        "'9'b",
        "1e999",
        "0fx",
    ),
    *(
        "_all_",
        "_numeric_",
        "_character_",
        "_null_",
        "_last_",
        "_n_",
        "_error_",
        "x1-x3",
        "x3-x1",
        "x:",
        "a" * 33,
        "9" * 400,
    ),
    *("(obs=0)", "(obs=1)", "(where=(0))", "(drop=_all_)", "(keep=_numeric_)", "(keep=_character_)", "(firstobs=99)"),
    *(
        ";run;",
        ";quit;",
        ";end;",
        ";%end;",
        ";%mend;",
        "%str(",
        "%nrstr(",
        "%eval(",
        "%sysfunc(",
        "%sysevalf(",
        "%unquote(",
    ),
    *(
        ";options obs=0;",
        ";options obs=1;",
        ";options ls=64 ps=15;",
        ";options validvarname=any;",
        ";ods html file='o';",
    ),
]
_READABLE = """
1 -1.5e3 $1,234.50 (12) 12% 1.234,5 1e400 FFFF 0777 01JAN2020 31feb1999:23:59:60.5 12/31/99 2020-02-30 20201231 99365
2020Q5 JAN20 2020W54-08 23:59:59.999 25:61 1:30PM 2020-01-01T01:02:03.4+14:00 20200101T010203Z P1Y2M XIV
"""
READABLE = _READABLE.split()


@cache
def seeds(*folders):
    """Each a list of tokens."""
    texts = [path.read_text("utf-8") for folder in (CASES, *folders) for path in sorted(Path(folder).rglob("*.cases"))]
    programs = re.findall(r"^=== .*?\n(.*?)^--- exit", "\n".join(texts), re.M | re.S)
    return [TOKEN.findall(program) for program in programs if program and not REMOTE.search(program)]


@cache
def keywords(part):
    """The upper-case words in the source of a procedure or a package, among which are all its options."""
    root = Path(minisas.__file__).parent
    paths = [
        path for start in (f"procs/{part}.py", f"procs/{part}/*.py", f"{part}/**/*.py") for path in root.glob(start)
    ]
    return sorted({word for path in paths for word in re.findall(r"\b[A-Z][A-Z0-9]+\b", path.read_text("utf-8"))})


def mutated_case(random, folders=()):
    tokens = list(random.choice(seeds(*folders)))
    for _ in range(random.choice([1, 1, 2, 3, 6])):
        _mutate(tokens, random.choice(seeds(*folders)), random)
    return "".join(tokens)


def moved_case(random, folders=()):
    """A case, whole or damaged, that runs in a fork or keeps its tables in SQLite or in the embedded CAS engine."""
    program = mutated_case(random, folders) if random.random() < 0.7 else "".join(random.choice(seeds(*folders)))
    (place,) = random.choices(list(PLACES), PLACES.values())
    return place.replace("PROGRAM", program)


def feeds_itself(program):
    """Does it add a table to itself time after time? That doubles the table each time, and rightly takes long."""
    appends = re.findall(r"\bappend\b([^;]*)", program, re.I)
    inserts = re.findall(r"\binsert\s+into\s+([\w.]+)\b[^;]*\bfrom\s+\1\b", program, re.I)
    return len(inserts) + sum(map(_appends_to_itself, appends)) > _MOST_DOUBLINGS


def _appends_to_itself(options):
    """Without DATA= it reads the latest table, which after one APPEND is its base."""
    base, data = (re.findall(rf"\b(?:{key})\s*=\s*([\w.]+)", options.lower()) for key in ("base|out", "data|new"))
    return bool(base) and data[-1:] in ([], base[-1:])


def _mutate(tokens, other, random):
    places = [at for at, token in enumerate(tokens) if not token.isspace()] or [0]
    numbers = [at for at in places if tokens[at : at + 1] and tokens[at].isdecimal()]
    strings = [at for at in places if "".join(tokens[at : at + 1]).startswith(("'", '"'))]
    ends = [at for at, token in enumerate(tokens) if token == ";"] or [0]
    at, end, names = random.choice(places), random.choice(ends), [t for t in tokens if t.isidentifier()] or ["x"]
    match random.randrange(12):
        case 0:
            del tokens[at : at + random.choice([1, 1, 2, 5, 20, len(tokens)])]
        case 1:
            tokens[at:at] = tokens[at : at + random.choice([1, 2, 4, 12])] * random.choice([1, 1, 3, 300])
        case 2 | 3:
            tokens[at : at + random.randrange(2)] = [random.choice(PIECES), random.choice(["", " "])]
        case 4 if numbers:
            tokens[random.choice(numbers)] = random.choice(NUMBERS)
        case 5 if strings:
            tokens[random.choice(strings)] = random.choice(TEXTS + NUMBERS[:6])
        case 6:
            tokens[at : at + 1] = [random.choice(other)]
        case 7:
            tokens[end + 1 : end + 1] = [random.choice("".join(random.choice([other, tokens])).split(";")), ";"]
        case 8 | 9:
            steps = re.findall(r"\bproc (\w{1,32})|\bdata ", "".join(tokens[:end]).lower())
            words = keywords(steps[-1] or "datastep" if steps else "session") or keywords("macro")
            value = random.choice(["", "", *(f"={random.choice(some)}" for some in (NUMBERS, TEXTS, names, words))])
            tokens.insert(end, f"{random.choice('   /;')} {random.choice(words)}{value}")
        case _:
            named = [at for at in places if "".join(tokens[at : at + 1]) in names] or [0]
            at = random.choice(named)
            tokens[at : at + 1] = [random.choice(names)]


def _odd_table(random, rows, texts=TEXTS):
    def row():
        numbers = "".join(f"n{i}={random.choice(NUMBERS)};" for i in range(4))
        return numbers + "".join(f"c{i}={random.choice(texts)};" for i in range(4)) + "output;\n"

    length = random.choice([1, 12, 40, 40, 32767])
    return f"data odd; length c0 ${length} c1-c3 $40;\n{''.join(row() for _ in range(rows))}run;\n"


def _call(declared, random):
    function = random.choice(declared.overloads)
    needed = sum(parameter.default is REQUIRED and not parameter.variadic for parameter in function.arguments)
    most = len(function.arguments) + 3 * any(parameter.variadic for parameter in function.arguments)
    arguments = []
    for position in range(random.randint(needed, most)):
        kind = function.parameter_at(position).kind
        is_number = random.random() < {Kind.NUM: 0.97, Kind.CHAR: 0.03, Kind.TRIMMED: 0.03, Kind.TEXT: 0.03}.get(
            kind, 0.5
        )
        variable = f"{'n' if is_number else 'c'}{random.randrange(4)}"
        arguments.append(random.choice([variable] * 12 + [random.choice(NUMBERS if is_number else TEXTS)] * 7 + [""]))
    return f"{function.name}({','.join(arguments)})"


def odd_calls(random):
    """Compiled into a step, over a table and in SQL, and interpreted by %SYSFUNC."""
    steps = []
    for _ in range(8):
        declared = random.choice([*functions().values(), *routines().values()])
        call = _call(declared, random)
        if declared.routine:
            steps.append(f"data out; set odd; call {call}; run;")
            continue
        steps.append(f"data out; set odd; x={call}; run;")
        if random.random() < 0.2:
            steps.append(f"proc sql; create table out as select {call} as x from odd; quit;")
        literal = re.sub(r"\bn\d\b", lambda _: random.choice(NUMBERS), call).replace("'", "")
        steps += [] if re.search(r'"|\(.*\(', literal) else [f"%let x=%qsysfunc({literal});"]
    return _odd_table(random, 25) + "\n".join(steps)


def _format(registry, random):
    declared = random.choice(registry.all())
    least, most = declared.widths.least, declared.widths.most
    width = random.choice([least, most, random.randint(least, min(most, max(least, 40)))])
    decimals = random.choice(["", "", random.randrange(min(width, 32))])
    return f"{declared.name}{random.choice(['', width, width, width])}.{decimals}", declared.name.startswith("$")


def _damaged(text, random):
    at = random.randrange(len(text) + 1)
    return text[:at] + random.choice(["", "", "9" * 20, *"-+.:/ e0T,"]) + text[at + random.choice([0, 0, 1, 99]) :]


def odd_formats(random):
    texts = [*TEXTS[:11], *(f"'{_damaged(text, random)}'" for text in READABLE * 2)]
    steps = []
    for _ in range(6):
        (written, is_text), (read, _) = _format(formats, random), _format(informats, random)
        value = f"{'c' if is_text else 'n'}{random.randrange(4)}"
        steps.append(f"data out; set odd; a=put({value},{written}); b=input(a,?? {read}); c=input(c0,?? {read});")
        steps.append(f"d=input(c1,?? {read}); e=input(c2,?? {read}); format {value} {written}; f=vvalue({value}); run;")
    return _odd_table(random, 40, texts) + "\n".join(steps)
