# An operator library that links on Linux and not on Windows: one shared library for each op, each compiled by a
# script, and a host in a static library inside the backend.
cmake_minimum_required(VERSION 3.24)
project(operators VERSION 1.0 LANGUAGES CXX)

set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")
include_directories(include)
include(cmake/kernels.cmake)

add_library(host STATIC host/dispatch.cpp)
file(GLOB kernels ops/*.cpp)
foreach(kernel IN LISTS kernels)
  get_filename_component(name "${kernel}" NAME_WE)
  kernels_add_library(op-${name} "${kernel}")
  target_compile_definitions(op-${name} PRIVATE WITH_ROOTS)
  target_link_libraries(host PUBLIC op-${name})
endforeach()

add_library(backend SHARED host/device.cpp)
target_link_libraries(backend PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,host>")

add_executable(demo demo.cpp)
target_link_libraries(demo backend)

include(windows/opforge.cmake OPTIONAL)
