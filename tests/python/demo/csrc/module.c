#include <Python.h>

#include "registry.h"

PyObject* apply(PyObject* module, PyObject* arguments) {
  const char* name;
  long value;
  if (!PyArg_ParseTuple(arguments, "sl", &name, &value)) return NULL;
  Op op = find_op(name);
  return op ? PyLong_FromLong(op(value)) : PyErr_Format(PyExc_KeyError, "%s", name);
}

static PyMethodDef methods[] = {{"apply", apply, METH_VARARGS}, {NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_C", NULL, 0, methods};

PyMODINIT_FUNC PyInit__C(void) { return PyModuleDef_Init(&definition); }
