# Compiles a kernel with a custom command that shows nothing but `cmake -P`.
set(KERNEL_COMPILER "${CMAKE_CXX_COMPILER}" CACHE STRING "The compiler for kernels")
set(KERNEL_FLAGS "" CACHE STRING "Its flags; -fsycl also adds a device link")

function(kernels_add_library target source)
  set(directory "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir")
  set(object "${directory}/kernel${CMAKE_CXX_OUTPUT_EXTENSION}")
  configure_file(cmake/compile.cmake.in "${object}.template" @ONLY)
  file(GENERATE OUTPUT "${object}.cmake" INPUT "${object}.template")
  add_custom_command(
    OUTPUT "${object}"
    DEPENDS "${source}" "${object}.cmake"
    COMMAND "${CMAKE_COMMAND}" -D "output:STRING=${object}" -P "${object}.cmake"
    WORKING_DIRECTORY "${directory}"
    VERBATIM)
  add_library(${target} SHARED "${object}")
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  if("-fsycl" IN_LIST KERNEL_FLAGS)
    add_custom_command(
      OUTPUT "${directory}/device.o"
      DEPENDS "${object}"
      COMMAND "${KERNEL_COMPILER}" -fsycl -fPIC -fsycl-link "${object}" -o "${directory}/device.o"
      VERBATIM)
    target_sources(${target} PRIVATE "${directory}/device.o")
  endif()
endfunction()
