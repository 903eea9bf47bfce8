"""Every record arrives once, whatever the splits, line ends and file names."""

import os
import shutil

from harness import FaroTest, events, parts


class Input(FaroTest):
    def output_of(self, *arguments):
        shutil.rmtree(self.dir / "out", ignore_errors=True)
        self.last = self.faro("run", "--json", *arguments, "out")
        self.assertTrue((self.dir / "out" / "_SUCCESS").exists())
        return b"".join(parts(self.dir / "out").values())

    def records(self, *arguments):
        """In the order of the input."""
        return self.output_of("sort", "--reducers", 0, *arguments).split(b"\n")[:-1]

    def test_split_edges(self):
        for content, options in (
            (b"a\r\nb\r\nc", []),
            (b"a\rb\nc\r", []),
            (b"a+++b+++c", ["-D", "textinputformat.record.delimiter=+++"]),
        ):
            self.write("in", content)
            for size in range(1, len(content) + 1):
                with self.subTest(content=content, size=size):
                    records = self.records("--split-size", size, *options, "in")
                    self.assertEqual(records, [b"a", b"b", b"c"])
                    self.assertEqual(self.last.counter("MAP_INPUT_RECORDS"), 3)

    def test_a_byte_order_mark_is_dropped_from_each_file(self):
        self.write("in/1", b"\xef\xbb\xbfa\na\n")
        self.write("in/2", b"\xef\xbb\xbfa")
        self.write("in/3", b"\xef\xbb\xbf")
        for size in 1, 2, 3, 4, 5, 100:
            with self.subTest(size=size):
                output = self.output_of("wordcount", f"--split-size={size}", "in")
                self.assertEqual(output, b"a\t3\n")

    def test_words_do_not_join_across_files(self):
        self.write("in/1", "a")
        self.write("in/2", "a")
        self.assertEqual(self.output_of("wordcount", "in"), b"a\t2\n")

    def test_an_empty_file_beside_a_full_one(self):
        self.write("in/empty", "")
        self.write("in/full", "a\n")
        self.assertEqual(self.output_of("wordcount", "in"), b"a\t1\n")

    def test_only_empty_input(self):
        self.write("in/1", "")
        self.write("in/2", "")
        (self.dir / "nothing").mkdir()
        for job in ["wordcount"], ["sort", "--reducers=3"], ["grep", "-Dpattern=a"]:
            for source in "in", "nothing":
                with self.subTest(job=job, source=source):
                    self.assertEqual(self.output_of(*job, source), b"")
        for exchange in "pull", "alltoall":
            options = "--reducers=2", "--shuffle", exchange
            self.faro("-np", 3, "run", "wordcount", *options, "in", exchange)
            self.assertEqual(parts(self.dir / exchange), {"part-r-00000": b"", "part-r-00001": b""})

    def test_a_line_longer_than_buffers_splits_and_the_arena(self):
        huge = b"m" + b"0123456789" * 900000
        self.write("in", b"z\n" + huge + b"\na\n")
        for exchange in "pull", "alltoall":
            options = "--memory=32M", "--split-size=1M", "--reducers=2", "--shuffle", exchange
            self.faro("-np", 2, "run", "sort", *options, "in", exchange)
            output = b"".join(parts(self.dir / exchange).values())
            self.assertTrue(output == b"a\n" + huge + b"\nz\n", exchange)
        output = self.output_of("wordcount", "--memory=32M", "in")
        self.assertTrue(output == b"a\t1\n" + huge + b"\t1\nz\t1\n")

    def test_the_record_limit(self):
        self.write("fits", b"a\n" + b"x" * 1024 + b"\r\n")
        self.write("long", b"a\n" + b"x" * 1025 + b"\n")
        limit = "-Dfaro.record.maxsize=1K"
        self.assertEqual(self.records(limit, "fits"), [b"a", b"x" * 1024])
        run = self.faro("run", "sort", limit, "long", "refused", status=1)
        self.assertRegex(run.stderr, r"/long: the line at byte 2 is longer.*faro\.record\.maxsize")

    def test_file_names(self):
        names = ["t_16:00.txt", "a,b.txt", "a b.txt", "-dash", "[x]", "{y}", "*", "é", "%s"]
        names += ["a\nb", os.fsdecode(b"\xff")]
        for number, name in enumerate(names):
            self.write(f"my dir/{name}", f"{number}\n")
        expected = [b"%d" % number for number in range(len(names))]
        self.assertCountEqual(self.records("my dir"), expected)
        self.assertCountEqual(self.records("my dir/*.txt"), expected[:3])
        for name, record in zip(names, expected):
            if name != "*":
                with self.subTest(name):
                    self.assertEqual(self.records(f"my dir/{name}"), [record])

    def test_odd_arguments_pass_through_mpirun(self):
        names = [":", "a b", "'q\"", "$HOME", "a\nb", "-np", "--mca", os.fsdecode(b"\xff"), "%41"]
        for name in names:
            self.write(name, "word\n")
        self.faro("-np", 2, "run", "wordcount", "--", *names, "out put")
        self.assertEqual(parts(self.dir / "out put"), {"part-r-00000": b"word\t9\n"})

    def test_inputs_keep_their_order_and_hidden_files_are_skipped(self):
        for name in "d/2", "d/1", "d/_log", "d/.crc", "z":
            self.write(name, name)
        self.assertEqual(self.records("z", "d"), [b"z", b"d/1", b"d/2"])
        self.assertEqual(self.records("z,d/[2-9]"), [b"z", b"d/2"])
        self.assertEqual(self.records(f"file://{self.dir}/z"), [b"z"])

    def test_a_nested_directory_needs_the_recursive_switch(self):
        self.write("in/deep/file", "a")
        switch = "mapreduce.input.fileinputformat.input.dir.recursive=true"
        self.assertIn(switch, self.faro("run", "sort", "in", "out", status=1).stderr)
        self.assertEqual(self.records("-D", switch, "in"), [b"a"])

    def test_small_files_share_a_map(self):
        for number in range(300):
            self.write(f"in/{number}", "a\n")
        self.assertEqual(self.output_of("wordcount", "in"), b"a\t300\n")
        plan = next(event for event in events(self.dir / "out") if event["event"] == "job")
        self.assertLess(plan["maps"], 10)

    def test_output_inside_the_input_directory(self):
        self.write("file", "a\n")
        self.assertEqual(self.output_of("wordcount", "."), b"a\t1\n")

    def test_what_would_be_misread_is_refused(self):
        self.write("wide.txt", "a b\n".encode("utf-16"))
        os.mkfifo(self.dir / "pipe")
        streams = {**dict.fromkeys(["pipe,pipe", "pi[p]e", "/dev/zero"], "save a pipe"), "/dev/fd/63": "cannot read"}
        for name, words in {"wide.txt": "is in UTF-16", **streams}.items():
            with self.subTest(name):
                self.assertIn(words, self.faro("run", "wordcount", name, "out", status=1).stderr)
