project('heddle', 'c', version: '0.1.0', license: 'MIT', meson_version: '>=0.61',
  default_options: ['c_std=gnu17', 'buildtype=release', 'warning_level=2', 'b_ndebug=if-release'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', language: 'c')
# Members that an initialiser leaves out are zero, which is the default throughout.
add_project_arguments('-Wno-missing-field-initializers', language: 'c')
strict = ['-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wformat=2', '-Wundef',
  '-Wvla', '-Wwrite-strings', '-Wpointer-arith']
includes = include_directories('.', 'include')

llvm = []
llvm_archives = []
binary_tools = ['nm', 'ld', 'objcopy']
add_project_link_arguments('-Wl,--build-id', language: 'c')
if get_option('llvm')
  # LLVM is linked statically: its shared library takes 30 ms to load, and would clash with another
  # LLVM in the process. Meson's own lookup knows only the versions that were out before it.
  llvm_config = find_program('llvm-config-22', 'llvm-config-21', 'llvm-config-20', 'llvm-config',
    version: '>=20')
  llvm_bin = run_command(llvm_config, '--bindir', check: true).stdout().strip()
  llvm_include = run_command(llvm_config, '--includedir', check: true).stdout().strip()
  llvm_archives = run_command(llvm_config, '--link-static', '--libfiles', 'amdgpucodegen',
    'amdgpuasmparser', 'amdgpudisassembler', check: true).stdout().split()
  # Likewise the C++ library that it needs, of which a host program may want a newer one.
  llvm_archives += run_command(cc.cmd_array(), '-print-file-name=libstdc++.a',
    check: true).stdout().strip()
  llvm = declare_dependency(compile_args: '-isystem' + llvm_include, link_args: llvm_archives)
  add_project_link_arguments('-B' + llvm_bin, '-fuse-ld=lld', language: 'c')
  add_project_link_arguments('-Wl,-T,' + meson.current_source_dir() / 'packaging/startup.ld',
    language: 'c')
  binary_tools = [llvm_bin / 'llvm-nm', llvm_bin / 'ld.lld', llvm_bin / 'llvm-objcopy']
endif

yaml = dependency('yaml-0.1')
system_libraries = [
  cc.find_library('csv', has_headers: 'csv.h'),
  cc.find_library('dl'),
  cc.find_library('m'),
  dependency('jansson'),
  dependency('libelf'),
  dependency('libxxhash'),
  dependency('libzstd'),
  dependency('msgpack-c', 'msgpack'),
  dependency('threads'),
  dependency('zlib'),
]
libraries = [llvm, yaml] + system_libraries

# Each folder adds its files.
sources = []
subdir('support')
subdir('graph')
subdir('transforms')
subdir('codegen')
subdir('gemm')
subdir('schedules')
subdir('selection')
subdir('emulator')
subdir('runtime')

# The command and the tests link this, and see the internal names; users get what packaging/ makes.
core = static_library('heddle-core', sources, c_args: strict, include_directories: includes,
  dependencies: libraries, gnu_symbol_visibility: 'hidden', pic: true,
  override_options: ['c_std=gnu17']) # whatever a parent project's is
core_dep = declare_dependency(link_with: core, include_directories: includes,
  dependencies: libraries)

subdir('bindings/preload')
subdir('packaging')
if not meson.is_subproject()
  subdir('cli')
  manual = custom_target('manual', input: heddle_cli, output: 'heddle.1', capture: true,
    command: [find_program('packaging/manual.sh'), '@INPUT@'], install: true,
    install_dir: get_option('mandir') / 'man1')
  alias_target('products', shared, static, preload, heddle_cli, manual)
  subdir('examples')
  if get_option('python')
    subdir('bindings/python')
    # `heddle exec` looks beside itself for the first, and that beside itself for the second.
    foreach name, target : {'libheddle-preload.so': preload, soname: shared}
      custom_target('python-' + name, input: target, output: name,
        command: ['cp', '@INPUT@', '@OUTPUT@'], install: true,
        install_dir: site_packages / 'heddle', install_tag: 'python-runtime')
    endforeach
  endif
  if get_option('tests')
    subdir('tests')
  endif
endif
