"""Fuzz for a while, and show a short program for each kind of fault."""

import argparse
import re
import sys
import tempfile
import time
from itertools import count

from tests.fuzz.sandbox import SECONDS, Sandbox
from tests.fuzz.trials import KINDS, trial

SHRINKING_SECONDS = 4
PATIENT_SECONDS = 20


def is_only_long(slow):
    """Damage can make a program large, as with an array of 65,536 variables. That is no fault if it comes to an end."""
    with tempfile.TemporaryDirectory() as folder, Sandbox(folder, PATIENT_SECONDS) as sandbox:
        return not slow.run(sandbox)[0]


def shrunk(failing, fault, sandbox):
    """Its program without the steps, lines and statements that the fault does not need."""
    text, enough = failing.program, sandbox.used + SHRINKING_SECONDS
    for end in ("run;", "\n", ";"):
        parts = re.split(f"(?<={end})", text)
        for at in reversed(range(len(parts))):
            less = failing._replace(program="".join(parts[:at] + parts[at + 1 :]))
            if sandbox.used < enough and less.run(sandbox)[0] == fault:
                del parts[at]
        text = "".join(parts)
    return text


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20, help="of processor time")
    parser.add_argument("--seed", type=int, default=int(time.time()), help="of the first trial; the others count up")
    parser.add_argument("--only", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--folders", nargs="+", default=[], help="with more .cases and data files to start from")
    args = parser.parse_args()
    faults = set()
    with tempfile.TemporaryDirectory() as folder, Sandbox(folder) as sandbox:
        for seed in count(args.seed):
            fault, details = (tried := trial(seed, args.only, args.folders)).run(sandbox)
            if fault == "slow" and is_only_long(tried):
                print(f"--- seed {seed} takes between {SECONDS} and {PATIENT_SECONDS} seconds", flush=True)
            elif fault and (fault not in faults or fault == "slow"):
                faults.add(fault)
                report = f"=== {fault} (seed {seed})\n{shrunk(tried, fault, sandbox)}\n---\n{details}"
                print(report.encode(errors="backslashreplace").decode(), flush=True)
            if sandbox.used > 60 * args.minutes:
                break
    print(f"{seed + 1 - args.seed} trials from seed {args.seed}, {len(faults)} kinds of fault")
    return bool(faults)


sys.exit(main())
