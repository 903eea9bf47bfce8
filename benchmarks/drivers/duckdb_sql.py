"""DuckDB's side of sql.py, on two threads, from the library that Faro loads: duckdb_sql.py LIBRARY STATEMENTS"""

import ctypes
import sys

SETTINGS = "SET threads = 2; SET autoinstall_known_extensions = false; SET enable_progress_bar = false"


def main(path: str, statements: str) -> None:
    library = ctypes.CDLL(path)
    library.duckdb_result_error.restype = ctypes.c_char_p
    database, connection, result = ctypes.c_void_p(), ctypes.c_void_p(), (ctypes.c_uint64 * 6)()
    if library.duckdb_open(None, ctypes.byref(database)) or library.duckdb_connect(database, ctypes.byref(connection)):
        sys.exit("DuckDB does not start")
    if library.duckdb_query(connection, f"{SETTINGS};\n{statements}".encode(), result):
        sys.exit(library.duckdb_result_error(result).decode())


if __name__ == "__main__":
    main(*sys.argv[1:])
