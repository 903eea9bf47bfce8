#include "duckdb/average.h"

#include "base/bytes.h"

enum { SUM, COUNT, UNIT, ARGUMENTS };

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
    duck_function function = duckdb.create_scalar_function();
    duck_type whole = duckdb.create_logical_type(DUCK_HUGEINT);
    duck_type real = duckdb.create_logical_type(DUCK_DOUBLE);
    duckdb.scalar_function_set_name(function, AVERAGE_FUNCTION);
    for (int i = 0; i < ARGUMENTS; i++)
        duckdb.scalar_function_add_parameter(function, i == UNIT ? real : whole);
    duckdb.scalar_function_set_return_type(function, real);
    duckdb.scalar_function_set_function(function, divide);
    int status = duckdb.register_scalar_function(connection, function);
    duckdb.destroy_scalar_function(&function);
    duckdb.destroy_logical_type(&whole);
    duckdb.destroy_logical_type(&real);
    return status;
}
