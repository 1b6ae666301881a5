subdir('amdgpu')
subdir('ptx')
subdir('schedule')
