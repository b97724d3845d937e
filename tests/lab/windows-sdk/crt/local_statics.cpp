// Thread-safe initialisation of function-local statics.
//
// Generated code calls the header when a static's guard exceeds the thread's epoch, and runs the
// constructor if the guard then reads `in_progress`. Epochs count up from the lowest int, so the
// guard of a finished static is below both special values.

#include "crt.h"

constexpr int not_started = 0;
constexpr int in_progress = -1;
constexpr int first_epoch = -2147483647 - 1;

static void *lock;
static int epoch = first_epoch;

extern "C" {

__declspec(thread) int _Init_thread_epoch = first_epoch;

void _Init_thread_header(volatile int *guard) {
  AcquireSRWLockExclusive(&lock);
  while (*guard == in_progress) {
    ReleaseSRWLockExclusive(&lock);
    Sleep(1);
    AcquireSRWLockExclusive(&lock);
  }
  if (*guard == not_started)
    *guard = in_progress;
  else
    _Init_thread_epoch = epoch;
  ReleaseSRWLockExclusive(&lock);
}

void _Init_thread_footer(int *guard) {
  AcquireSRWLockExclusive(&lock);
  *guard = _Init_thread_epoch = ++epoch;
  ReleaseSRWLockExclusive(&lock);
}

void _Init_thread_abort(int *guard) {
  AcquireSRWLockExclusive(&lock);
  *guard = not_started;
  ReleaseSRWLockExclusive(&lock);
}
}
