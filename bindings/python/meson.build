# The module uses Python's limited API, so that one wheel serves every later Python.
python = import('python').find_installation()
site_packages = python.get_install_dir(pure: false)

# It holds the whole library, and exports only its entry point.
shared_module('_native',
  files('native/call.c', 'native/checks.c', 'native/contexts.c', 'native/gradients.c',
    'native/grouped.c', 'native/module.c', 'native/moe.c', 'native/operators.c', 'native/packed.c',
    'native/product.c', 'native/torch_abi.c', 'native/view.c'),
  name_prefix: '', name_suffix: 'abi3.so',
  c_args: strict + ['-DPy_LIMITED_API=0x030A0000', '-funwind-tables'], # PyTorch throws through it
  include_directories: includes, gnu_symbol_visibility: 'hidden',
  link_with: static, link_args: ['-Wl,--exclude-libs,ALL', '-Wl,--gc-sections'],
  dependencies: python.dependency().partial_dependency(compile_args: true, includes: true),
  install: true, install_dir: site_packages / 'heddle', install_tag: 'python-runtime')

install_subdir('heddle', install_dir: site_packages, install_tag: 'python-runtime',
  exclude_directories: '__pycache__')

# In the package, the command finds a wheel's libraries wherever pip puts the scripts.
custom_target('python-command', input: heddle_cli, output: 'heddle', command: ['cp', '@INPUT@', '@OUTPUT@'],
  install: true, install_dir: site_packages / 'heddle', install_tag: 'python-runtime')
install_data('_heddle_command.py', install_dir: site_packages, install_tag: 'python-runtime')
