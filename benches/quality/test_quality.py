"""The benchmark's scoring, and that its cache holds no fix."""

from __future__ import annotations

import json
import subprocess
import tempfile
import unittest
from pathlib import Path

from quality import Case, Fault, Json, Lines, Problem, Result, Score, fetch, load_cases, outcome, parser, report, score

FAULTY = Case("faulty", "", "", Fault("logic", "", "", [Lines("a.c", 10, 12)]))
CLEAN = Case("clean", "", "", None)


def finding(line: int | None, path: str = "a.c", side: str = "new", quote: str = "x") -> Json:
    return {"path": path, "line": line, "side": side, "quote": quote}


def verdict(blockers: list[Json], suggestions: list[Json]) -> Json:
    return {"blockers": blockers, "suggestions": suggestions, "coverage": {"reviewed": ["a.c"], "failed": []}}


class Scoring(unittest.TestCase):
    def test_a_finding_counts_only_if_it_meets_the_labelled_lines(self) -> None:
        for hit in finding(10), finding(12), finding(9, quote="x\ny"):
            self.assertEqual(score(FAULTY, Result(verdict([hit], []))), Score(True, 0, 0, None))
        for miss in finding(9, quote="x\n"), finding(13), finding(None), finding(10, "b.c"), finding(10, side="old"):
            self.assertEqual(score(FAULTY, Result(verdict([miss], []))), Score(False, 1, 0, None))

    def test_a_fault_is_found_once_and_the_rest_are_other_findings(self) -> None:
        result = Result(verdict([finding(1)], [finding(10), finding(11)]))
        self.assertEqual(score(FAULTY, result), Score(True, 1, 1, None))
        self.assertEqual(score(CLEAN, result), Score(False, 1, 2, None))

    def test_a_judgement_overrides_the_lines_both_ways(self) -> None:
        on, off = Result(verdict([finding(10)], [])), Result(verdict([finding(1)], [finding(2)]))
        self.assertIn("| faulty | missed | 1 | 0 | 0 | 0 | 0 | 1 |", report([(FAULTY, on)], {"faulty": ["wrong"]}))
        text = report([(FAULTY, off)], {"faulty": ["trivia", "fault"]})
        self.assertIn("| faulty | found | 1 | 0 | 0 | 1 | 0 | 0 |", text)
        self.assertNotIn("proxy", text)
        self.assertIn("proxy", report([(FAULTY, on)], {}))

    def test_a_judgement_that_does_not_fit_is_refused(self) -> None:
        result = Result(verdict([finding(10)], []))
        unfit: list[Json] = [{"clean": []}, {"clean": ["good"]}, {"clean": ["fault"]}, {"other": ["real"]}]
        for judgements in unfit:
            with self.assertRaises(Problem):
                report([(CLEAN, result)], judgements)

    def test_a_review_fails_with_no_verdict_or_with_a_file_unread(self) -> None:
        whole = verdict([], [])
        self.assertEqual(outcome(1, json.dumps(whole), ""), (whole, None))
        self.assertEqual(outcome(2, "", "No key.\n"), (None, "rolegate ended with status 2: No key."))
        part = {**whole, "coverage": {"reviewed": ["a.c"], "failed": [{"path": "b.c", "reason": "Too long."}]}}
        self.assertEqual(outcome(1, json.dumps(part), ""), (part, "b.c was not reviewed: Too long."))

    def test_a_failed_review_is_never_a_zero(self) -> None:
        failed, good = Result(verdict([], []), "No key."), Result(verdict([], [finding(1)]), None, 70, 5)
        text = report([(FAULTY, failed), (CLEAN, good)], {})
        self.assertIn("| faulty | failed | ? | ? | ? | ? |\n", text)
        self.assertIn("| Total of 1 | 0 of 0 | 0 | 1 | 70 | 5 |", text)


class Running(unittest.TestCase):
    def test_a_wrong_setting_is_named_and_leaves_an_earlier_result_alone(self) -> None:
        with tempfile.TemporaryDirectory() as name:
            folder, case = Path(name), load_cases([])[0]
            subprocess.run(["git", "init", "--quiet", "--bare", folder / f"{case.commit}.git"], check=True)
            binary, result = folder / "rolegate", folder / f"{case.name}.json"
            binary.write_text("#!/bin/sh\necho 'No key.' >&2\nexit 2\n")
            binary.chmod(0o755)
            result.write_text("earlier")
            call = ["run", case.name, f"--rolegate={binary}", f"--cache={folder}", f"--out={folder}"]
            for reviewer, words in ("--model=m", "No key."), (f"--settings={folder}/none", "--model.*--settings"):
                options = parser().parse_args([*call, reviewer])
                with self.assertRaisesRegex(Problem, words):
                    options.command(options)
            self.assertEqual(result.read_text(), "earlier")


class Cases(unittest.TestCase):
    def test_commits_have_the_full_hash_that_a_fetch_needs(self) -> None:
        for case in load_cases([]):
            self.assertRegex(case.commit, "^[0-9a-f]{40}$")

    def test_only_the_commit_and_its_parent_are_fetched(self) -> None:
        def git(folder: str | Path, *arguments: str) -> str:
            identity = ["-c", "user.name=A", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=false"]
            return subprocess.check_output(["git", "-C", folder, *identity, *arguments], text=True).strip()

        with tempfile.TemporaryDirectory() as origin, tempfile.TemporaryDirectory() as cache:
            git(origin, "init", "--quiet")
            for subject in "older", "parent", "case", "fix":
                git(origin, "commit", "--allow-empty", "--message", subject)
            fetched = fetch(Case("case", origin, git(origin, "rev-parse", "HEAD~"), None), Path(cache))
            objects = git(fetched, "cat-file", "--batch-all-objects", "--batch-check=%(objecttype)").split()
            self.assertEqual(objects.count("commit"), 2)
            self.assertEqual(git(fetched, "log", "--format=%s").split(), ["case", "parent"])
