subdir('amdgpu')
subdir('ptx')
