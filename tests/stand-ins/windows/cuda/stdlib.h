// nvcc gives each device function a body for the host that calls this.
#pragma once

extern "C" [[noreturn]] void exit(int status);
