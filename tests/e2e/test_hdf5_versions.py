"""Files that HDF5 2 wrote. Faro reads them if its own library can, and otherwise says what it takes."""

import math
import os
import re
import subprocess
import unittest

from harness import DATA, FARO
from hdf5_harness import Hdf5Test

SAMPLES = DATA / "hdf5"
HEADER = os.path.join(os.path.dirname(FARO), "config.h")


def library_can_do_complex():
    if "FARO_TEST_HDF5" in os.environ:
        return int(os.environ["FARO_TEST_HDF5"]) >= 2
    with open(HEADER) as header:
        library = re.search(r'FARO_HDF5_LIBRARY "(.*)"', header.read())[1]
    return b"H5Tcomplex_create" in subprocess.check_output(["nm", "-D", library])


IS_NEW = library_can_do_complex()


class Samples(Hdf5Test):
    def numbers(self, file, dataset, *options):
        rows = self.rows(SAMPLES / file, "-D", f"hdf5.dataset={dataset}", *options)
        return [[float(value) for value in row] for row in rows]


class SmallFloats(Samples):
    def column(self, dataset):
        return [value for value, in self.numbers("floats.h5", dataset)]

    def test_floats_of_16_bits(self):
        self.assertEqual(self.column("f16"), [1.5, -65504, 2**-24, math.inf])
        self.assertEqual(self.column("bf16"), [1.5, -65536, 0.0625, math.inf])

    def test_every_float_of_one_byte(self):
        """The limits are those of the Open Compute Project's formats."""
        for dataset, least, most, beyond in [
            ("e5m2", 2**-16, 57344, ["inf", "nan", "nan", "nan"]),
            ("e4m3", 2**-9, 448, ["nan"]),
            ("e3m2", 0.0625, 28, []),
            ("e2m3", 0.125, 7.5, []),
        ]:
            with self.subTest(dataset):
                values = self.column(dataset)
                half = len(values) // 2
                finite = values[: half - len(beyond)]
                self.assertEqual((finite[:2], finite[-1]), ([0, least], most))
                self.assertEqual(finite, sorted(set(finite)))
                self.assertEqual([str(value) for value in values[len(finite) : half]], beyond)
                self.assertEqual(values[half : half + len(finite)], [-value for value in finite])
        self.assertEqual(self.column("e2m1")[:8], [0, 0.5, 1, 1.5, 2, 3, 4, 6])

    def test_a_dataset_counts_whether_or_not_the_library_can_open_it(self):
        self.assert_refused(SAMPLES / "mixed.h5", [], "choose a dataset", "/plain, /wave")
        self.assertEqual(self.numbers("mixed.h5", "plain"), [[1.5], [-2], [0.25], [3]])


@unittest.skipUnless(IS_NEW, "needs a Faro that was built with HDF5 2")
class NewLibrary(Samples):
    def test_complex_numbers_of_each_size_and_byte_order(self):
        for dataset in "c128", "c64", "c32", "big":
            self.assertEqual(self.numbers("complex.h5", dataset), [[1.5, -2], [0.25, 3]], dataset)
        self.assertEqual(self.numbers("complex.h5", "grid"), [[1.5, -2, 0.25, 3]])
        self.assert_refused(SAMPLES / "complex.h5", ["-D", "hdf5.dataset=long"], "long double")

    def test_their_parts_are_the_fields_r_and_i(self):
        self.assertEqual(self.numbers("complex.h5", "c128", "-D", "hdf5.fields=i"), [[-2], [3]])
        self.assertEqual(self.numbers("complex.h5", "c32", "-D", "hdf5.fields=i,r"), [[-2, 1.5], [3, 0.25]])
        options = "-D", "hdf5.dataset=c64", "-D", "hdf5.fields=real"
        self.assert_refused(SAMPLES / "complex.h5", options, "its fields are r, i")

    def test_inside_compounds_and_arrays(self):
        self.assertEqual(
            self.numbers("complex.h5", "records"),
            [[7, 1.5, -2, 1, 2, 3, 4, 448], [8, 0.25, 3, 5, 6, 7, 8, -256]],
        )
        self.assertEqual(
            self.numbers("complex.h5", "records", "-D", "hdf5.fields=z,id"), [[1.5, -2, 7], [0.25, 3, 8]]
        )

    def test_many_in_compressed_chunks(self):
        self.assertEqual(self.numbers("complex.h5", "many"), [[row // 100, -(row % 7)] for row in range(50000)])

    def test_the_latest_layout(self):
        self.assertEqual(self.numbers("latest.h5", "deflated"), [[1.5], [-2], [0.25], [3]])


@unittest.skipIf(IS_NEW, "needs a Faro that was built with HDF5 1")
class OldLibrary(Samples):
    def test_it_says_that_the_file_takes_a_newer_library(self):
        words = "takes a newer HDF5 than the 1."
        self.assert_refused(SAMPLES / "mixed.h5", ["-D", "hdf5.dataset=wave"], "wave", words, "complex numbers take 2.0")
        self.assert_refused(SAMPLES / "complex.h5", ["-D", "hdf5.dataset=records"], words)
        self.assert_refused(SAMPLES / "latest.h5", [], "/deflated", words)
