extern "C" __global__ void store(int* where) { *where = 1; }
