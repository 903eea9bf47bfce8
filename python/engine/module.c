#include "cursor.h"

PyMODINIT_FUNC PyInit__engine(void);

__attribute__((visibility("default"))) PyObject *PyInit__engine(void)
{
    static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "faro._engine",
                                            .m_size = -1};
    PyMethodDef *const parts[] = {
        cursor_functions,        file_functions,          group_functions,   key_functions,
        keyed_reading_functions, keyed_writing_functions, parquet_functions, record_functions,
        shuffle_functions,       slab_functions,          table_functions,   task_functions,
        value_functions};
    PyObject *module = PyModule_Create(&definition);
    attempt_failed = PyErr_NewException("faro._engine.AttemptFailed", PyExc_BaseException, NULL);
    bool failed = !module || !attempt_failed || cursor_type_make() ||
                  PyObject_SetAttrString(module, "AttemptFailed", attempt_failed);
    for (size_t i = 0; !failed && i < COUNT_OF(parts); i++)
        failed = PyModule_AddFunctions(module, parts[i]);
    if (failed)
        Py_CLEAR(module);
    return module;
}
