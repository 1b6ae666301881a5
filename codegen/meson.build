subdir('amdgpu')
subdir('schedule')
