#include "python/driver.h"

#include "python/job.h"

struct course {
    faro_task *driver;
    struct params common; /* as they are between steps */
    ARRAY(faro_data *) outputs;
};

static faro_data *output_of(const struct course *course, json_t *step)
{
    size_t number = (size_t)json_integer_value(step);
    return number < course->outputs.count ? course->outputs.items[number] : NULL;
}

static faro_data *gather_inputs(const struct course *course, json_t *inputs)
{
    faro_data *all = NULL;
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        json_t *input = json_array_get(inputs, i), *argument = json_object_get(input, "argument");
        faro_data *data = argument ? faro_input(course->driver, (int)json_integer_value(argument))
                                   : output_of(course, json_object_get(input, "step"));
        all = i ? faro_union(course->driver, all, data) : data;
    }
    return all;
}

static void run_step(struct course *course, json_t *step, bool is_last)
{
    faro_task *driver = course->driver;
    json_t *params = json_object_get(step, "params"), *releases = json_object_get(step, "releases");
    json_t *value;
    const char *name;
    json_object_foreach (params, name, value)
        faro_set_param(driver, name, json_string_value(value));
    faro_data *input = gather_inputs(course, json_object_get(step, "inputs"));
    if (is_last) {
        faro_finish(driver, PYTHON_JOB, input);
        return;
    }
    /* NOLINTNEXTLINE(bugprone-sizeof-expression) */
    if (!ARRAY_PUSH(&course->outputs, faro_start(driver, PYTHON_JOB, input)))
        faro_fail(driver, "out of memory");
    json_object_foreach (params, name, value)
        faro_set_param(driver, name, params_get(&course->common, name));
    for (size_t i = 0; i < json_array_size(releases); i++)
        faro_release(output_of(course, json_array_get(releases, i)));
}

int python_drive(faro_task *driver)
{
    struct course course = {.driver = driver};
    json_t *steps = json_loads(faro_param(driver, PYTHON_PLAN, ""), 0, NULL);
    faro_set_param(driver, PYTHON_PLAN, NULL);
    faro_set_param(driver, PARAM_SLOW_CODE, "true");
    if (params_copy(&course.common, &task_job_spec(driver)->params, task_error(driver)))
        task_failed(driver);
    for (size_t i = 0; i < json_array_size(steps) && !task_has_failed(driver); i++)
        run_step(&course, json_array_get(steps, i), i + 1 == json_array_size(steps));
    json_decref(steps);
    params_free(&course.common);
    ARRAY_FREE(&course.outputs);
    return 0;
}
