subdir('amdgpu/object')
