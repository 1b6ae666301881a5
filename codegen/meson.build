subdir('amdgpu/object')
subdir('schedule')
