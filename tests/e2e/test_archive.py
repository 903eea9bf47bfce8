"""Hadoop archives: reading them as har:// paths, and faro archive."""

import gzip
import os
import shutil
import unittest
from urllib.parse import unquote_plus

from harness import DATA, FaroTest, parts
from test_fs import tree, with_small_files

HAR = DATA / "hadoop" / "har"
SAMPLE = f"har://{HAR}/sample.har"
RECURSIVE = "-Dmapreduce.input.fileinputformat.input.dir.recursive=true"


class Reading(FaroTest):
    def test_the_reference_archive(self):
        rows = [line.split("\t") for line in (HAR / "listing.expected").read_text().splitlines()]
        paths = [SAMPLE + row[3] for row in rows]
        self.assertEqual(self.faro("fs", "-ls", "-R", "-C", SAMPLE).stdout.splitlines(), paths)
        kinds = {"file": "regular file,644", "dir": "directory,755"}
        self.assertEqual(
            self.faro("fs", "-stat", "%F,%a,%b,%Y,%u,%g", *paths).stdout.splitlines(),
            [f"{kinds[kind]},{size},{time},alice,staff" for kind, size, time, _ in rows],
        )
        self.faro("fs", "-get", SAMPLE, "out")
        self.assertEqual(tree(self.dir / "out"), tree(HAR / "members"))

    def test_forms_of_uri(self):
        expected = (HAR / "members" / "a.txt").read_text()
        for start in "har://", "har:", "HAR://file", "har://file-", "har://file-localhost:0":
            self.assertEqual(self.faro("fs", "-cat", f"{start}{HAR}/*.har/a*").stdout, expected)
        (self.dir / "plain.har").mkdir()
        for uri, words in [
            (f"har://hdfs-namenode:8020{HAR}/sample.har", "har://faro/PATH"),
            ("har://faro/a.har", "FARO_STORE"),
            (f"har://{HAR}/members", "is in no archive"),
            (f"har://{self.dir}/plain.har", "is not a Hadoop archive"),
            (f"{SAMPLE}/missing", "No such file or directory"),
        ]:
            self.assertIn(words, self.faro("fs", "-ls", uri, status=1, env={"FARO_STORE": ""}).stderr)

    def test_a_job_reads_members_as_it_reads_files(self):
        self.faro("run", "wordcount", RECURSIVE, HAR / "members", "plain")
        self.faro("-np", 2, "run", "wordcount", RECURSIVE, "--split-size", 50, SAMPLE, "whole")
        self.faro("run", "wordcount", f"{SAMPLE}/{{a.txt,empty}},{SAMPLE}/sub/*", "globs")
        sizes = "1", "7", "139", "286"
        for size in sizes:
            self.faro("run", "wordcount", RECURSIVE, "--split-size", size, SAMPLE, size)
        for output in "whole", "globs", *sizes:
            self.assertEqual(parts(self.dir / output), parts(self.dir / "plain"))

    def test_an_archive_cannot_be_changed(self):
        shutil.copytree(HAR / "sample.har", self.dir / "a.har")
        uri = f"har://{self.dir}/a.har"
        for arguments in [
            ("fs", "-rm", "-r", uri),
            ("fs", "-mv", f"{uri}/a.txt", f"{uri}/b.txt"),
            ("fs", "-put", "-f", "a.har/part-0", f"{uri}/a.txt"),
            ("run", "wordcount", f"{uri}/a.txt", f"{uri}/out"),
        ]:
            self.assertIn("an archive does not allow it", self.faro(*arguments, status=1).stderr)
        self.assertEqual(tree(self.dir / "a.har"), tree(HAR / "sample.har"))

    def test_damage_is_named_with_file_and_line(self):
        for name, old, new, words in [
            ("_index", b"139 285", b"139 2x5", "_index is damaged at line 3: it lacks a valid offset"),
            ("_index", b"139 285", b"139 985", "_index is damaged at line 3: /sub/b.txt ends at"),
            ("_index", b"%2Fa.txt file", b"%2Fa.txt fill", "_index is damaged at line 4"),
            ("_index", b"%2Fa.txt", b"%2Fz.txt", "out of the order of hashes"),
            ("_index", b"%2Fempty", b"%2Fe\0pty", "line 5: it holds a NUL"),
            ("_index", b"a.txt empty", b"a.txt a.txt", "line 1: the directory lists 'a.txt' twice"),
            ("_index", b"a.txt empty", b"a.txt other", "line 1: the directory's entry 'other' has"),
            ("_index", b"a.txt empty", b"a.txt ..%2F", "line 1: entry 2 of the directory"),
            ("_index", b"part-0 0 139", b"../p-0 0 139", "line 4: its part file has no valid name"),
            ("_index", b"part-0 0 139", b"part-1 0 139", "part-1: No such file"),
            ("_index", b" 46 ", b" ", "_masterindex is damaged at line 2: it ends _index at byte"),
            ("_masterindex", b"3 \n", b"4 \n", "line 1: the format's version is 4"),
            ("_masterindex", b"\n", b"\r\n", "line 1: it ends in CRLF"),
            ("_masterindex", b" 382 \n", b" 38", "line 2: it is cut short"),
            ("_masterindex", b" 382", b" 99999999999999", "but that has 382 bytes"),
        ]:
            with self.subTest(new):
                for file, content in tree(HAR / "sample.har").items():
                    self.write(f"a.har/{file}", content.replace(old, new) if file == name else content)
                uri = f"har://{self.dir}/a.har"
                run = self.faro("run", "wordcount", RECURSIVE, uri, "out", status=1)
                self.assertIn(words, run.stderr)


class Writing(FaroTest):
    def archive(self, *arguments, **options):
        return self.faro("archive", "-archiveName", "a.har", "-p", *arguments, **options)

    def unpacked(self, directory):
        self.faro("fs", "-get", f"har://{self.dir}/{directory}/a.har", "unpacked")
        return tree(self.dir / "unpacked")

    def test_it_equals_the_reference_but_for_times_and_owners(self):
        def without_properties(files):
            lines = [line.split(b" ") for line in files["_index"].split(b"\n")]
            return [[field for field in line if field.count(b"+") != 3] for line in lines]

        self.archive(HAR / "members", "to")
        ours, theirs = tree(self.dir / "to" / "a.har"), tree(HAR / "sample.har")
        self.assertEqual(ours["part-0"], theirs["part-0"])
        self.assertEqual(without_properties(ours), without_properties(theirs))
        self.assertEqual(ours["_masterindex"], b"3 \n0 1645358284 0 %d \n" % len(ours["_index"]))

    def test_odd_names_and_several_parts(self):
        names = ["a b", "a+b", "100%", "new\nline", "é/😀", os.fsdecode(b"\xe9"), "x.har/y", "_SUCCESS"]
        for name in names:
            self.write(f"in/{name}", os.urandom(700))
        self.write("in/big", os.urandom(3_000_000))
        (self.dir / "in" / "void").mkdir()
        self.archive("in", "-r", 2, "-D", "har.partfile.size=1K", "to")
        self.assertEqual(self.unpacked("to"), tree(self.dir / "in"))
        self.assertTrue((self.dir / "unpacked" / "void").is_dir())
        self.assertGreater(len(parts(self.dir / "to" / "a.har")), 2)

    def test_sources_choose_within_the_parent(self):
        for name in "a/b/1.txt", "a/b/2.log", "a/c", "d/e", "f":
            self.write(f"in/{name}", name)
        self.archive("in", "a/b/*.txt", "d", "d/e", "./f", "in")
        self.assertEqual(sorted(self.unpacked("in")), ["a/b/1.txt", "d/e", "f"])

    def test_an_archive_is_a_source_too(self):
        self.archive(SAMPLE, "sub", f"file://{self.dir}/to")
        expected = {name: text for name, text in tree(HAR / "members").items() if "sub" in name}
        self.assertEqual(self.unpacked("to"), expected)

    def test_members_keep_their_formats_and_names(self):
        self.write("in/a.gz", gzip.compress(b"packed\n"))
        self.write("in/b.seq", (DATA / "hadoop" / "seq" / "metadata.seq").read_bytes())
        self.archive("in", "to")
        uri = f"har://{self.dir}/to/a.har"
        expected = (DATA / "hadoop" / "seq" / "metadata.expected").read_text()
        self.assertEqual(self.faro("fs", "-text", f"{uri}/*").stdout, "packed\n" + expected)
        mapper = "sh -c 'cat; echo $mapreduce_map_input_file'"
        self.faro("streaming", "-input", f"{uri}/a.gz", "-output", "out", "-mapper", mapper)
        self.assertEqual(parts(self.dir / "out"), {"part-00000": f"{uri}/a.gz\t\npacked\t\n".encode()})

    def test_a_lookup_reads_only_its_bucket(self):
        # "Aa" and "BB" hash alike, so these 2,048 names fill whole buckets with one hash.
        alike = [f"{n:011b}".replace("0", "Aa").replace("1", "BB") for n in range(2048)]
        for name in alike + [str(n) for n in range(1500)]:
            self.write(f"in/{name}", name)
        self.archive("in", "to")
        self.assertEqual(self.unpacked("to"), tree(self.dir / "in"))

        index = self.dir / "to" / "a.har" / "_index"
        lines = index.read_text().split("\n")
        early, late = (unquote_plus(lines[n].split()[0]) for n in (1, 3500))
        lines[3500] = lines[3500].replace(" file ", " FILE ")
        index.write_text("\n".join(lines))
        self.assertEqual(self.faro("fs", "-cat", f"har://{index.parent}{early}").stdout, early[1:])
        run = self.faro("fs", "-cat", f"har://{index.parent}{late}", status=1)
        self.assertIn("_index is damaged at line 3501", run.stderr)

    def test_a_failure_leaves_nothing(self):
        self.write("in/big", bytes(5000))
        self.write("outside", "")
        self.write("taken/a.har/kept", "")
        for name in "pipes", "loops", "to":
            (self.dir / name).mkdir()
        os.mkfifo(self.dir / "pipes" / "pipe")
        (self.dir / "loops" / "loop").symlink_to(".")
        for *arguments, words in [
            ("in", "taken", "already exists"),
            ("in", "big", "missing", "to", "missing does not exist"),
            ("in", "../outside", "to", "is not inside"),
            ("outside", "to", "is not a directory"),
            ("pipes", "to", "neither a regular file"),
            ("loops", "to", "is a loop"),
        ]:
            self.assertIn(words, self.archive(*arguments, status=1).stderr)
        self.assertIn("too large", self.archive("in", "to", status=1, **with_small_files()).stderr)
        self.assertEqual(os.listdir(self.dir / "to"), [])
        self.assertEqual(tree(self.dir / "taken"), {"a.har/kept": b""})

    def test_usage(self):
        self.assertIn("Usage: faro archive", self.faro("archive", "--help").stdout)
        for *arguments, words in [
            ("-archiveName", "a.har", "to", "-p PARENT"),
            ("-archiveName", "a.zip", "-p", ".", "to", "ends in .har"),
            ("-archiveName", "a/b.har", "-p", ".", "to", "without '/'"),
            ("-archiveName", "a.har", "-p", ".", "-r", "0", "to", "-r takes"),
        ]:
            self.assertIn(words, self.faro("archive", *arguments, status=2).stderr)


if __name__ == "__main__":
    unittest.main()
