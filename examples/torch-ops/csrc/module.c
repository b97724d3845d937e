// The module is empty. Importing it loads the libraries of the ops.
#include <Python.h>

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_C"};

PyMODINIT_FUNC PyInit__C(void) { return PyModuleDef_Init(&definition); }
