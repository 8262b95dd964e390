//! Reads and patches AMDGPU code objects.
