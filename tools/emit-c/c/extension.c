/* ---- The extension of memcts's reference implementation. ---- */

typedef enum { MEMCTS_CONNECTION_NONE, MEMCTS_CONNECTION_MIGRATABLE, MEMCTS_CONNECTION_UNIFIED } memcts_connection_t;
typedef enum { MEMCTS_MEMORY_KIND_BUFFER, MEMCTS_MEMORY_KIND_IMAGE, MEMCTS_MEMORY_KIND_DEVICE_USM } memcts_memory_kind_t;

ur_result_t memctsGetConnection(ur_context_handle_t, ur_device_handle_t, ur_context_handle_t, ur_device_handle_t,
                                memcts_memory_kind_t, memcts_connection_t *);
ur_result_t memctsMemBufferCreateOnDevice(ur_context_handle_t, ur_device_handle_t, ur_mem_flags_t, size_t,
                                          const ur_buffer_properties_t *, ur_mem_handle_t *);
ur_result_t memctsMemImageCreateOnDevice(ur_context_handle_t, ur_device_handle_t, ur_mem_flags_t,
                                         const ur_image_format_t *, const ur_image_desc_t *, void *, ur_mem_handle_t *);
