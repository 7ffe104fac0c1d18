/* ---- Image kernels. A pixel is four words of the pattern, row after row. ---- */

static ur_kernel_handle_t fill_image_kernel, check_image_kernel;
static const void *image_module(size_t *size);

HELPER void build_image_kernels(void) {
  ur_program_handle_t program = build(image_module);
  OK(urKernelCreate(program, "memcts_fill_image", &fill_image_kernel));
  OK(urKernelCreate(program, "memcts_check_image", &check_image_kernel));
}

HELPER launch_t start_on_image(ur_kernel_handle_t kernel, ur_mem_handle_t image, uint32_t width,
                               uint32_t height, uint32_t seed) {
  argument_t leading[] = {BY_OBJECT(image), BY_VALUE(width), BY_VALUE(height)};
  return enqueue(queue, kernel, leading, 3, 4 * (uint64_t)width * height, seed, NULL);
}
