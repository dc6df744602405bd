// Copies `count` groups of four floats to pinned host memory, whose address comes in two halves.
KERNEL send(const float4* values, int* done, int low, int high, int count) {
  long long at = thread_index();
  float4* host = (float4*)((unsigned long long)unsigned(high) << 32 | unsigned(low));
  if (at < count) host[at] = values[at];
  if (at == 0) done[0] = 1;
}
