//! The types of our own extension, which UR lacks.

enums! {
    /// What a second (context, device) endpoint can do with memory placed on a first.
    memcts_connection_t {
        MEMCTS_CONNECTION_NONE = 0,
        MEMCTS_CONNECTION_MIGRATABLE = 1,
        MEMCTS_CONNECTION_UNIFIED = 2,
    }

    /// The kind of memory that a connection query asks about.
    memcts_memory_kind_t {
        MEMCTS_MEMORY_KIND_BUFFER = 0,
        MEMCTS_MEMORY_KIND_IMAGE = 1,
        MEMCTS_MEMORY_KIND_DEVICE_USM = 2,
    }
}
