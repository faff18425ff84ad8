# Finds Boost's headers, for Millrace's own build and for its package file. CMake's FindBoost would not do: from
# 3.30 it is gone, and without it the variables that name bare headers are ignored. All of this is in functions,
# which leave a consumer's Boost_* variables alone.

# Sets `result` to the plain include directories of `target`, or to nothing if they are known only at build time.
function(_millrace_include_dirs result target)
  get_property(directories TARGET ${target} PROPERTY INTERFACE_INCLUDE_DIRECTORIES)
  string(REGEX REPLACE "\\$<BUILD_INTERFACE:([^<>]*)>" "\\1" directories "${directories}")
  string(REGEX REPLACE "\\$<INSTALL_INTERFACE:[^<>]*>" "" directories "${directories}")
  if(directories MATCHES "\\$<")
    set(directories "")
  endif()
  list(REMOVE_ITEM directories "")
  set(${result} "${directories}" PARENT_SCOPE)
endfunction()

# Sets `result` to the version of the Boost in one of `directories`, such as 1.81.0, or to nothing.
function(_millrace_boost_version result directories)
  set(${result} "" PARENT_SCOPE)
  foreach(directory IN LISTS directories)
    if(EXISTS ${directory}/boost/version.hpp)
      file(STRINGS ${directory}/boost/version.hpp line REGEX "^#define BOOST_VERSION [0-9]+")
      string(REGEX MATCH "[0-9]+" number "${line}")
      math(EXPR major "${number} / 100000")
      math(EXPR minor "${number} / 100 % 1000")
      math(EXPR patch "${number} % 100")
      set(${result} ${major}.${minor}.${patch} PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

# Defines Boost::headers from what the user has named or, failing that, from what the system has.
function(_millrace_import_boost)
  set(headers "${Boost_INCLUDE_DIR}")
  if(NOT headers)
    set(roots ${Boost_ROOT} ${BOOST_ROOT} $ENV{Boost_ROOT} $ENV{BOOST_ROOT})
    find_path(_millrace_named boost/version.hpp PATHS ${roots} PATH_SUFFIXES include
              NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE)
    if(Boost_NO_BOOST_CMAKE)
      # No package file is wanted.
    elseif(_millrace_named)
      find_package(Boost 1.81 CONFIG QUIET PATHS ${roots} NO_DEFAULT_PATH)
    else()
      find_package(Boost 1.81 CONFIG QUIET)
    endif()
    if(TARGET Boost::headers)
      return()
    endif()
    find_path(_millrace_named boost/version.hpp HINTS ${BOOST_INCLUDEDIR} NO_CACHE) # Unless it is set already.
    set(headers "${_millrace_named}")
  endif()
  if(EXISTS "${headers}/boost/version.hpp")
    add_library(Boost::headers INTERFACE IMPORTED)
    set_property(TARGET Boost::headers PROPERTY INTERFACE_INCLUDE_DIRECTORIES "${headers}")
  endif()
endfunction()

# millrace_find_boost(LIBRARY...): for those header-only libraries, such as asio, sets
#   millrace_boost_targets       what to link
#   millrace_boost_error         why they cannot be had, or nothing
#   millrace_boost_version       nothing if it cannot be told
#   millrace_boost_include_dirs  likewise
function(millrace_find_boost)
  if(NOT TARGET Boost::headers AND NOT TARGET Boost::boost AND NOT TARGET Boost::config)
    _millrace_import_boost()
  endif()

  set(targets "")
  set(directories "")
  set(error "")
  if(TARGET Boost::config)
    # Boost's own CMake build has a target for each library, and a Boost::headers that holds none of them.
    _millrace_include_dirs(directories Boost::config)
    list(TRANSFORM ARGN PREPEND Boost:: OUTPUT_VARIABLE targets)
  endif()
  foreach(whole Boost::headers Boost::boost)
    if(TARGET ${whole})
      _millrace_include_dirs(found ${whole})
      _millrace_boost_version(holds_boost "${found}")
      if(holds_boost OR NOT TARGET Boost::config)
        set(targets ${whole})
        set(directories "${found}")
      endif()
      break()
    endif()
  endforeach()

  _millrace_boost_version(version "${directories}")
  if(NOT targets AND Boost_INCLUDE_DIR)
    set(error "Boost_INCLUDE_DIR is ${Boost_INCLUDE_DIR}, which has no boost/version.hpp.")
  elseif(NOT targets)
    set(error "Boost 1.81 or later was not found. Name it with Boost_ROOT or Boost_INCLUDE_DIR.")
  elseif(version AND version VERSION_LESS 1.81)
    set(error "Boost 1.81 or later is needed, but ${directories} has ${version}.")
  endif()
  foreach(target IN LISTS targets)
    if(NOT TARGET ${target})
      list(JOIN ARGN ", " names)
      set(error "Your project builds Boost without ${target}. Add ${names} to BOOST_INCLUDE_LIBRARIES.")
    endif()
  endforeach()
  if(NOT version)
    set(version "${Boost_VERSION}")
  endif()

  set(millrace_boost_targets "${targets}" PARENT_SCOPE)
  set(millrace_boost_error "${error}" PARENT_SCOPE)
  set(millrace_boost_version "${version}" PARENT_SCOPE)
  set(millrace_boost_include_dirs "${directories}" PARENT_SCOPE)
endfunction()
