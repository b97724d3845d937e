# Finds one package, so that CMake's file API shows what a program that uses it is built with.
# `without` shows what CMake adds to any program.
cmake_minimum_required(VERSION 3.20...4.0)
project(question LANGUAGES C CXX)

if(OPFORGE_COMPONENTS)
  list(PREPEND OPFORGE_COMPONENTS COMPONENTS)
endif()
find_package(${OPFORGE_PACKAGE} REQUIRED ${OPFORGE_COMPONENTS})

string(TOUPPER ${OPFORGE_PACKAGE} upper)
set(version "${${OPFORGE_PACKAGE}_VERSION}")
foreach(variable ${upper}_VERSION ${upper}_VERSION_STRING)
  if(NOT version)
    set(version "${${variable}}")
  endif()
endforeach()
get_directory_property(offered IMPORTED_TARGETS)
list(JOIN offered ", " offered)
get_property(packages GLOBAL PROPERTY PACKAGES_FOUND)
file(WRITE ${CMAKE_BINARY_DIR}/found.txt "${version}\n${${OPFORGE_PACKAGE}_DIR}\n${packages}\n")

if(NOT OPFORGE_TARGETS)
  set(OPFORGE_TARGETS ${OPFORGE_PACKAGE}::${OPFORGE_PACKAGE})
endif()
foreach(name IN LISTS OPFORGE_TARGETS)
  if(NOT TARGET ${name})
    file(WRITE ${CMAKE_BINARY_DIR}/no-target.txt "${name}\n${offered}\n")
    return()
  endif()
endforeach()

file(TOUCH ${CMAKE_BINARY_DIR}/source.c ${CMAKE_BINARY_DIR}/source.cpp)
foreach(program with without)
  add_executable(opforge-${program} ${CMAKE_BINARY_DIR}/source.c ${CMAKE_BINARY_DIR}/source.cpp)
  # The oldest, so that any standard which the package needs shows.
  set_target_properties(opforge-${program} PROPERTIES C_STANDARD 90 CXX_STANDARD 98 SKIP_BUILD_RPATH ON)
endforeach()
target_link_libraries(opforge-with PRIVATE ${OPFORGE_TARGETS})
