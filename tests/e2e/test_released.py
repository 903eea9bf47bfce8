"""What the last release left behind keeps working. tests/data/released says how it was made."""

import json
import os
import re
import subprocess
import tarfile
from collections import Counter

from harness import ROOT, FaroTest, events, leftovers, parts, tasks_of
from released_samples import (SAMPLES, STOPPED, STOPPED_WITH_DEFAULTS, job_command, place_jobs, stored_files,
                              write_large_input)
from test_store_base import StoreMixin

OLD_HEADER = SAMPLES / "include" / "faro.h"


class Released(FaroTest):
    def unpack(self, *names):
        for name in names:
            with tarfile.open(SAMPLES / f"{name}.tar.gz") as archive:
                archive.extraction_filter = getattr(tarfile, "data_filter", None)
                for member in archive:
                    member.uid, member.gid = os.getuid(), os.getgid()
                    archive.extract(member, self.dir)

    def assert_same_parts(self, output, sample):
        self.assertTrue(parts(self.dir / sample))
        self.assertEqual(parts(self.dir / output), parts(self.dir / sample))


class Jobs(Released):
    def check_letters(self, job):
        self.unpack("inputs", "finished")
        self.faro("-np", 2, "run", job, "-D", "least=2", "text", "out")
        self.assert_same_parts("out", "letters")
        refused = self.faro("run", job, "-D", "least=0", "text", "none", status=1)
        self.assertIn("least must be positive", refused.stderr)

    def compile(self, source, include):
        subprocess.run(["cc", "-shared", "-fPIC", "-I", include, source, "-o", "job.so"],
                       cwd=self.dir, check=True)

    def test_a_source(self):
        self.check_letters(SAMPLES / "letters.c")

    def test_a_library(self):
        self.compile(SAMPLES / "letters.c", OLD_HEADER.parent)
        self.check_letters("job.so")

    def test_every_function_is_there_as_it_was_declared(self):
        declarations = re.findall(r"^FARO_API [^;]*;", OLD_HEADER.read_text(), re.M)
        names = [re.search(r"(\w+)\(", declaration)[1] for declaration in declarations]
        self.assertGreater(len(names), 60)
        lines = ["#include <faro.h>", *declarations, f"void *all[] = {{{', '.join(names)}}};",
                 "FARO_JOB(job, .reducers = 1);"]
        self.compile(self.write("job.c", "\n".join(lines)), ROOT / "include")
        self.write("in", "b\t1\na\t2\n")
        self.faro("run", "job.so", "in", "out")
        self.assertEqual(parts(self.dir / "out"), {"part-r-00000": b"a\t2\nb\t1\n"})

    def test_every_field_and_constant_is_where_it_was(self):
        header = re.sub(r"/\*.*?\*/", "", OLD_HEADER.read_text(), flags=re.S)
        facts = ["FARO_ABI_VERSION", "FARO_NUMBER_SIZE", "FARO_MAP_ONLY", "FARO_ALL_INPUTS",
                 "FARO_TEXT", "FARO_LONG", "FARO_DOUBLE", "FARO_NONE", "sizeof(faro_summary)"]
        for struct, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", header, re.S):
            fields = re.findall(r"(\w+)[,;]", re.sub(r"\(\*(\w+)\)\(.*?\)", r"\1", body, flags=re.S))
            facts += [f"offsetof({struct}, {field})" for field in fields]
        self.assertIn("offsetof(faro_job, drive)", facts)
        prints = "".join(f'printf("{fact} %d\\n", (int){fact});' for fact in facts)
        self.write("facts.c", f"#include <faro.h>\n#include <stdio.h>\nint main(void) {{{prints}}}")

        def facts_under(include):
            subprocess.run(["cc", "-I", include, "facts.c", "-o", "facts"], cwd=self.dir, check=True)
            return subprocess.check_output(self.dir / "facts", text=True)

        self.assertEqual(facts_under(ROOT / "include"), facts_under(OLD_HEADER.parent))


class Store(StoreMixin, Released):
    def test_it_opens_whole_and_takes_writes(self):
        self.unpack("store")
        files = stored_files()
        self.assertEqual(self.get("/data"), files)
        self.assertEqual(self.fs("-stat", "%u %g %a %r %o", "/data/numbers").stdout, "ada staff 640 2 512\n")
        self.assert_sound()
        self.assertIn("wordcount: succeeded", self.faro("report", "faro:///counts").stdout)

        self.write("more", "again\n" * 200)
        self.fs("-appendToFile", "more", "/data/sub/grown", ranks=3)
        self.fs("-put", "more", "/data/new")
        self.fs("-rm", "-skipTrash", "/data/empty")
        self.faro("-np", 2, "run", "wordcount", "faro:///data/cut", "faro:///again")
        self.assertEqual(self.cat("/again/part-r-00000"), self.cat("/counts/part-r-00000"))
        files["new"] = b"again\n" * 200
        files["sub/grown"] += files["new"]
        del files["empty"]
        self.assertEqual(self.get("/data"), files)
        self.assert_sound()


class Logs(Released):
    def report(self, output):
        """Checks that the page has every attempt, and returns what was printed."""
        said = self.faro("report", output, "-o", "page.html").stdout
        page = (self.dir / "page.html").read_text()
        data = json.loads(re.search(r'id="data">(.*?)</script>', page, re.S)[1])
        log = Counter(event["event"] for event in events(self.dir / output))
        # A lost master's last lines may not count.
        if log["epoch"] == 1:
            self.assertEqual(len(data["attempts"]), log["start"])
        self.assertTrue(data["attempts"])
        self.assertEqual(sum(data["spent"]), data["duration"])
        return said

    def test_of_finished_jobs(self):
        self.unpack("finished")
        self.assertIn("wordcount: succeeded", self.report("words"))
        self.assertIn("pagerank: succeeded", self.report("ranks"))
        self.assertRegex(self.report("lost-master"), r"(?s)wordcount: succeeded.*1 change of master")
        self.assertRegex(self.report("lost-steps"), r"(?s)Rank 1 was lost.*had to\s+run\s+again")

    def test_of_stopped_jobs(self):
        self.unpack("stopped")
        for output in STOPPED:
            self.assertIn(": stopped", self.report(output))


class Resume(Released):
    def setUp(self):
        super().setUp()
        self.unpack("inputs", "finished", "stopped")
        self.has_same_compiler = place_jobs(self.dir) == (self.dir / "pagerank.sha256").read_text()

    def need_same_compiler(self):
        if not self.has_same_compiler:
            self.skipTest("this compiler makes other code than the sample's, which --resume rightly refuses")

    def resume(self, sample, *more, ranks=3):
        """Sets the events from before and after, and checks the answer."""
        job, options, _ = STOPPED[sample]
        self.before = events(self.dir / sample)
        self.faro(*(["-np", ranks] if ranks else []), *job_command(job, sample, *options, *more, "--resume"))
        self.after = events(self.dir / sample)[len(self.before) :]
        self.assert_same_parts(sample, job)
        self.assertEqual(leftovers(self.dir / sample), [])
        self.assertIn(": succeeded", self.faro("report", sample).stdout)

    @staticmethod
    def ran(log, kind, step=0):
        """The tasks that ran to their end, as often as they did. A restored one has not run."""
        return tasks_of(*(
            event for event in log
            if event["event"] == "done" and (event["kind"], event.get("step", 0)) == (kind, step)
            and not event.get("restored")))

    def assert_each_ran_once(self, kind, step=0):
        planned = next(e for e in self.before if e["event"] == "job" and e.get("step", 0) == step)
        self.assertTrue(self.ran(self.before, kind, step))
        self.assertEqual(self.ran(self.before + self.after, kind, step),
                         [*range(planned["maps" if kind == "map" else "reducers"])])

    def assert_saved_steps_did_not_run(self, count):
        self.assertEqual([e["step"] for e in self.before if e["event"] == "step"], [*range(1, count + 1)])
        started = {event.get("step", 0) for event in self.after if event["event"] == "start"}
        self.assertEqual(started & {*range(1, count + 1)}, set())
        self.assertIn(0, started)

    def test_a_job_stopped_in_its_maps(self):
        self.resume("in-maps")
        self.assert_each_ran_once("map")
        self.assertTrue(self.ran(self.after, "map"))

    def test_a_job_stopped_in_its_reducers(self):
        self.resume("in-reducers", ranks=0)
        self.assert_each_ran_once("map")
        self.assert_each_ran_once("reduce")
        self.assertTrue(self.ran(self.after, "reduce"))

    def test_a_chain_with_small_steps(self):
        self.need_same_compiler()
        self.resume("small-steps")
        self.assert_saved_steps_did_not_run(3)

    def test_a_chain_with_large_steps(self):
        self.need_same_compiler()
        self.resume("large-steps")
        self.assertTrue(all(event["large"] for event in self.before if event["event"] == "step"))
        self.assert_saved_steps_did_not_run(2)

    def test_a_built_in_chain_that_was_in_its_last_job_does_its_work_again(self):
        # The release rounded each share as it added it, so the answer to match is today's.
        (self.dir / "built-in-ranks").rename(self.dir / "released")
        self.faro(*job_command("built-in-ranks", "built-in-ranks"))
        released, today = (b"".join(parts(self.dir / name).values()).split() for name in ("released", "built-in-ranks"))
        for old, new in zip(released, today, strict=True):
            self.assertAlmostEqual(float(old), float(new), 15)
        self.resume("revised", "--inject=kill,rank=master,step=3")
        self.assertIn(0, {event.get("step", 0) for event in self.before if event["event"] == "job"})
        self.assertEqual(sum(event["event"] == "redo_all" for event in self.after), 1)
        self.assertTrue(self.ran(self.after, "map", 1))

    def test_a_built_in_chain_that_is_finished_is_not_said_to_have_changed(self):
        run = self.faro(*job_command("built-in-ranks", "built-in-ranks", "--resume"), status=1)
        self.assertIn("was finished under an earlier release", run.stderr)

    def test_a_chain_from_source_that_loses_its_master_too(self):
        self.need_same_compiler()
        self.resume("own-code", "--inject=kill,rank=master,at=shuffle")
        self.assertEqual(sum(event["event"] == "epoch" for event in self.after), 2)
        self.assert_saved_steps_did_not_run(1)
        self.assert_each_ran_once("map")


class ResumeWithItsDefaults(Released):
    def resume(self, sample, *more):
        """Returns the input's lines, and the events from before and after."""
        self.unpack("defaults")
        lines, before = write_large_input(self.dir), events(self.dir / sample)
        job, options, _ = STOPPED_WITH_DEFAULTS[sample]
        self.faro("-np", 3, *job_command(job, sample, *options, *more, "--resume"))
        return lines, before, events(self.dir / sample)[len(before) :]

    def test_saved_maps_are_kept_and_one_reducer_stays_one(self):
        lines, before, after = self.resume("default-words", "--inject=kill,rank=master,at=shuffle")
        counts = Counter(b"".join(lines).split())
        expected = b"".join(b"%s\t%d\n" % pair for pair in sorted(counts.items()))
        self.assertTrue(parts(self.dir / "default-words") == {"part-r-00000": expected})
        self.assertTrue(Resume.ran(before, "map"))
        self.assertEqual(Resume.ran(before + after, "map"), [*range(5)])

    def test_new_parts_of_a_sort_fit_between_the_finished_ones(self):
        lines, before, after = self.resume("default-sort")
        self.assertTrue(b"".join(parts(self.dir / "default-sort").values()) == b"".join(sorted(lines)))
        self.assertTrue(Resume.ran(before, "reduce") and Resume.ran(after, "reduce"))
        self.assertEqual(Resume.ran(before + after, "reduce"), [*range(12)])
