// The kernel of sharing.cpp.
kernel void touch(global int *data) { data[get_global_id(0)] += 1; }
