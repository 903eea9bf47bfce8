/* DuckDB's library, which is loaded when it is first needed. Its packages do not all come with a
 * header, so this declares the part of its C API that Faro uses. Each function has DuckDB's name
 * without the prefix: duckdb_query is duckdb.query. */
#ifndef FARO_DUCKDB_LIBRARY_H
#define FARO_DUCKDB_LIBRARY_H

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

#define DUCKDB_VARIABLE "FARO_DUCKDB"
/* The most rows in a chunk. */
#define CHUNK_ROWS 2048

typedef struct duck_database *duck_database;
typedef struct duck_config *duck_config;
typedef struct duck_connection *duck_connection;
typedef struct duck_statements *duck_statements;
typedef struct duck_statement *duck_statement;
typedef struct duck_pending *duck_pending;
typedef struct duck_chunk *duck_chunk;
typedef struct duck_vector *duck_vector;
typedef struct duck_type *duck_type;
typedef struct duck_value *duck_value;
typedef struct duck_function *duck_function;
typedef struct duck_call *duck_call; /* what a function's callback is given */

typedef struct {
    uint64_t opaque[6];
} duck_result;

enum duck_type_id {
    DUCK_INVALID,
    DUCK_BOOLEAN,
    DUCK_TINYINT,
    DUCK_SMALLINT,
    DUCK_INTEGER,
    DUCK_BIGINT,
    DUCK_UTINYINT,
    DUCK_USMALLINT,
    DUCK_UINTEGER,
    DUCK_UBIGINT,
    DUCK_FLOAT,
    DUCK_DOUBLE,
    DUCK_TIMESTAMP,
    DUCK_DATE,
    DUCK_TIME,
    DUCK_INTERVAL,
    DUCK_HUGEINT,
    DUCK_VARCHAR,
    DUCK_BLOB,
    DUCK_DECIMAL,
    DUCK_TIMESTAMP_S,
    DUCK_TIMESTAMP_MS,
    DUCK_TIMESTAMP_NS,
    DUCK_ENUM,
    DUCK_LIST,
    DUCK_STRUCT,
    DUCK_MAP,
    DUCK_UUID,
    DUCK_UNION,
    DUCK_BIT,
    DUCK_TIME_TZ,
    DUCK_TIMESTAMP_TZ,
    DUCK_UHUGEINT,
    DUCK_ARRAY,
    DUCK_BIGNUM = 35,
    DUCK_NULL,
    DUCK_TIME_NS = 39,
    DUCK_GEOMETRY,
    DUCK_TIMESTAMP_TZ_NS = 42
};

/* A string in a vector. Up to DUCK_INLINE bytes lie where the prefix starts. */
#define DUCK_INLINE 12
struct duck_string {
    uint32_t size;
    char prefix[4];
    const char *data;
};

struct duck_list {
    uint64_t offset, length;
};

struct duck_hugeint {
    uint64_t lower;
    int64_t upper;
};

struct duck_interval {
    int32_t months, days;
    int64_t micros;
};

enum duck_pending_state { DUCK_READY, DUCK_NOT_READY, DUCK_FAILED, DUCK_NO_TASKS };

/* Those that give an int give 0 for success. */
/* clang-format off */
#define DUCKDB_FUNCTIONS(X) \
    X(const char *, library_version, (void)) \
    X(void, free, (void *)) \
    X(int, create_config, (duck_config *)) \
    X(int, set_config, (duck_config, const char *, const char *)) \
    X(void, destroy_config, (duck_config *)) \
    X(int, open_ext, (const char *, duck_database *, duck_config, char **)) \
    X(void, close, (duck_database *)) \
    X(int, connect, (duck_database, duck_connection *)) \
    X(void, disconnect, (duck_connection *)) \
    X(uint64_t, extract_statements, (duck_connection, const char *, duck_statements *)) \
    X(const char *, extract_statements_error, (duck_statements)) \
    X(void, destroy_extracted, (duck_statements *)) \
    X(int, prepare_extracted_statement, (duck_connection, duck_statements, uint64_t, duck_statement *)) \
    X(const char *, prepare_error, (duck_statement)) \
    X(void, destroy_prepare, (duck_statement *)) \
    X(int, pending_prepared, (duck_statement, duck_pending *)) \
    X(int, pending_prepared_streaming, (duck_statement, duck_pending *)) \
    X(enum duck_pending_state, pending_execute_task, (duck_pending)) \
    X(const char *, pending_error, (duck_pending)) \
    X(int, execute_pending, (duck_pending, duck_result *)) \
    X(void, destroy_pending, (duck_pending *)) \
    X(const char *, result_error, (duck_result *)) \
    X(void, destroy_result, (duck_result *)) \
    X(uint64_t, column_count, (duck_result *)) \
    X(const char *, column_name, (duck_result *, uint64_t)) \
    X(duck_type, column_logical_type, (duck_result *, uint64_t)) \
    X(duck_chunk, fetch_chunk, (duck_result)) \
    X(void, destroy_data_chunk, (duck_chunk *)) \
    X(uint64_t, data_chunk_get_size, (duck_chunk)) \
    X(void, data_chunk_set_size, (duck_chunk, uint64_t)) \
    X(duck_vector, data_chunk_get_vector, (duck_chunk, uint64_t)) \
    X(void *, vector_get_data, (duck_vector)) \
    X(uint64_t *, vector_get_validity, (duck_vector)) \
    X(void, vector_ensure_validity_writable, (duck_vector)) \
    X(void, unsafe_vector_assign_string_element_len, (duck_vector, uint64_t, const char *, uint64_t)) \
    X(duck_vector, list_vector_get_child, (duck_vector)) \
    X(uint64_t, list_vector_get_size, (duck_vector)) \
    X(int, list_vector_set_size, (duck_vector, uint64_t)) \
    X(int, list_vector_reserve, (duck_vector, uint64_t)) \
    X(duck_vector, struct_vector_get_child, (duck_vector, uint64_t)) \
    X(duck_vector, array_vector_get_child, (duck_vector)) \
    X(duck_type, create_logical_type, (enum duck_type_id)) \
    X(void, destroy_logical_type, (duck_type *)) \
    X(enum duck_type_id, get_type_id, (duck_type)) \
    X(enum duck_type_id, decimal_internal_type, (duck_type)) \
    X(uint8_t, decimal_scale, (duck_type)) \
    X(enum duck_type_id, enum_internal_type, (duck_type)) \
    X(duck_type, list_type_child_type, (duck_type)) \
    X(duck_type, array_type_child_type, (duck_type)) \
    X(uint64_t, array_type_array_size, (duck_type)) \
    X(uint64_t, struct_type_child_count, (duck_type)) \
    X(duck_type, struct_type_child_type, (duck_type, uint64_t)) \
    X(int64_t, get_int64, (duck_value)) \
    X(void, destroy_value, (duck_value *)) \
    X(duck_function, create_table_function, (void)) \
    X(void, destroy_table_function, (duck_function *)) \
    X(void, table_function_set_name, (duck_function, const char *)) \
    X(void, table_function_add_parameter, (duck_function, duck_type)) \
    X(void, table_function_set_bind, (duck_function, void (*)(duck_call))) \
    X(void, table_function_set_init, (duck_function, void (*)(duck_call))) \
    X(void, table_function_set_function, (duck_function, void (*)(duck_call, duck_chunk))) \
    X(int, register_table_function, (duck_connection, duck_function)) \
    X(duck_value, bind_get_parameter, (duck_call, uint64_t)) \
    X(void, bind_add_result_column, (duck_call, const char *, duck_type)) \
    X(void, bind_set_bind_data, (duck_call, void *, void (*)(void *))) \
    X(void, bind_set_cardinality, (duck_call, uint64_t, bool)) \
    X(void, bind_set_error, (duck_call, const char *)) \
    X(void *, init_get_bind_data, (duck_call)) \
    X(void, init_set_init_data, (duck_call, void *, void (*)(void *))) \
    X(void, init_set_error, (duck_call, const char *)) \
    X(void *, function_get_init_data, (duck_call)) \
    X(void, function_set_error, (duck_call, const char *)) \
    X(duck_function, create_scalar_function, (void)) \
    X(void, destroy_scalar_function, (duck_function *)) \
    X(void, scalar_function_set_name, (duck_function, const char *)) \
    X(void, scalar_function_add_parameter, (duck_function, duck_type)) \
    X(void, scalar_function_set_return_type, (duck_function, duck_type)) \
    X(void, scalar_function_set_function, (duck_function, void (*)(duck_call, duck_chunk, duck_vector))) \
    X(int, register_scalar_function, (duck_connection, duck_function))
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define DUCKDB_POINTER(result, name, parameters) result(*name) parameters;
extern struct duckdb_library {
    DUCKDB_FUNCTIONS(DUCKDB_POINTER)
} duckdb;

/* Fills that in, unless it is already. The library is the one that DUCKDB_VARIABLE names, or else
 * the first that will do of: configure's, and those in Faro's own prefix, in $CONDA_PREFIX and on
 * the loader's path. Without the library, a permanent error says how to get it.
 * The caller sees to it that only one thread is here at a time. */
int duck_load_library(struct error *error);

/* A scalar function. The types are its result's, and then its arguments'. 0 for success. */
int duck_register_function(duck_connection connection, const char *name,
                           void (*compute)(duck_call call, duck_chunk arguments,
                                           duck_vector result),
                           const enum duck_type_id *types, size_t count);

/* A vector's validity may be NULL, and then all its rows have values. */
static inline bool duck_is_valid(const uint64_t *validity, uint64_t row)
{
    return !validity || (validity[row / 64] >> row % 64 & 1);
}

static inline const char *duck_string_data(const struct duck_string *string)
{
    return string->size <= DUCK_INLINE ? (const char *)string + sizeof string->size : string->data;
}

#endif
