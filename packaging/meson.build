# One object that holds Heddle and its part of LLVM, with every name but heddle_* made local. Both
# libraries are that object, so neither can clash with a program's own names or its own LLVM.
merged = custom_target('merged', input: core, output: 'heddle.o',
  command: [find_program('merge.sh'), binary_tools, '@OUTPUT@', '@INPUT@', llvm_archives])
needs = system_libraries + (yaml.type_name() == 'internal' ? [] : [yaml])

# LLVM cannot be unloaded safely.
shared = shared_library('heddle', merged, dependencies: needs, link_language: 'c',
  link_args: ['-Wl,--gc-sections', '-Wl,-z,nodelete'], version: meson.project_version(),
  install: true)
static = static_library('heddle', merged, dependencies: needs, link_language: 'c', install: true)

# It is loaded into every process of a program, so it links only the C library.
soname = 'libheddle.so.' + meson.project_version().split('.')[0]
if not meson.is_subproject()
  preload = shared_library('heddle-preload', preload_sources, include_directories: '../include',
    c_args: strict + ['-DHEDDLE_SONAME="@0@"'.format(soname)] +
      cc.get_supported_arguments('-fno-sanitize=function'), # it calls vendors' handles `void *`
    gnu_symbol_visibility: 'hidden',
    dependencies: [cc.find_library('dl'), cc.find_library('m'), dependency('threads'),
      dependency('libxxhash').partial_dependency(compile_args: true, includes: true)],
    install: true)
endif

install_subdir('../include/heddle', install_dir: get_option('includedir'))
import('pkgconfig').generate(shared, libraries_private: needs,
  description: 'GEMM kernels for AMD and NVIDIA GPUs, compiled while the program runs')

heddle_dep = declare_dependency(include_directories: include_directories('../include'),
  link_with: get_option('default_library') == 'static' ? static : shared)
meson.override_dependency('heddle', heddle_dep)
