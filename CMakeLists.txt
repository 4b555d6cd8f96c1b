cmake_minimum_required(VERSION 3.22)
project(daskdedup LANGUAGES C)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)

option(BOUNDSCHECK "Check every memoryview index in the kernels" OFF)
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)

execute_process(
  COMMAND "${Python_EXECUTABLE}" -c "import pyarrow; print(pyarrow.get_include(), end='')"
  OUTPUT_VARIABLE ARROW_INCLUDE
  COMMAND_ERROR_IS_FATAL ANY)

set(CHECKED False)
if(BOUNDSCHECK)
  set(CHECKED True)
endif()
set(DIRECTIVES
    "boundscheck=${CHECKED},initializedcheck=${CHECKED},wraparound=False,cdivision=True")

set(CYTHON Python::Interpreter -m cython -3)
# Cython runs in the build folder, where a built module such as json would shadow the standard one.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/modules")

# Cython's memoryview code is most of a small kernel, so all kernels share one copy.
add_custom_command(OUTPUT _cython.c COMMAND ${CYTHON} --generate-shared _cython.c VERBATIM)
python_add_library(_cython MODULE WITH_SOABI _cython.c)
install(TARGETS _cython DESTINATION _daskdedup)

# Each ext/NAME.pyx becomes the module _daskdedup.NAME.
file(GLOB KERNELS CONFIGURE_DEPENDS ext/*.pyx)
foreach(source IN LISTS KERNELS)
  cmake_path(GET source STEM name)
  add_custom_command(
    OUTPUT ${name}.c
    COMMAND ${CYTHON} --depfile -X ${DIRECTIVES} -I "${PROJECT_SOURCE_DIR}/ext" --shared _daskdedup._cython
            --module-name _daskdedup.${name} "${source}" -o "${PROJECT_BINARY_DIR}/${name}.c"
    DEPENDS "${source}"
    DEPFILE ${name}.c.dep
    VERBATIM)
  python_add_library(${name} MODULE WITH_SOABI ${name}.c)
  target_include_directories(${name} PRIVATE ext "${ARROW_INCLUDE}/arrow/vendored/xxhash")
  target_compile_definitions(${name} PRIVATE XXH_INLINE_ALL)
  install(TARGETS ${name} DESTINATION _daskdedup)
endforeach()

# The inner loops for each instruction set. Each file is empty on the other architectures.
file(GLOB CPU_PATHS CONFIGURE_DEPENDS ext/cpu/*.c)
add_library(cpu_paths STATIC ${CPU_PATHS})
set_target_properties(cpu_paths PROPERTIES POSITION_INDEPENDENT_CODE ON)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64" AND NOT APPLE)
  set_source_files_properties(ext/cpu/arm_sha1.c PROPERTIES COMPILE_OPTIONS -march=armv8-a+crypto)
endif()
foreach(name IN ITEMS cpu minima windows)
  target_link_libraries(${name} PRIVATE cpu_paths)
endforeach()
