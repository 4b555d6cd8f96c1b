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
set(EXT "${PROJECT_SOURCE_DIR}/ext")

# Cython's memoryview code is most of a small kernel, so all kernels share one copy.
add_custom_command(OUTPUT _cython.c COMMAND ${CYTHON} --generate-shared _cython.c VERBATIM)
python_add_library(_cython MODULE WITH_SOABI _cython.c)
install(TARGETS _cython DESTINATION _daskdedup)

# The inner loops for each instruction set. Each file is empty on the other architectures.
# The library is static, so only the kernels that call it get a copy.
file(GLOB CPU_PATHS CONFIGURE_DEPENDS ext/_daskdedup/cpu/*.c)
add_library(cpu_paths STATIC ${CPU_PATHS})
set_target_properties(cpu_paths PROPERTIES POSITION_INDEPENDENT_CODE ON)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64" AND NOT APPLE)
  set_source_files_properties(
    ext/_daskdedup/cpu/arm_sha1.c PROPERTIES COMPILE_OPTIONS -march=armv8-a+crypto)
endif()

# Each ext/_daskdedup/FOLDER/NAME.pyx becomes the module _daskdedup.FOLDER.NAME.
file(GLOB_RECURSE KERNELS CONFIGURE_DEPENDS RELATIVE "${EXT}" ext/*.pyx)
foreach(source IN LISTS KERNELS)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET source STEM name)
  string(REPLACE / . module ${folder}/${name})
  add_custom_command(
    OUTPUT ${module}.c
    COMMAND ${CYTHON} --depfile -X ${DIRECTIVES} -I "${EXT}" --shared _daskdedup._cython
            "${EXT}/${source}" -o "${PROJECT_BINARY_DIR}/${module}.c"
    DEPENDS "${EXT}/${source}"
    DEPFILE ${module}.c.dep
    VERBATIM)
  python_add_library(${module} MODULE WITH_SOABI ${module}.c)
  set_target_properties(
    ${module} PROPERTIES OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY modules/${folder})
  target_include_directories(${module} PRIVATE ext "${ARROW_INCLUDE}/arrow/vendored/xxhash")
  target_compile_definitions(${module} PRIVATE XXH_INLINE_ALL)
  target_link_libraries(${module} PRIVATE cpu_paths)
  install(TARGETS ${module} DESTINATION ${folder})
endforeach()
