# ream_export_header(TARGET HEADER SOURCE [FLAG...]) lets TARGET include HEADER, which the program in SOURCE prints.
# It is made again when SOURCE changes; and with Ninja, or from CMake 3.21, when anything that SOURCE includes does.
function(ream_export_header target header source)
  get_property(exporter GLOBAL PROPERTY REAM_EXPORTER)
  get_filename_component(source "${source}" ABSOLUTE)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}-exported")
  set(compiler "")
  set(depfile "")
  if(NOT CMAKE_CROSSCOMPILING)
    set(compiler "CXX_FOR_BUILD=${CMAKE_CXX_COMPILER}")
  endif()
  if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.21 OR CMAKE_GENERATOR MATCHES Ninja)
    set(depfile DEPFILE "${folder}/${header}.d")
  endif()
  add_custom_command(
    OUTPUT "${folder}/${header}"
    COMMAND "${CMAKE_COMMAND}" -E env ${compiler} "${exporter}" "${source}" "${folder}/${header}" ${ARGN}
    DEPENDS "${source}"
    ${depfile}
    VERBATIM)
  target_sources(${target} PRIVATE "${folder}/${header}")
  target_include_directories(${target} PRIVATE "${folder}")
endfunction()
