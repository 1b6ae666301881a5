project('heddle', 'c', version: '0.1.0', license: 'MIT', meson_version: '>=0.61',
  default_options: ['c_std=gnu17', 'buildtype=release', 'warning_level=2', 'b_ndebug=if-release'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', language: 'c')
strict = ['-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wformat=2', '-Wundef',
  '-Wvla', '-Wwrite-strings', '-Wpointer-arith']
includes = include_directories('.', 'include')

# Each folder adds its files and the libraries they need.
sources = []
libraries = [cc.find_library('m'), dependency('threads')]
subdir('support')
subdir('graph')
subdir('transforms')
subdir('codegen')
subdir('runtime')

core = static_library('heddle-core', sources, c_args: strict, include_directories: includes,
  dependencies: libraries, gnu_symbol_visibility: 'hidden', pic: true)
core_dep = declare_dependency(link_with: core, include_directories: includes,
  dependencies: libraries)

subdir('cli')
subdir('tests')
