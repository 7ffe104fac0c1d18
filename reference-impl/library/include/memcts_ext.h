/* The three entry points that libmemcts_reference.so adds to Unified Runtime.
 *
 * An endpoint is a device in a context. A library that exports these symbols also makes the promises
 * of the memcts rules whose basis is `reference`.
 *
 * SPDX-License-Identifier: Apache-2.0
 */
#ifndef MEMCTS_EXT_H
#define MEMCTS_EXT_H

#include <stdbool.h> /* ur_api.h uses bool without including this. */

#include <ur_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* How memory that is placed on one endpoint reaches another. */
typedef enum memcts_connection_t {
  /* Only by a copy through the host. */
  MEMCTS_CONNECTION_NONE = 0,
  /* By a direct copy, enqueued on either endpoint. */
  MEMCTS_CONNECTION_MIGRATABLE = 1,
  /* As it is: kernels on the second endpoint read and write it. */
  MEMCTS_CONNECTION_UNIFIED = 2,
  MEMCTS_CONNECTION_FORCE_UINT32 = 0x7fffffff
} memcts_connection_t;

/* The kinds of memory whose connections may differ. */
typedef enum memcts_memory_kind_t {
  /* From memctsMemBufferCreateOnDevice. */
  MEMCTS_MEMORY_KIND_BUFFER = 0,
  /* From memctsMemImageCreateOnDevice. */
  MEMCTS_MEMORY_KIND_IMAGE = 1,
  /* From urUSMDeviceAlloc. */
  MEMCTS_MEMORY_KIND_DEVICE_USM = 2,
  MEMCTS_MEMORY_KIND_FORCE_UINT32 = 0x7fffffff
} memcts_memory_kind_t;

/* Says how memory of `kind` on the source endpoint reaches the destination. The order matters, and the
 * answer changes only when peer access is enabled or disabled.
 *
 * UR_RESULT_ERROR_INVALID_NULL_HANDLE   a handle is null
 * UR_RESULT_ERROR_INVALID_NULL_POINTER  pConnection is null
 * UR_RESULT_ERROR_INVALID_DEVICE        a device is not in its context
 * UR_RESULT_ERROR_INVALID_ENUMERATION   kind is unknown
 */
UR_APIEXPORT ur_result_t UR_APICALL memctsGetConnection(
    ur_context_handle_t hSrcContext, ur_device_handle_t hSrcDevice,
    ur_context_handle_t hDstContext, ur_device_handle_t hDstDevice,
    memcts_memory_kind_t kind, memcts_connection_t *pConnection);

/* As urMemBufferCreate, but the buffer stays on hDevice. A queue can use it only where the connection
 * is UNIFIED, and copy to or from it only where that is not NONE; other commands are refused with
 * UR_RESULT_ERROR_INVALID_MEM_OBJECT.
 *
 * UR_RESULT_ERROR_INVALID_DEVICE  hDevice is not in hContext
 */
UR_APIEXPORT ur_result_t UR_APICALL memctsMemBufferCreateOnDevice(
    ur_context_handle_t hContext, ur_device_handle_t hDevice,
    ur_mem_flags_t flags, size_t size,
    const ur_buffer_properties_t *pProperties, ur_mem_handle_t *phBuffer);

/* The same for urMemImageCreate. */
UR_APIEXPORT ur_result_t UR_APICALL memctsMemImageCreateOnDevice(
    ur_context_handle_t hContext, ur_device_handle_t hDevice,
    ur_mem_flags_t flags, const ur_image_format_t *pImageFormat,
    const ur_image_desc_t *pImageDesc, void *pHost, ur_mem_handle_t *phMem);

#ifdef __cplusplus
}
#endif

#endif /* MEMCTS_EXT_H */
