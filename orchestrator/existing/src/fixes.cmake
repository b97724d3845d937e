# Include this file at the end of the top CMakeLists.txt.
cmake_policy(VERSION 3.20)

set(opforge_exports "${CMAKE_CURRENT_LIST_DIR}")
set(opforge_files "${CMAKE_BINARY_DIR}/@PRIVATE_FOLDER@")

# USER links each of the others.
function(opforge_link user)
  foreach(provider IN LISTS ARGN)
    if(TARGET ${user} AND TARGET ${provider})
      # target_link_libraries would have to agree with the project on whether to use keywords.
      set_property(TARGET ${user} APPEND PROPERTY LINK_LIBRARIES ${provider})
    elseif(TARGET ${user})
      message(WARNING "${user} uses ${provider}, which is not a target: link it by hand")
    endif()
  endforeach()
endfunction()

# Copies LIBRARY.def without the DLL's name, which may differ by configuration.
function(opforge_copy_exports library)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${opforge_exports}/${library}.def")
  file(READ "${opforge_exports}/${library}.def" text)
  string(REGEX REPLACE "\nLIBRARY [^\n]*" "" text "${text}")
  file(CONFIGURE OUTPUT "${opforge_files}/${library}.def" CONTENT "\${text}")
endfunction()

# LIBRARY exports what LIBRARY.def lists. With ALL, some names were not known, and it exports everything.
function(opforge_export library)
  if(NOT (@PLATFORM@) OR NOT TARGET ${library})
    return()
  endif()
  opforge_copy_exports(${library})
  target_sources(${library} PRIVATE "${opforge_files}/${library}.def")
  if(ARGN AND MINGW)
    target_link_options(${library} PRIVATE "LINKER:--export-all-symbols")
  elseif(ARGN)
    set_property(TARGET ${library} PROPERTY WINDOWS_EXPORT_ALL_SYMBOLS ON)
  endif()
endfunction()

# USER links an import library that is made without waiting for PROVIDER, which links USER in turn.
# It is made from PROVIDER.def or, with ALL, from the objects of PROVIDER.
function(opforge_import user provider)
  if(NOT (@PLATFORM@) OR NOT TARGET ${user} OR NOT TARGET ${provider})
    return()
  endif()
  set(stem "${opforge_files}/$<CONFIG>/${provider}")
  if(NOT TARGET opforge-import-${provider})
    file(GENERATE OUTPUT "${stem}.name" CONTENT "LIBRARY \"$<TARGET_FILE_NAME:${provider}>\"\n")
    if(NOT ARGN)
      opforge_copy_exports(${provider})
      set(inputs "${opforge_files}/${provider}.def")
      set(collect "${CMAKE_COMMAND}" -E copy "${inputs}" "${stem}.list")
    elseif(NOT CMAKE_GENERATOR MATCHES "Ninja")
      message(FATAL_ERROR "${provider}.def lacks names: use Ninja, or write it again from a build for Windows")
    else()
      set(inputs "$<TARGET_OBJECTS:${provider}>")
      file(GENERATE OUTPUT "${stem}.objects" CONTENT "$<JOIN:${inputs},\n>\n")
      set(collect "${CMAKE_COMMAND}" -E __create_def "${stem}.list" "${stem}.objects")
    endif()
    if(MINGW)
      set(archive "${CMAKE_DLLTOOL}" -d "${stem}.def" -l "${stem}.lib")
    else()
      set(archive "${CMAKE_AR}" /nologo /machine:@MACHINE@ "/def:${stem}.def" "/out:${stem}.lib")
    endif()
    add_custom_command(
      OUTPUT "${stem}.lib"
      DEPENDS "${inputs}" "${stem}.name"
      COMMAND ${collect}
      COMMAND "${CMAKE_COMMAND}" -E cat "${stem}.name" "${stem}.list" > "${stem}.def"
      COMMAND ${archive}
      VERBATIM)
    add_custom_target(opforge-import-${provider} DEPENDS "${stem}.lib")
  endif()
  set_property(TARGET ${user} APPEND PROPERTY LINK_LIBRARIES "${stem}.lib")
  # Ninja needs no order between targets, and one would make the provider's objects wait for themselves.
  if(NOT ARGN)
    add_dependencies(${user} opforge-import-${provider})
  endif()
endfunction()
