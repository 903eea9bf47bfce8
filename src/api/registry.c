#include "api/registry.h"

#include "format/input.h"

/* Constructors call faro_register before main, and have no handle to give it. */
static ARRAY(const faro_job *) jobs;

void faro_register(const faro_job *job)
{
    /* A constructor has nobody to tell of a lack of memory; the job is then reported as missing. */
    (void)ARRAY_PUSH(&jobs, job); /* NOLINT(bugprone-sizeof-expression) */
}

size_t registry_count(void)
{
    return jobs.count;
}

const faro_job *registry_job(size_t index)
{
    return jobs.items[index];
}

const faro_job *registry_find(const char *name, size_t first)
{
    for (size_t i = first; i < jobs.count; i++)
        if (!strcmp(jobs.items[i]->name, name))
            return jobs.items[i];
    return NULL;
}

/* A job that was built for an earlier release may end before this field. */
static bool has_driver(const faro_job *job)
{
    return job->size > offsetof(faro_job, drive) && job->drive;
}

bool registry_is_step(const faro_job *job)
{
    for (size_t i = 0; !job->help && !has_driver(job) && i < jobs.count; i++)
        if (has_driver(jobs.items[i]))
            return true;
    return false;
}

const faro_job *registry_main_job(size_t first)
{
    const faro_job *found = NULL;
    size_t count = 0;
    for (size_t i = first; i < jobs.count; i++) {
        if (has_driver(jobs.items[i]) || jobs.count - first == 1) {
            found = jobs.items[i];
            count++;
        }
    }
    return count == 1 ? found : NULL;
}

static int resolve_type(faro_type *type, faro_type fallback)
{
    if (*type == FARO_DEFAULT)
        *type = fallback;
    return (unsigned)*type <= FARO_NONE ? 0 : -1;
}

int job_definition_adopt(faro_job *copy, const faro_job *registered, struct error *error)
{
    if (registered->abi_version != FARO_ABI_VERSION || registered->size > sizeof *copy)
        return error_permanent(error, "job %s was built for a newer Faro; compile it again",
                               registered->name);
    *copy = (faro_job){0};
    memcpy(copy, registered, registered->size);

    if (copy->map_slab && !copy->input_format)
        copy->input_format = input_format_default(DATA_ARRAYS)->name;

    const char *fault = NULL;
    if (resolve_type(&copy->key_type, FARO_TEXT) || resolve_type(&copy->value_type, FARO_TEXT) ||
        resolve_type(&copy->output_key_type, copy->key_type) ||
        resolve_type(&copy->output_value_type, copy->value_type))
        fault = "has a type that is not a faro_type";
    else if (copy->map && copy->map_batch)
        fault = "has both .map and .map_batch";
    else if (copy->map_slab && (copy->map || copy->map_batch || copy->read))
        fault = "has .map_slab, so it cannot have .map, .map_batch or .read";
    else if (copy->read && (copy->map_batch || copy->input_format))
        fault = "has .read, so it cannot have .map_batch or .input_format";
    else if (copy->write && copy->output_format)
        fault = "has both .write and .output_format";
    else if (copy->partition && copy->total_order)
        fault = "has both .partition and .total_order";
    else if (copy->unsorted && (copy->combine || copy->compare || copy->group || copy->total_order))
        fault = "is .unsorted, so it cannot have .combine, .compare, .group or .total_order";
    else if (copy->unsorted &&
             (copy->reduce == faro_sum || copy->reduce == faro_min || copy->reduce == faro_max))
        fault = "is .unsorted, so faro_sum, faro_min or faro_max would mix different keys' values";
    else if (copy->combine && !copy->reduce)
        fault = "has .combine but no .reduce, so its output would depend on the memory";
    else if (!copy->reduce && (copy->output_key_type != copy->key_type ||
                               copy->output_value_type != copy->value_type))
        fault = "has output types of its own but no .reduce to make them";
    else if (copy->reducers < FARO_MAP_ONLY)
        fault = "has a negative .reducers";
    else if (copy->memory_percent < 0 || copy->memory_percent > 50)
        fault = "has a .memory_percent that is not from 0 to 50";
    return fault ? error_permanent(error, "job %s %s", copy->name, fault) : 0;
}
