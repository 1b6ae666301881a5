project('libyaml', 'c', version: '0.2.5', license: 'MIT',
  default_options: ['warning_level=0', 'werror=false'])

yaml = static_library('yaml',
  files('src/api.c', 'src/dumper.c', 'src/emitter.c', 'src/loader.c', 'src/parser.c',
    'src/reader.c', 'src/scanner.c', 'src/writer.c'),
  c_args: ['-D_DEFAULT_SOURCE', '-DYAML_VERSION_MAJOR=0', '-DYAML_VERSION_MINOR=2',
    '-DYAML_VERSION_PATCH=5', '-DYAML_VERSION_STRING="0.2.5"'],
  include_directories: 'include', pic: true)

# Whole, so that it becomes part of Heddle's own archive and need not be installed.
yaml_dep = declare_dependency(link_whole: yaml, include_directories: 'include')
