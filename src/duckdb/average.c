#include "duckdb/average.h"

#include "base/bytes.h"

enum { SUM, COUNT, UNIT };

static long double widen(struct duck_hugeint number)
{
    return number.upper == -1 ? -(long double)(UINT64_MAX - number.lower) - 1
                              : (long double)number.upper * 0x1p64L + (long double)number.lower;
}

static void divide(duck_call call, duck_chunk arguments, duck_vector result)
{
    (void)call;
    duck_vector sum_vector = duckdb.data_chunk_get_vector(arguments, SUM);
    const uint64_t *has_sum = duckdb.vector_get_validity(sum_vector);
    const struct duck_hugeint *sums = duckdb.vector_get_data(sum_vector);
    const struct duck_hugeint *counts =
        duckdb.vector_get_data(duckdb.data_chunk_get_vector(arguments, COUNT));
    const double *units = duckdb.vector_get_data(duckdb.data_chunk_get_vector(arguments, UNIT));
    double *means = duckdb.vector_get_data(result);
    duckdb.vector_ensure_validity_writable(result);
    uint64_t *validity = duckdb.vector_get_validity(result);
    for (uint64_t i = 0, rows = duckdb.data_chunk_get_size(arguments); i < rows; i++) {
        if (duck_is_valid(has_sum, i))
            means[i] = (double)(widen(sums[i]) / (widen(counts[i]) * units[i]));
        else
            validity[i / 64] &= ~((uint64_t)1 << i % 64);
    }
}

int average_function_register(duck_connection connection)
{
    static const enum duck_type_id types[] = {DUCK_DOUBLE, DUCK_HUGEINT, DUCK_HUGEINT, DUCK_DOUBLE};
    return duck_register_function(connection, AVERAGE_FUNCTION, divide, types, COUNT_OF(types));
}
