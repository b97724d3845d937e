#include "hello.h"

int main() { hello_report(); }
