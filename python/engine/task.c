/* The interpreter as an executor, which the engine calls for each reader or reducer. */
#include "engine.h"

#include "executor/executor.h"
#include "groups.h"

#include <fcntl.h>
#include <sys/prctl.h>

struct running running;
PyObject *attempt_failed;

static PyObject *make_attempt;

int check_attempt(void)
{
    if (LIKELY(running.task && !task_has_failed(running.task)))
        return 0;
    if (running.task)
        PyErr_SetNone(attempt_failed);
    else
        PyErr_SetString(PyExc_RuntimeError, "no task of Faro's is running");
    return -1;
}

PyObject *none_unless_failed(void)
{
    return PyErr_Occurred() || check_attempt() ? NULL : new_reference(Py_None);
}

/* ---- What the engine calls ---- */

/* Python's side of the split or the reducer, which is borrowed. */
static PyObject *attempt_of(faro_task *task)
{
    PyObject **attempt = faro_state(task);
    const struct job_spec *spec = task_job_spec(task);
    int input = running.groups ? -1 : faro_union_index(task);
    long long part = task_attempt(task)->id.task;
    if (input >= 0)
        part +=
            faro_param_long(task, PARAM_SPLITS_SKIPPED, 0) - spec->inputs.items[input].first_map;
    if (!*attempt)
        *attempt = PyObject_CallFunction(
            make_attempt, "syLiL", faro_param(task, PYTHON_PROGRAM, ""), spec->output,
            (long long)faro_param_long(task, PYTHON_STEP, 0), input, part);
    return *attempt;
}

static int run(struct running lent)
{
    running = lent;
    PyObject *attempt = attempt_of(lent.task);
    PyObject *result = attempt ? PyObject_CallNoArgs(attempt) : NULL;
    running = (struct running){0};
    if (result) {
        Py_DECREF(result);
        return 0;
    }
    PyErr_Print();
    return faro_fail(lent.task, "the executor could not handle an exception");
}

static int map(faro_task *task, struct batch_feed *batches)
{
    return run((struct running){task, .batches = batches});
}

static int reduce(faro_task *task, struct group_feed *groups)
{
    return run((struct running){task, .groups = groups});
}

static void end_attempt(faro_task *task)
{
    PyObject **attempt = faro_state(task);
    Py_CLEAR(*attempt);
}

static const char *describe_hot_key(faro_task *task, faro_bytes key, struct buffer *name)
{
    static PyObject *described; /* so that the advice outlasts the attempt */
    PyObject **attempt = faro_state(task);
    const char *text, *advice;
    Py_XDECREF(described);
    described = PyObject_CallMethod(*attempt, "describe_hot_key", "y#i", key.data,
                                    (Py_ssize_t)key.size, MAX_KEY_NAME);
    if (!described || !PyArg_ParseTuple(described, "ss", &text, &advice)) {
        PyErr_Print();
        return NULL;
    }
    buffer_printf(name, "%s", text);
    return advice;
}

static bool name_key(faro_bytes key, struct buffer *name)
{
    PyObject *module = PyImport_ImportModule("faro._hot_keys");
    PyObject *named = module ? PyObject_CallMethod(module, "name_of", "y#i", key.data,
                                                   (Py_ssize_t)key.size, MAX_KEY_NAME)
                             : NULL;
    const char *text = named ? PyUnicode_AsUTF8AndSize(named, NULL) : NULL;
    bool is_named = text;
    if (is_named)
        buffer_printf(name, "%s", text);
    else
        PyErr_Clear();
    Py_XDECREF(named);
    Py_XDECREF(module);
    return is_named;
}

/* ---- What Python calls ---- */

static PyObject *serve(PyObject *module, PyObject *arguments)
{
    (void)module;
    static const struct python_interpreter interpreter = {map,      reduce,      combine_kept_pairs,
                                                          name_key, end_attempt, describe_hot_key};
    PyObject *numbers;
    int fds[EXECUTOR_MAX_FDS];
    if (!PyArg_ParseTuple(arguments, "O!O", &PyList_Type, &numbers, &make_attempt))
        return NULL;
    size_t count = MIN((size_t)PyList_Size(numbers), COUNT_OF(fds));
    for (size_t i = 0; i < count; i++) {
        fds[i] = (int)PyLong_AsLong(PyList_GetItem(numbers, (Py_ssize_t)i));
        if (i != EXECUTOR_PRINTED)
            fcntl(fds[i], F_SETFD, FD_CLOEXEC);
    }
    prctl(PR_SET_NAME, "faro-executor");
    python_use_interpreter(&interpreter);
    return PyLong_FromLong(executor_main(fds, count));
}

static PyObject *fail(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *cause;
    int is_permanent;
    if (!PyArg_ParseTuple(arguments, "yp", &cause, &is_permanent))
        return NULL;
    if (running.task)
        (is_permanent ? faro_reject : faro_fail)(running.task, "%s", cause);
    return new_reference(Py_None);
}

static PyObject *count(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *group, *name;
    long long amount;
    if (!PyArg_ParseTuple(arguments, "ssL", &group, &name, &amount) || check_attempt())
        return NULL;
    faro_count(running.task, group, name, amount);
    return none_unless_failed();
}

static PyObject *note_progress(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    if (running.task)
        faro_progress(running.task);
    return new_reference(Py_None);
}

static PyObject *is_in_task(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    return PyBool_FromLong(running.task != NULL);
}

static PyObject *scratch(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    return check_attempt() ? NULL : PyUnicode_DecodeFSDefault(task_scratch(running.task));
}

static PyObject *output(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    return check_attempt() ? NULL : PyUnicode_DecodeFSDefault(task_job_spec(running.task)->output);
}

static PyObject *param(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *name;
    if (!PyArg_ParseTuple(arguments, "s", &name) || check_attempt())
        return NULL;
    const char *value = params_get(&task_job_spec(running.task)->params, name);
    return PyUnicode_DecodeFSDefault(value ? value : "");
}

static PyObject *largest_record(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    return check_attempt() ? NULL : PyLong_FromUnsignedLongLong(task_record_limit(running.task));
}

PyMethodDef task_functions[] = {
    {"serve", serve, METH_VARARGS, NULL},
    {"fail", fail, METH_VARARGS, NULL},
    {"count", count, METH_VARARGS, NULL},
    {"note_progress", note_progress, METH_NOARGS, NULL},
    {"is_in_task", is_in_task, METH_NOARGS, NULL},
    {"scratch", scratch, METH_NOARGS, NULL},
    {"output", output, METH_NOARGS, NULL},
    {"param", param, METH_VARARGS, NULL},
    {"largest_record", largest_record, METH_NOARGS, NULL},
    {0},
};
