#include "sort/summed_values.h"

#include "base/numbers/exact_sum.h"
#include "base/numbers/number.h"

static bool next_total(faro_values *values)
{
    struct summed_values *summed = (struct summed_values *)values;
    faro_values *pieces = summed->pieces;
    if (!summed->has_piece)
        return false;
    summed->key.size = 0;
    buffer_append_quickly(&summed->key, pieces->current.key);
    struct double_sum sum;
    double_sum_init(&sum);
    do {
        double piece;
        double_decode(pieces->current.value, &piece);
        double_sum_add(&sum, piece);
        summed->has_piece = pieces->next(pieces);
    } while (summed->has_piece && bytes_equal(pieces->current.key, buffer_bytes(&summed->key)));
    values->current = (struct record){buffer_bytes(&summed->key),
                                      double_encode(summed->total, double_sum_round(&sum))};
    return !summed->key.failed;
}

faro_values *summed_values_start(struct summed_values *summed, faro_values *pieces)
{
    summed->values = (faro_values){next_total, pieces->current};
    summed->pieces = pieces;
    summed->has_piece = pieces->next(pieces);
    return &summed->values;
}
