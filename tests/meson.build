criterion = dependency('criterion')

# Each folder adds `name: files` here and gets one criterion executable.
suites = {}

foreach name, files : suites
  test(name, executable('test-' + name, files, dependencies: [core_dep, criterion]),
    workdir: meson.project_source_root(), timeout: 300)
endforeach
