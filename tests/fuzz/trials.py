"""One trial of the fuzzer: what is run, and how the outcome is judged."""

import re
from random import Random
from typing import NamedTuple

from tests.fuzz.files import PROGRAMS, damaged_file
from tests.fuzz.programs import REMOTE, feeds_itself, moved_case, mutated_case, odd_calls, odd_formats

KINDS = {"programs": 58, "files": 20, "places": 14, "functions": 6, "formats": 2}  # how often; the later take longer


class Trial(NamedTuple):
    program: str
    rows: int = 0
    files: tuple = ()

    def run(self, sandbox):
        """As `Sandbox.run`. The first error about a damaged file has to name it, unless it only spoils a format."""
        assert not REMOTE.search(self.program)
        fault, log = sandbox.run(*self)
        error = re.search(r"^ERROR: (?!.*format)(.*)", log, re.M)
        if not fault and error and any(name not in error[1] for name, _ in self.files):
            fault = f"unnamed file: {' '.join(re.findall('[a-z]+', error[1])[:4])}"
        return fault, log


def trial(seed, kinds=tuple(KINDS), folders=()):
    random = Random(seed)
    (kind,) = random.choices(kinds, [KINDS[kind] for kind in kinds])
    if kind == "files":
        name, content = damaged_file(random, folders)
        return Trial(PROGRAMS[name[1:]], files=((name, content),))
    while True:
        if kind in ("programs", "places"):
            program = (mutated_case if kind == "programs" else moved_case)(random, folders)
        else:
            program = (odd_calls if kind == "functions" else odd_formats)(random)
        if not REMOTE.search(program) and not feeds_itself(program):
            return Trial(program, random.choice([0, 0, 2]))
