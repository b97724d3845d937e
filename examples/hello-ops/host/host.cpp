#include <stdio.h>

#include "hello.h"

extern "C" [[noreturn]] void exit(int status);

namespace hello {

static int op_count = 0;

void register_op(const char*) { ++op_count; }

void fail(const char* reason) {
  printf("the kernel could not run: %s\n", reason);
  exit(1);
}

}  // namespace hello

void hello_report() {
  printf("%d ops registered\n", hello::op_count);
  float values[] = {1, 2, 3, 4};
  hello::scale(values, 4, 2);
  printf("scaled: %g %g %g %g\n", values[0], values[1], values[2], values[3]);
  printf("mean square: %g\n", hello::mean_square(values, 4));
}
