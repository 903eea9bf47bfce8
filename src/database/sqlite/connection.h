/* Statements in SQLite. Its errors are permanent, unless they are of a lock or of the disk. */
#ifndef FARO_DATABASE_SQLITE_CONNECTION_H
#define FARO_DATABASE_SQLITE_CONNECTION_H

#include "database/connection.h"
#include "database/sqlite/library.h"

/* A function of each connection: the shortest text that reads back as that real. */
#define LITE_SPELL_REAL "faro_spell_real"

const char *lite_path(const struct database *db);
/* If it `is_frozen`, no lock is taken and no journal is read. */
int lite_open(struct database *db, enum lite_mode mode, bool is_frozen, struct error *error);
/* Fills the error after the library has failed. */
int lite_refuse(struct database *db, struct error *error);

/* Any number of Faro's own statements. */
int lite_run(struct database *db, const char *sql, struct error *error);
/* Exactly one, so it may hold the user's SQL. The caller finalizes it. */
lite_statement lite_prepare(struct database *db, const char *sql, struct error *error);
/* 1 with a row, 0 at the end, or -1. */
int lite_step(struct database *db, lite_statement statement, struct error *error);
int lite_ask(struct database *db, const char *sql, struct answer *answer, struct error *error);

/* What a user's name for a table means. The connection owns the text. */
struct lite_table {
    bool exists, is_stored; /* a view is not, nor is a virtual table */
    const char *name, *sql;
};

/* Without an open connection, there is none. */
int lite_find_table(struct database *db, struct lite_table *table, struct error *error);

/* The class that a column's declared type prefers, by SQLite's rules. LITE_NULL stands for its
 * NUMERIC, and LITE_BLOB for no preference. */
enum lite_class lite_affinity(const char *declared);

#endif
