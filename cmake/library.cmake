# What the core and the adapters have in common. `headers` is the directory of the public ones.
function(millrace_library target headers)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${headers}>)
  # So that a static one links into a shared object.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "SHARED_LIBRARY")
    # The templates in the headers call much of the library, so it exports everything, whatever visibility the
    # enclosing project has chosen. A static one keeps that choice, and stays private to the object that links it.
    set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET default)
  endif()
  millrace_own_target(${target})
endfunction()

# millrace_link_boost(TARGET SCOPE LIBRARY...): for header-only libraries. The installed targets do not name
# Boost's, since a consumer's Boost may have others; the package file adds those.
function(millrace_link_boost target scope)
  millrace_find_boost(${ARGN})
  if(millrace_boost_error)
    message(FATAL_ERROR "${millrace_boost_error}")
  endif()
  foreach(library IN LISTS millrace_boost_targets)
    target_link_libraries(${target} ${scope} $<BUILD_INTERFACE:${library}>)
  endforeach()
endfunction()
