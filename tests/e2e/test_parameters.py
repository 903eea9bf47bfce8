"""What a job or a format declares decides which -D parameters it takes."""

import shutil
import subprocess
import unittest

from harness import ROOT, FaroTest, events, parts

SHOW = """\
#include <faro.h>
#include <stdio.h>

static int show(faro_task *task, faro_bytes key, faro_bytes line)
{
    char text[100];
    snprintf(text, sizeof text, "%lld %g %s %s", (long long)faro_get_long(task, "count"),
             faro_get_double(task, "rate"), faro_get(task, "side"), faro_get(task, "loud"));
    return faro_emit(task, faro_text(text), FARO_EMPTY);
}

#define SHOWS .map = show, .value_type = FARO_NONE, .reducers = FARO_MAP_ONLY
#define DECLARES .parameters = FARO_PARAMETERS({"count", "INTEGER", "3", "how many"}, \\
    {"rate", "NUMBER", "0.5", "how fast"}, {"side", "left|right", "left", "which"}, \\
    {"loud", "true|false", "false", "whether"}, {"far.side", "TEXT", NULL, "another"})
"""
JOB = SHOW + "FARO_JOB(show, SHOWS, DECLARES);\n"
# It has the name of a built-in chain, whose declarations it must not get.
CHAIN = SHOW + """
static int check(faro_task *task) { return faro_get_long(task, "count") < 1; }
FARO_JOB(step, SHOWS, .check = check);
static int drive(faro_task *driver)
{
    return faro_finish(driver, NULL, faro_run(driver, "step", faro_input(driver, 0)));
}
FARO_JOB(kmeans, .drive = drive, DECLARES);
"""


class Parameters(FaroTest):
    def setUp(self):
        super().setUp()
        self.write("in", "city,price\nRome,2\n")
        self.write("show.c", JOB)
        self.write("chain.c", CHAIN)

    def shown(self, job, *options, launcher=()):
        shutil.rmtree(self.dir / "out", ignore_errors=True)
        self.faro(*launcher, "run", job, *options, "in", "out")
        return b"".join(parts(self.dir / "out").values()).decode().splitlines()[0]

    def refusal(self, job, *options, status=1):
        return self.faro("run", job, *options, "in", "never", status=status).stderr

    def test_a_value_or_else_the_default_reaches_a_job_and_a_chains_steps(self):
        for job, launcher in ("show.c", ()), ("chain.c", ()), ("chain.c", ("-np", 2)):
            with self.subTest(job=job, launcher=launcher):
                self.assertEqual(self.shown(job, launcher=launcher), "3 0.5 left false")
                given = "-Dcount=7", "-Drate=1e3", "-Dside=right", "-Dloud=TRUE", "-Dmy.own=1"
                self.assertEqual(self.shown(job, *given, launcher=launcher), "7 1000 right true")

    def test_a_default_is_no_part_of_the_request(self):
        def fingerprint():
            self.shown("show.c")
            return next(event["parameters"] for event in events(self.dir / "out") if event["event"] == "job")

        first = fingerprint()
        self.write("show.c", JOB.replace('"3"', '"4"'))
        self.assertEqual(fingerprint(), first)

    def test_mistakes_are_refused(self):
        for job, definition, words in (
            ("show.c", "cuont=1", "show has no parameter 'cuont'; did you mean count?"),
            ("show.c", "colour=1", "no parameter 'colour'; see faro run show.c --help"),
            ("show.c", "far.sied=1", "did you mean far.side?"),
            ("show.c", "count=1.5", "count takes a whole number, not '1.5'"),
            ("show.c", "count=9223372036854775808", "count takes a whole number"),
            ("show.c", "rate=fast", "rate takes a number, not 'fast'"),
            ("show.c", "side=Left", "side takes left or right, not 'Left'"),
            ("chain.c", "rat=1", "did you mean rate?"),
            ("sort", "reverse=true", "sort has no parameter 'reverse'"),
        ):
            with self.subTest(definition):
                self.assertIn(words, self.refusal(job, "-D", definition))

    def test_mistakes_in_the_declarations_are_refused(self):
        self.write("show.c", JOB.replace('"3"', '"many"'))
        self.assertIn("bad default: count takes a whole number", self.refusal("show.c"))
        self.write("show.c", JOB.replace('{"rate"', '{"speed"'))
        self.assertIn("asks for the parameter 'rate'", self.refusal("show.c"))

    def test_a_copy_of_a_built_in_job_checks_as_the_original_does(self):
        shutil.copy(ROOT / "jobs/stats.c", self.dir / "mine.c")
        subprocess.run(["cc", "-shared", "-fPIC", "-I", ROOT / "include", "mine.c", "-o", "mine.so"],
                       cwd=self.dir, check=True)
        for job in "stats", "mine.c", "mine.so":
            with self.subTest(job):
                self.assertIn("did you mean group?", self.refusal(job, "-Dvalue=price", "-Dgruop=city"))
                self.assertEqual(self.faro("run", job, "--help").stdout,
                                 self.faro("run", "stats", "--help").stdout)

    def test_help_shows_types_and_defaults(self):
        for job in "show.c", "chain.c":
            text = self.faro("run", job, "--help").stdout
            self.assertRegex(text, r"\n  -D count=INTEGER +how many; default 3\n")
            self.assertRegex(text, r"\n  -D far.side=TEXT +another\n")
        self.assertIn("absent.c", self.faro("run", "absent.c", "--help", status=1).stderr)

    def test_a_job_that_declares_nothing_takes_anything(self):
        self.write("plain.c", """#include <faro.h>
            static int map(faro_task *task, faro_bytes key, faro_bytes line)
            {
                return faro_emit(task, faro_text(faro_param(task, "table.name", "")), line);
            }
            FARO_JOB(plain, .map = map, .help = "-D other=1");""")
        self.assertEqual(self.shown("plain.c", "-Dtable.name=t", "-Dx=1"), "t\tcity,price")

    def test_a_misspelt_parameter_of_faros_is_never_silent(self):
        self.assertIn("did you mean faro.record.maxsize?",
                      self.refusal("sort", "-Dfaro.record.maxsiz=1G", status=2))
        streaming = "streaming", "-input", "in", "-output", "never", "-Dfaro.input.codek=none"
        self.assertIn("did you mean faro.input.codec?", self.faro(*streaming, status=1).stderr)
        self.assertIn("did you mean table.names?",
                      self.refusal("wordcount", "--output-format=csv", "-Dtable.nmes=a,b"))
        self.assertIn("did you mean hdf5.values?",
                      self.refusal("wordcount", "--output-format=hdf5", "-Dhdf5.value=double"))
        run = self.faro("run", "sort", "-Dtable.seperator=;", "in", "out")
        self.assertIn("does not act on -D table.seperator", run.stderr)
        packing = "archive", "-archiveName", "a.har", "-p", ".", "-Dhar.partfile.siz=1M", "to"
        self.assertIn("did you mean har.partfile.size?", self.faro(*packing, status=2).stderr)


if __name__ == "__main__":
    unittest.main()
