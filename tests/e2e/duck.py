"""Plain DuckDB through ctypes, with which tests make their tables and check Faro's answers.

    with DuckDB(self.dir) as db:
        db.execute(f"COPY (FROM range(3) t(n)) TO {literal(self.dir / 't.parquet')}")
        db.query("SELECT n, [n] AS l FROM 't.parquet' LIMIT 1")  # (["n", "l"], ["BIGINT", "BIGINT[]"], [("0", "[0]")])
"""

import ctypes
import functools
import os
import re
import struct
import unittest
from pathlib import Path
from typing import NamedTuple

from harness import FARO

POINTER, INDEX = ctypes.c_void_p, ctypes.c_uint64
NEW_NAMESPACE, RTLD_DI_LMID = -1, 1
# A duckdb_string_t: the length, and then up to 12 bytes, or a prefix and a pointer.
STRING = struct.Struct("=I12s")


class Result(ctypes.Structure):
    _fields_ = [("opaque", INDEX * 6)]


PROTOTYPES = {
    "library_version": (ctypes.c_char_p,),
    "open": (ctypes.c_int, ctypes.c_char_p, POINTER),
    "close": (None, POINTER),
    "connect": (ctypes.c_int, POINTER, POINTER),
    "disconnect": (None, POINTER),
    "query": (ctypes.c_int, POINTER, ctypes.c_char_p, POINTER),
    "result_error": (ctypes.c_char_p, POINTER),
    "destroy_result": (None, POINTER),
    "fetch_chunk": (POINTER, Result),
    "destroy_data_chunk": (None, POINTER),
    "data_chunk_get_size": (INDEX, POINTER),
    "data_chunk_get_column_count": (INDEX, POINTER),
    "data_chunk_get_vector": (POINTER, POINTER, INDEX),
    "vector_get_data": (POINTER, POINTER),
    "vector_get_validity": (POINTER, POINTER),
}


def library_path():
    """The libduckdb that the Faro under test loads."""
    if named := os.environ.get("FARO_DUCKDB"):
        return named
    config = Path(FARO).with_name("config.h")
    found = config.exists() and re.search(r'#define FARO_DUCKDB_LIBRARY "(.+)"', config.read_text())
    return found[1] if found and os.path.exists(found[1]) else "libduckdb.so"


def open_library(path):
    """conda's build does not load beside the system's older C++ library, so it may need a namespace of its own."""
    try:
        return ctypes.CDLL(path)
    except OSError:
        dlmopen = ctypes.CDLL(None).dlmopen
        dlmopen.restype, dlmopen.argtypes = POINTER, [ctypes.c_long, ctypes.c_char_p, ctypes.c_int]
        threads, namespace = dlmopen(NEW_NAMESPACE, b"libpthread.so.0", os.RTLD_NOW), ctypes.c_long()
        host, guest, key = ctypes.CDLL(None), ctypes.CDLL(None, handle=threads), ctypes.c_uint()
        host.dlinfo(POINTER(threads), RTLD_DI_LMID, ctypes.byref(namespace))
        # As in src/duckdb/namespace.c, or DuckDB would overwrite Python's state of the thread.
        while not guest.pthread_key_create(ctypes.byref(key), None):
            pass
        host.pthread_key_create(ctypes.byref(key), None)
        guest.pthread_key_delete(key)
        if not (handle := dlmopen(namespace, os.fsencode(path), os.RTLD_NOW)):
            raise
        return ctypes.CDLL(path, handle=handle)


@functools.cache
def library():
    loaded = open_library(library_path())
    for name, (result, *parameters) in PROTOTYPES.items():
        function = getattr(loaded, f"duckdb_{name}")
        function.restype, function.argtypes = result, parameters
    return loaded


def version():
    """Such as (1, 5), or () if no library loads."""
    try:
        return tuple(map(int, re.findall(r"\d+", library().duckdb_library_version().decode())[:2]))
    except (OSError, AttributeError):
        return ()


has_duckdb = version() >= (1, 5)
needs_duckdb = unittest.skipUnless(has_duckdb, "needs DuckDB")


def literal(text):
    """Text or a path, as a string in SQL."""
    return "'" + str(text).replace("'", "''") + "'"


def identifier(name):
    return '"' + name.replace('"', '""') + '"'


def texts_of(vector, count):
    data = ctypes.string_at(library().duckdb_vector_get_data(vector), count * STRING.size)
    validity = library().duckdb_vector_get_validity(vector)
    valid = int.from_bytes(ctypes.string_at(validity, (count + 7) // 8), "little") if validity else -1
    for row, (size, rest) in enumerate(STRING.iter_unpack(data)):
        if not valid >> row & 1:
            yield None
        elif size <= len(rest):
            yield rest[:size].decode()
        else:
            yield ctypes.string_at(*struct.unpack("=4xQ", rest), size).decode()


def rows_of(result):
    """All of whose columns are VARCHAR."""
    duckdb, rows = library(), []
    while chunk := POINTER(duckdb.duckdb_fetch_chunk(result)):
        count = duckdb.duckdb_data_chunk_get_size(chunk)
        columns = range(duckdb.duckdb_data_chunk_get_column_count(chunk))
        rows += zip(*(texts_of(duckdb.duckdb_data_chunk_get_vector(chunk, column), count) for column in columns))
        duckdb.duckdb_destroy_data_chunk(ctypes.byref(chunk))
    return rows


class DuckDBError(Exception):
    pass


class Answer(NamedTuple):
    names: list
    types: list  # as DESCRIBE spells them
    rows: list  # tuples of values as DuckDB casts them to VARCHAR, with None for NULL


class DuckDB:
    """A database in memory. Relative paths that it reads are looked for in `directory` too; give it whole ones to
    write."""

    def __init__(self, directory=None, threads=1):
        self.database, self.connection = POINTER(), POINTER()
        if library().duckdb_open(None, ctypes.byref(self.database)):
            raise DuckDBError("cannot open a database")
        if library().duckdb_connect(self.database, ctypes.byref(self.connection)):
            raise DuckDBError("cannot connect to the database")
        self.execute(f"SET threads = {threads}; SET autoinstall_known_extensions = false")
        if directory:
            self.execute(f"SET file_search_path = {literal(directory)}")

    def close(self):
        library().duckdb_disconnect(ctypes.byref(self.connection))
        library().duckdb_close(ctypes.byref(self.database))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _run(self, sql, read):
        result = Result()
        try:
            if library().duckdb_query(self.connection, sql.encode(), ctypes.byref(result)):
                raise DuckDBError(library().duckdb_result_error(ctypes.byref(result)).decode(errors="replace"))
            return read(result)
        finally:
            library().duckdb_destroy_result(ctypes.byref(result))

    def execute(self, statements):
        """Runs one or several, for their effect."""
        self._run(statements, lambda _: None)

    def rows(self, select):
        return self._run(f"SELECT COLUMNS(*)::VARCHAR FROM (\n{select.rstrip().rstrip(';')}\n)", rows_of)

    def value(self, select):
        ((only,),) = self.rows(select)
        return only

    def query(self, select):
        columns = self.rows(f"DESCRIBE {select}")
        return Answer([column[0] for column in columns], [column[1] for column in columns], self.rows(select))
