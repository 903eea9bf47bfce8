#include "kv/reading.h"

#include "kv/parameters.h"

int kv_span_asked(struct kv_span *span, const struct kv_table *table, const struct params *params,
                  struct error *error)
{
    if (params_is_on(params, PARAM_KV_READS_STORED))
        return kv_span_of_all(span, error);
    return kv_span_of_rows(span, &table->schema, params_get(params, PARAM_KV_FROM),
                           params_get(params, PARAM_KV_TO), params_get(params, PARAM_KV_PREFIX),
                           error)
               ? error_prefix(error, "%s", table->directory)
               : 0;
}

int kv_add_version_to_plan(struct input_plan *plan, const struct kv_table *table, uint32_t argument,
                           uint64_t size, struct error *error)
{
    struct buffer manifest = {0};
    versions_append_manifest_path(&table->versions, &manifest);
    struct input_file file = {manifest.data, size, .argument = argument};
    bool failed = (manifest.failed && error_no_memory(error)) ||
                  stamp_take_of_path(&file.stamp, manifest.data, STAMP_LEAST_ALLOWANCE, error);
    file.modified_ns = file.stamp.modified_ns;
    plan->total_bytes += size;
    if (failed || (failed = !ARRAY_PUSH(&plan->files, file) && error_no_memory(error)))
        buffer_free(&manifest);
    return failed ? -1 : 0;
}

int kv_locate_error(const struct kv_table *table, faro_bytes stored_key, struct error *error)
{
    struct buffer key = {0};
    kv_key_quote(&table->schema, stored_key, &key);
    error_prefix(error, "%s, key %s", table->directory, buffer_text(&key));
    buffer_free(&key);
    return -1;
}
