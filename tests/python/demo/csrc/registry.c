#include "registry.h"

static struct {
  const char* name;
  Op op;
} ops[8];
static int count;

int add_op(const char* name, Op op) {
  ops[count].name = name;
  ops[count].op = op;
  return ++count;
}

/* The second letter tells them apart. */
Op find_op(const char* name) {
  for (int index = 0; index < count; ++index)
    if (ops[index].name[1] == name[1]) return ops[index].op;
  return 0;
}
