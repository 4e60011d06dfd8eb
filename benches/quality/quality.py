#!/usr/bin/env python3
"""Reviews real commits whose faults are known, and counts what rolegate finds.

docs/performance.md has the method.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

CASES = Path(__file__).with_name("cases.json")
TARGET = Path(__file__).resolve().parents[2] / "target" / "quality"
CLASSES = ("fault", "real", "trivia", "repeat", "wrong")
BRANCH = "main"
# The status for a wrong call or setting, which says nothing about the reviewer.
WRONG_CALL = 2
# A release with no `cost` command says this on standard error.
SPENT = re.compile(r"Spent (\d+) input tokens \(\d+ cached\) and (\d+) output tokens")


class Problem(Exception):
    """Its text names the cause and the next step."""


@dataclass(frozen=True)
class Lines:
    path: str
    first: int
    last: int
    side: str = "new"

    def meet(self, finding: Json) -> bool:
        if (finding["path"], finding["side"]) != (self.path, self.side) or finding["line"] is None:
            return False
        first: int = finding["line"]
        last = first + finding["quote"].rstrip("\n").count("\n")
        return first <= self.last and self.first <= last


@dataclass(frozen=True)
class Fault:
    kind: str
    fix: str
    description: str
    lines: list[Lines]


@dataclass(frozen=True)
class Case:
    name: str
    repository: str
    commit: str
    fault: Fault | None


@dataclass(frozen=True)
class Result:
    """One review. A figure that rolegate did not give is None."""

    verdict: Json | None = None
    failure: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None

    def findings(self) -> list[Json]:
        return [*self.verdict["blockers"], *self.verdict["suggestions"]] if self.verdict else []


@dataclass(frozen=True)
class Score:
    found: bool
    other_blockers: int
    other_suggestions: int
    judged: Counter[str] | None


def load_cases(names: list[str]) -> list[Case]:
    """The named cases, or all of them if none is named."""
    cases = {}
    for case in read_json(CASES)["cases"]:
        fault = case["fault"]
        if fault:
            fault = Fault(**{**fault, "lines": [Lines(**lines) for lines in fault["lines"]]})
        cases[case["name"]] = Case(**{**case, "fault": fault})
    if unknown := [name for name in names if name not in cases]:
        raise Problem(f"There is no case {', '.join(unknown)}. Choose from {', '.join(cases)}.")
    return [cases[name] for name in names or cases]


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except ValueError as error:
        raise Problem(f"{path} is not JSON: {error}. Correct it, then run this again.") from error


def git(folder: Path, *arguments: str) -> None:
    done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise Problem(f"git {arguments[0]} failed: {done.stderr.strip()}")


def fetch(case: Case, cache: Path) -> Path:
    """A repository with only the case's commit and its parent, so that no reviewer can see the fix."""
    repository = cache / f"{case.commit}.git"
    if not repository.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as folder:
            partial = Path(folder, "partial")
            git(cache, "init", "--bare", f"--initial-branch={BRANCH}", str(partial))
            git(partial, "fetch", "--depth=2", "--no-tags", case.repository, f"{case.commit}:refs/heads/{BRANCH}")
            partial.rename(repository)
    return repository


def review(case: Case, binary: str, settings: str, cache: Path, log: Path) -> Result:
    """Each review has its own clone and home, since rolegate remembers findings and spending."""
    with tempfile.TemporaryDirectory() as folder:
        home, checkout = Path(folder, "home"), Path(folder, "checkout")
        try:
            git(Path(folder), "clone", str(fetch(case, cache)), str(checkout))
        except Problem as problem:
            return Result(failure=str(problem))
        config = home / ".config" / "rolegate" / "config.toml"
        config.parent.mkdir(parents=True)
        config.write_text(settings, encoding="utf-8")
        environment = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "GIT_"))}
        environment |= {"HOME": str(home), "LANGUAGE": "en", "LC_ALL": "C"}

        def rolegate(*arguments: str) -> subprocess.CompletedProcess[str]:
            return subprocess.run(
                [binary, *arguments],
                cwd=checkout,
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                check=False,
            )

        done = rolegate("review", "--commit", case.commit, "--format", "json")
        if done.returncode == WRONG_CALL:
            raise Problem(f"rolegate did not review {case.name}, and any earlier result stands.\n{done.stderr.strip()}")
        log.write_text(done.stderr, encoding="utf-8")
        verdict, failure = outcome(done.returncode, done.stdout, done.stderr)
        cost = rolegate("cost", "--json")
        if cost.returncode == 0:
            total = json.loads(cost.stdout)["total"]
            return Result(verdict, failure, total["input_tokens"], total["output_tokens"])
        if spent := SPENT.search(done.stderr):
            return Result(verdict, failure, int(spent[1]), int(spent[2]))
        return Result(verdict, failure)


def outcome(status: int, output: str, errors: str) -> tuple[Json | None, str | None]:
    """The verdict if there is one, and why the review failed if it did."""
    try:
        verdict = json.loads(output)
    except ValueError:
        verdict = None
    if status not in (0, 1) or not isinstance(verdict, dict):
        return None, f"rolegate ended with status {status}: {' '.join(errors.strip().splitlines()[-3:])}"
    if failed := verdict["coverage"]["failed"]:
        return verdict, f"{failed[0]['path']} was not reviewed: {failed[0]['reason']}"
    return verdict, None if verdict["coverage"]["reviewed"] else "No file was reviewed."


def score(case: Case, result: Result, judgement: list[str] | None = None) -> Score | None:
    """None for a failed review. A judgement has a class for each finding, blockers first."""
    if result.failure or not result.verdict:
        return None
    findings = result.findings()
    if judgement is None:
        labelled = case.fault.lines if case.fault else []
        hits = [any(lines.meet(finding) for lines in labelled) for finding in findings]
        hit, judged = (hits.index(True) if any(hits) else None), None
    else:
        check_judgement(case, judgement, len(findings))
        hit, judged = (judgement.index("fault") if "fault" in judgement else None), Counter(judgement)
    blockers = len(result.verdict["blockers"])
    is_blocker = [index < blockers for index in range(len(findings)) if index != hit]
    return Score(hit is not None, is_blocker.count(True), is_blocker.count(False), judged)


def check_judgement(case: Case, judgement: list[str], findings: int) -> None:
    if not isinstance(judgement, list) or len(judgement) != findings or any(one not in CLASSES for one in judgement):
        raise Problem(f"{case.name} has {findings} findings. List one of {', '.join(CLASSES)} for each.")
    if judgement.count("fault") > (1 if case.fault else 0):
        raise Problem(f"{case.name} is judged to have more faults than its label. Class the rest as real or repeat.")


def report(results: list[tuple[Case, Result]], judgements: dict[str, list[str]]) -> str:
    """A Markdown table, in which `?` is a figure that is not known."""
    if unknown := judgements.keys() - {case.name for case, _ in results}:
        raise Problem(f"There is no result for {', '.join(sorted(unknown))}. Take it out of the judgements.")
    classes = CLASSES[1:] if judgements else ()
    heads = ["Other blockers", "Other suggestions", *map(str.title, classes), "Tokens in", "Tokens out"]
    rows, notes = [], []
    counted: list[list[int | None]] = []
    faults: list[bool] = []
    for case, result in results:
        spent = [result.input_tokens, result.output_tokens]
        scored = score(case, result, judgements.get(case.name))
        if scored is None:
            rows.append(row(case.name, "failed", *[None] * (len(heads) - len(spent)), *spent))
            notes.append(f"{case.name} failed, and is not in the total. {result.failure}")
            continue
        judged = [None if scored.judged is None else scored.judged[one] for one in classes]
        counted.append([scored.other_blockers, scored.other_suggestions, *judged, *spent])
        rows.append(row(case.name, ("found" if scored.found else "missed") if case.fault else "clean", *counted[-1]))
        if case.fault:
            faults.append(scored.found)
    if counted:
        totals = [None if None in column else sum(column) for column in zip(*counted, strict=True)]
        rows.append(row(f"Total of {len(counted)}", f"{sum(faults)} of {len(faults)}", *totals))
    if any(case.fault and not result.failure and case.name not in judgements for case, result in results):
        notes.append('With no judgement, "found" is a proxy: a finding stands on the labelled lines, whatever it says.')
    table = [row("Case", "Fault", *heads), "|---|---|" + "--:|" * len(heads), *rows]
    return "\n\n".join(["\n".join(table), *notes])


def row(*cells: str | int | None) -> str:
    return "| " + " | ".join("?" if cell is None else str(cell) for cell in cells) + " |"


def settings_of(options: argparse.Namespace) -> str:
    if not options.model:
        if options.provider or options.base_url or options.key_env:
            raise Problem("A provider was named with no model. Add --model.")
        if not options.settings.exists():
            raise Problem(f"There are no settings at {options.settings}. Name a --model, or a file with --settings.")
        return Path(options.settings).read_text(encoding="utf-8")
    provider = {"kind": options.provider or "openai", "base_url": options.base_url, "api_key_env": options.key_env}
    lines = ["[providers.bench]", *(f"{key} = {json.dumps(value)}" for key, value in provider.items() if value)]
    lines += ["[agents.bench]", 'provider = "bench"', f"model = {json.dumps(options.model)}"]
    lines += ["[roles]", 'pm = "bench"', 'developers = ["bench"]', 'reviewers = ["bench"]']
    return "\n".join(lines) + "\n"


def fetch_command(options: argparse.Namespace) -> int:
    for case in load_cases(options.cases):
        print(case.name, fetch(case, options.cache.resolve()), flush=True)
    return 0


def run_command(options: argparse.Namespace) -> int:
    cases, settings = load_cases(options.cases), settings_of(options)
    binary = shutil.which(options.rolegate)
    if not binary:
        raise Problem(f"{options.rolegate} is not a program. Give rolegate's path with --rolegate.")
    options.out.mkdir(parents=True, exist_ok=True)
    results = []
    for case in cases:
        print(f"Reviewing {case.name}", file=sys.stderr, flush=True)
        log = options.out / f"{case.name}.log"
        result = review(case, os.path.abspath(binary), settings, options.cache.resolve(), log)
        log.with_suffix(".json").write_text(json.dumps(asdict(result), indent=2) + "\n", encoding="utf-8")
        results.append((case, result))
    return show(results, {})


def score_command(options: argparse.Namespace) -> int:
    paths = [(case, options.out / f"{case.name}.json") for case in load_cases([])]
    results = [(case, Result(**read_json(path))) for case, path in paths if path.exists()]
    if not results:
        raise Problem(f"{options.out} holds no results. Give the folder of a run with --out.")
    judgements = read_json(options.judgements) if options.judgements else {}
    if not isinstance(judgements, dict):
        raise Problem(f'{options.judgements} is not an object. Write it as {{"CASE": ["fault", "trivia"]}}.')
    return show(results, judgements)


def show(results: list[tuple[Case, Result]], judgements: dict[str, list[str]]) -> int:
    print(report(results, judgements))
    return int(any(result.failure for _, result in results))


def parser() -> argparse.ArgumentParser:
    cases = argparse.ArgumentParser(add_help=False)
    cases.add_argument("cases", nargs="*", metavar="CASE", help="a name in cases.json (default: all)")
    cases.add_argument("--cache", type=Path, default=TARGET / "cache", help="where the commits are kept")
    out = argparse.ArgumentParser(add_help=False)
    out.add_argument("--out", type=Path, default=TARGET / "results", help="where the verdicts are kept")
    top = argparse.ArgumentParser(description=__doc__)
    commands = top.add_subparsers(required=True, metavar="COMMAND")

    run = commands.add_parser("run", parents=[cases, out], help="fetch, review and score")
    run.set_defaults(command=run_command)
    run.add_argument("--rolegate", default="rolegate", help="the binary (default: the one on PATH)")
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "rolegate", "config.toml")
    reviewer = run.add_mutually_exclusive_group()
    reviewer.add_argument("--settings", type=Path, default=config, help="rolegate's settings (default: yours)")
    reviewer.add_argument("--model", help="review with this model, and no other settings")
    run.add_argument("--provider", metavar="KIND", help="the model's kind of provider (default: openai)")
    run.add_argument("--base-url", metavar="URL", help="the provider's address")
    run.add_argument("--key-env", metavar="NAME", help="the variable that holds the provider's key")

    scoring = commands.add_parser("score", parents=[out], help="score the verdicts of an earlier run")
    scoring.set_defaults(command=score_command)
    scoring.add_argument("--judgements", type=Path, metavar="FILE", help="a class for each finding, as JSON")

    commands.add_parser("fetch", parents=[cases], help="only fill the cache").set_defaults(command=fetch_command)
    return top


def main() -> int:
    options = parser().parse_args()
    try:
        return int(options.command(options))
    except (Problem, OSError) as problem:
        print(problem, file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
