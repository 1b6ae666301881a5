project('heddle', 'c', version: '0.1.0', license: 'MIT', meson_version: '>=0.62',
  default_options: ['c_std=gnu17', 'buildtype=release', 'warning_level=2', 'b_ndebug=if-release'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', language: 'c')
strict = ['-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wformat=2', '-Wundef',
  '-Wvla', '-Wwrite-strings', '-Wpointer-arith']
includes = include_directories('.', 'include')

# LLVM is linked statically: its shared library takes 30 ms to load, and would clash with another
# LLVM in the process. Meson's own lookup knows only the versions that were out before it.
llvm_config = find_program('llvm-config-22', 'llvm-config-21', 'llvm-config-20', 'llvm-config',
  version: '>=20')
llvm_bin = run_command(llvm_config, '--bindir', check: true).stdout().strip()
llvm = declare_dependency(
  compile_args: '-isystem' + run_command(llvm_config, '--includedir', check: true).stdout().strip(),
  link_args: run_command(llvm_config, '--link-static', '--ldflags', '--libs', 'amdgpucodegen',
    'amdgpuasmparser', 'amdgpudisassembler', check: true).stdout().split()
    + ['-lstdc++', '-lz', '-lzstd'])
add_project_link_arguments('-B' + llvm_bin, '-fuse-ld=lld',
  '-Wl,--exclude-libs,ALL', language: 'c')

libraries = [
  llvm,
  cc.find_library('m'),
  cc.find_library('csv', has_headers: 'csv.h'),
  dependency('dl'),
  dependency('jansson'),
  dependency('libelf'),
  dependency('libxxhash'),
  dependency('msgpack-c', 'msgpack'),
  dependency('threads'),
  dependency('yaml-0.1'),
]

# Each folder adds its files.
sources = []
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
subdir('examples')
subdir('tests')
