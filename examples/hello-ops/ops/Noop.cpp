#include "hello.h"

// Nothing calls this op, so a linker would drop its library unless told to keep it.
static hello::Registrar registrar("noop");
